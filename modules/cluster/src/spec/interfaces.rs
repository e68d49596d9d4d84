//! A host's network interfaces and its public address.

use std::net::IpAddr;

use serde_json::{Map, Value};

use super::node::Report;
use super::security::{CLUSTER_GROUP, LOGIN_GROUP};
use super::text::trimmed;
use crate::vars::{self, ClusterVars, NodeVars};

#[derive(Clone, Debug)]
pub struct Interface {
    /// A name or id; `None` for the cluster's own.
    pub network: Option<String>,
    pub subnet: Option<String>,
    pub address: Option<IpAddr>,
    pub groups: Vec<String>,
    pub names_groups: bool,
    pub port_security: Option<bool>,
    pub vnic_type: Option<String>,
    pub profile: Option<Map<String, Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Public {
    No,
    Allocated,
    Existing(IpAddr),
}

pub(super) fn public(vars: &NodeVars) -> Public {
    match (vars.node_floating_ip_address, vars.node_public) {
        (Some(address), _) => Public::Existing(address),
        (None, true) => Public::Allocated,
        (None, false) => Public::No,
    }
}

/// The access interface comes first.
pub(super) fn resolve(
    given: &[vars::Interface],
    admits_ssh: bool,
    cluster: &ClusterVars,
    fault: &mut Report,
) -> Vec<Interface> {
    if given.iter().filter(|it| it.access_network).count() > 1 {
        fault(
            "node_interfaces",
            "several are the access_network; keep one",
        );
    }
    let mut given = given.to_vec();
    given.sort_by_key(|interface| !interface.access_network);
    if given.is_empty() {
        given.push(Default::default());
    }
    let one = |(position, vars): (usize, vars::Interface)| {
        let defaults = match (position, &vars.security_groups) {
            (0, _) if admits_ssh => &[CLUSTER_GROUP, LOGIN_GROUP][..],
            (0, _) | (_, None) => &[CLUSTER_GROUP],
            _ => &[],
        };
        let named = vars.security_groups.unwrap_or_default();
        let all = (defaults.iter().copied()).chain(named.iter().map(|name| name.trim()));
        Interface {
            network: trimmed(&vars.network_name).or(trimmed(&cluster.cluster_network_name)),
            subnet: (vars.fixed_ip.as_ref()).and_then(|it| trimmed(&it.subnet_name)),
            address: vars.fixed_ip.and_then(|it| it.ip_address),
            groups: all.map(str::to_owned).collect(),
            names_groups: !named.is_empty(),
            port_security: vars.port_security_enabled,
            vnic_type: vars.binding.as_ref().and_then(|it| trimmed(&it.vnic_type)),
            profile: vars.binding.and_then(|it| it.profile),
        }
    };
    given.into_iter().enumerate().map(one).collect()
}

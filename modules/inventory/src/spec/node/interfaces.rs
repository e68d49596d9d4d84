//! A host's network interfaces and its public address.

use crate::fault::Report;
use crate::spec::cluster::security::{CLUSTER_GROUP, LOGIN_GROUP};
use crate::spec::model::{Interface, Public};
use crate::spec::text::trimmed;
use crate::vars::{self, ClusterVars, NodeVars};

pub(crate) fn public(vars: &NodeVars, fault: &mut Report) -> Public {
    let id = trimmed(&vars.node_floating_ip_id);
    match (vars.node_floating_ip_address, id) {
        (Some(address), id) => {
            if id.is_some() {
                let problem =
                    "only one of it and node_floating_ip_address may be set; set the other to null";
                fault("node_floating_ip_id", problem);
            }
            Public::Address(address)
        }
        (None, Some(id)) => Public::Id(id),
        (None, None) if vars.node_public => Public::Allocated,
        (None, None) => Public::No,
    }
}

/// The access interface comes first.
pub(crate) fn resolve(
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

//! The cloud's shares that every node mounts.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;

use super::model::{Admitted, Export, NewShare, Node, Share, ShareSource};
use super::node::volumes::{check_label, check_mount_options, mount_point};
use super::text::{repeated, trimmed};
use crate::fault::{Faults, Report};
use crate::vars::{ClusterVars, HOMES, ShareProtocol, ShareVars};

pub const SHARES: &str = "cluster_shares";

pub(super) fn resolve(cluster: &ClusterVars, faults: &mut Faults) -> Vec<Share> {
    let entries = cluster.cluster_shares.iter().enumerate();
    let shares = Vec::from_iter(entries.map(|(index, vars)| {
        one(vars, &mut |key, problem| {
            faults.add(&format!("{SHARES}[{index}].{key}"), problem)
        })
    }));
    for label in repeated(shares.iter().map(|share| &share.label)) {
        let problem = format!("the label {label} is used twice; rename one");
        faults.add(SHARES, problem);
    }
    for path in repeated(shares.iter().map(|share| &share.mount_point)) {
        let problem = format!("two shares are mounted at {path}; move one");
        faults.add(SHARES, problem);
    }
    let own = [
        (HOMES, "home_share", cluster.home_share.is_some()),
        (
            "/project",
            "project_volume_size",
            cluster.project_volume_size.is_some(),
        ),
        (
            "/scratch",
            "scratch_volume_size",
            cluster.scratch_volume_size.is_some(),
        ),
    ];
    for (path, variable, _) in own.into_iter().filter(|(_, _, is_set)| *is_set) {
        if shares.iter().any(|share| share.mount_point == path) {
            let problem = format!("{SHARES} has a share at {path} too; keep one of them");
            faults.add(variable, problem);
        }
    }
    shares
}

pub(super) fn check_unhidden(
    shares: &[Share],
    nodes: &BTreeMap<String, Node>,
    exports: &[Export],
    faults: &mut Faults,
) {
    let volumes = nodes.values().flat_map(|node| {
        let volumes = node.volumes.iter();
        volumes.map(move |volume| (&node.name, &volume.mount_point))
    });
    for (host, path) in volumes.chain(exports.iter().map(|it| (&it.host, &it.path))) {
        if shares.iter().any(|share| share.mount_point == *path) {
            let problem = format!("{SHARES} has a share at {path} too; move one of them");
            faults.add_for(host, "node_volumes", problem);
        }
    }
}

fn one(vars: &ShareVars, fault: &mut Report) -> Share {
    check_label(&vars.label, fault);
    check_mount_options(&vars.mount_options, fault);
    let mount_point = match vars.is_for_homes() {
        true => HOMES.to_owned(),
        false => mount_point("mount_point", &vars.mount_point(), fault),
    };
    if vars.read_only && mount_point == HOMES {
        fault("read_only", "users must write in their homes; remove it");
    }
    if vars.protocol == Some(ShareProtocol::Cephfs) && !vars.access_to.is_empty() {
        fault(
            "access_to",
            "CephFS admits by a key, and not by address; remove it",
        );
    }
    let (kind, share_network) = (trimmed(&vars.kind), trimmed(&vars.share_network));
    let source = match trimmed(&vars.existing) {
        Some(existing) => {
            let makes = vars.size.is_some() || vars.protocol.is_some();
            if makes || kind.is_some() || share_network.is_some() {
                fault(
                    "existing",
                    "such a share is never changed; remove size, protocol, type and share_network",
                );
            }
            ShareSource::Existing(existing)
        }
        None => {
            if vars.size.is_none() {
                fault(
                    "size",
                    "is needed; set it in GB, or name an `existing` share",
                );
            }
            ShareSource::Own(NewShare {
                size_gb: vars.size.unwrap_or_default(),
                protocol: vars.protocol.unwrap_or_default(),
                kind,
                share_network,
            })
        }
    };
    let access_to = vars.access_to.iter().map(|it| admitted(it.trim(), fault));
    Share {
        label: vars.label.clone(),
        access_to: access_to.collect(),
        source,
        mount_point,
        mount_options: vars.mount_options.clone(),
        read_only: vars.read_only,
    }
}

fn admitted(given: &str, fault: &mut Report) -> Admitted {
    let address = given.parse::<IpAddr>().map(IpNet::from).ok();
    let Some(subnet) = address.or(given.parse().ok()) else {
        return Admitted::NodesOn(given.to_owned());
    };
    if subnet != subnet.trunc() {
        let problem = format!("{given} is no subnet; write {}", subnet.trunc());
        fault("access_to", &problem);
    }
    Admitted::Addresses(subnet)
}

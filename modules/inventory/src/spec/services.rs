//! Optional services. A group switches one on; here it is worked out which part of it each node runs.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Node, Roles};
use crate::fault::Faults;
use crate::inventory::Inventory;

pub const PORTAL: &str = "portal";
pub const OPEN_ONDEMAND: &str = "openondemand";
pub const DNS: &str = "dns";
pub const NVIDIA: &str = "nvidia";
const SSSD: &str = "sssd";
const FREEIPA: &str = "freeipa";
/// These run on their group's hosts, and nowhere else.
const PLAIN: [&str; 6] = ["cvmfs", DNS, "fail2ban", NVIDIA, "site_network", "software"];
/// Any host in the group gives control these parts, and every node those.
const CENTRAL: [(&str, &[&str], &[&str]); 4] = [
    ("cvmfs", &["cvmfs_proxy"], &[]),
    ("logs", &[], &["logs"]),
    ("mail", &["mail"], &[]),
    (
        "monitoring",
        &[
            "monitoring",
            "monitoring_alerts",
            "monitoring_boards",
            "monitoring_metrics",
        ],
        &["monitoring_node"],
    ),
];

/// The groups that switch a service on.
pub(super) fn groups() -> impl Iterator<Item = &'static str> {
    let central = CENTRAL.into_iter().map(|(group, ..)| group);
    let central = central.filter(|group| !PLAIN.contains(group));
    (PLAIN.into_iter().chain(central)).chain([PORTAL, OPEN_ONDEMAND, SSSD, FREEIPA])
}

pub(super) fn assign(
    nodes: &mut BTreeMap<String, Node>,
    inventory: &Inventory,
    way_in: &str,
    faults: &mut Faults,
) {
    let members = |group: &str| {
        let hosts = inventory
            .hosts
            .iter()
            .filter(|(_, host)| host.groups.contains(group));
        Vec::from_iter(hosts.map(|(name, _)| name))
    };
    let mut give = |part: &str, hosts: &[&String], is_for: fn(Roles) -> bool| {
        let hosts = BTreeSet::from_iter(hosts.iter().copied());
        for node in nodes
            .values_mut()
            .filter(|it| is_for(it.roles) || hosts.contains(&it.name))
        {
            node.services.insert(part.to_owned());
        }
    };
    let nobody = |_| false;
    for group in PLAIN {
        give(group, &members(group), nobody);
    }

    for (_, on_control, everywhere) in CENTRAL
        .into_iter()
        .filter(|(group, ..)| !members(group).is_empty())
    {
        on_control
            .iter()
            .for_each(|part| give(part, &[], |it| it.control));
        everywhere.iter().for_each(|part| give(part, &[], |_| true));
    }

    // An environment cannot take a host out of a group that the one below it has filled.
    let portal = if members(OPEN_ONDEMAND).is_empty() {
        PORTAL
    } else {
        OPEN_ONDEMAND
    };
    let hosts = members(portal);
    for host in hosts
        .iter()
        .filter(|host| !inventory.hosts[**host].groups.contains(way_in))
    {
        faults.add_for(
            host,
            &format!("group {portal}"),
            format!("only a host of the group {way_in} can serve it; take this one out"),
        );
    }
    if let Some(first) = hosts.first() {
        give(portal, &[first], nobody);
        give("portal_jupyter", &[], |it| it.compute);
        if portal == PORTAL {
            give("portal_hub", &[], |it| it.control);
        }
    }

    let directories = Vec::from_iter(
        [SSSD, FREEIPA]
            .into_iter()
            .filter(|it| !members(it).is_empty()),
    );
    if directories.len() > 1 {
        faults.add(
            "group sssd",
            "it and the group freeipa both configure sssd; empty one of them",
        );
    }
    for directory in directories {
        // A job fails on a node that does not know its user.
        give(directory, &members(directory), Roles::slurm);
        give("directory_homes", &[], |it| it.control);
        give("directory_login", &members(way_in), nobody);
    }
}

impl Node {
    /// slurmd does not start without the driver's devices, so a flavor alone offers none.
    pub fn gpus(&self, in_flavor: u32) -> u32 {
        self.gpus.unwrap_or(if self.services.contains(NVIDIA) {
            in_flavor
        } else {
            0
        })
    }

    pub fn is_portal(&self) -> bool {
        self.services.contains(PORTAL) || self.services.contains(OPEN_ONDEMAND)
    }
}

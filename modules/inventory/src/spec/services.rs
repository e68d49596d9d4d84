//! The optional services that provisioning has to know of: the portal opens ports, and `nvidia` offers GPUs.

use std::collections::BTreeMap;

use super::model::Node;
use crate::fault::Faults;
use crate::inventory::{CONTROL, Inventory, LOGIN};

pub const PORTAL: &str = "portal";
pub const OPEN_ONDEMAND: &str = "openondemand";
pub const NVIDIA: &str = "nvidia";

fn members<'a>(inventory: &'a Inventory, group: &'a str) -> impl Iterator<Item = &'a String> {
    let hosts = inventory.hosts.iter();
    hosts
        .filter(move |(_, host)| host.groups.contains(group))
        .map(|(name, _)| name)
}

/// The group through whose hosts users come in.
pub fn way_in(inventory: &Inventory) -> &'static str {
    members(inventory, LOGIN).next().map_or(CONTROL, |_| LOGIN)
}

/// The portal's group, and the host that serves it.
pub fn portal_of(inventory: &Inventory) -> Option<(&'static str, &String)> {
    // An environment cannot take a host out of a group that the one below it has filled.
    [OPEN_ONDEMAND, PORTAL]
        .into_iter()
        .find_map(|group| Some((group, members(inventory, group).next()?)))
}

pub(super) fn assign(
    nodes: &mut BTreeMap<String, Node>,
    inventory: &Inventory,
    faults: &mut Faults,
) {
    let (portal, way_in) = (portal_of(inventory), way_in(inventory));
    for (service, host) in members(inventory, NVIDIA)
        .map(|host| (NVIDIA, host))
        .chain(portal)
    {
        if let Some(node) = nodes.get_mut(host) {
            node.services.insert(service.to_owned());
        }
    }
    let Some((group, _)) = portal else {
        return;
    };
    for host in
        members(inventory, group).filter(|host| !inventory.hosts[*host].groups.contains(way_in))
    {
        let problem = format!("only a host of the group {way_in} can serve it; take this one out");
        faults.add_for(host, &format!("group {group}"), problem);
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

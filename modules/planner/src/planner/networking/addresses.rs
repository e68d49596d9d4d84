//! The servers' addresses: none is taken before its holder has given it up.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::Ipv4Net;
use muster_inventory::spec::Node;

use crate::observed::Server;
use crate::plan::StepId;
use crate::planner::draft::Draft;
use crate::planner::draft::stages::Departures;

pub(crate) struct Addresses {
    /// The step that frees each address whose server goes.
    vacated: BTreeMap<IpAddr, StepId>,
    /// The subnet has room for the new servers only once others have gone or moved.
    pub is_tight: bool,
}

impl Addresses {
    /// The step after which the address that the inventory fixes for the host is free.
    pub fn free_for(&self, node: &Node) -> Option<StepId> {
        self.vacated.get(&node.address?).copied()
    }
}

/// The subnet is known only for the cluster's own network.
pub(crate) fn check(
    draft: &mut Draft,
    cidr: Option<Ipv4Net>,
    departures: &Departures,
) -> Addresses {
    if !draft.owned.all.servers_hold_addresses() {
        // There the ports hold the addresses.
        return Addresses {
            vacated: BTreeMap::new(),
            is_tight: false,
        };
    }
    let servers = draft.owned.servers.values();
    let holders: BTreeMap<_, _> = servers.map(|server| (server.address, *server)).collect();
    for node in draft.nodes_in_scope() {
        let Some(address) = node.address else {
            continue;
        };
        let is_in_the_way = |holder: &&&Server| {
            let gives_it_up = departures.of(&holder.id).is_some()
                && final_address(draft, holder, departures) != Some(address);
            holder.host != node.name && !gives_it_up
        };
        let problem = match (cidr, holders.get(&address).filter(is_in_the_way)) {
            (Some(cidr), _) if !is_usable(address, cidr) => format!(
                "{address} is not a node's address in {cidr}; choose one that is, or set cluster_cidr"
            ),
            (_, Some(Server { host, .. })) => {
                format!(
                    "{host} has the address {address}; choose another, or give that host another first"
                )
            }
            _ => continue,
        };
        draft.faults.add_for(&node.name, "node_interfaces", problem);
    }
    let vacated = holders.iter();
    Addresses {
        vacated: vacated
            .filter_map(|(address, it)| Some((*address, departures.of(&it.id)?)))
            .collect(),
        is_tight: cidr.is_some_and(|cidr| check_room(draft, cidr, departures)),
    }
}

/// The subnet's first address is the gateway's.
pub(crate) fn is_usable(address: IpAddr, cidr: Ipv4Net) -> bool {
    matches!(address, IpAddr::V4(it) if cidr.hosts().nth(1) <= Some(it) && it < cidr.broadcast())
}

/// The address that the server's host has once the plan is applied.
fn final_address(draft: &Draft, server: &Server, departures: &Departures) -> Option<IpAddr> {
    let is_left_alone = departures.of(&server.id).is_none()
        && (server.is_in_error() || !draft.scope.covers(&server.host));
    match draft.spec.nodes.get(&server.host) {
        _ if is_left_alone => Some(server.address),
        Some(node) => node.address.or(Some(server.address)),
        None => None,
    }
}

/// Returns whether the room is tight. An address that the inventory fixes goes to no other host.
fn check_room(draft: &mut Draft, cidr: Ipv4Net, departures: &Departures) -> bool {
    let room = cidr.hosts().count() - 1;
    let servers = &draft.owned.servers;
    let is_new = |node: &&Node| {
        node.address.is_none()
            && node.interfaces[0].network.is_none()
            && !servers.contains_key(&*node.name)
    };
    let new = draft.nodes_in_scope().filter(is_new).count();
    let needed = |address: &dyn Fn(&Server) -> Option<IpAddr>| {
        let fixed = draft.spec.nodes.values().filter_map(|node| node.address);
        let held = servers.values().filter_map(|server| address(server));
        let taken = fixed.chain(held).filter(|it| is_usable(*it, cidr));
        new + BTreeSet::from_iter(taken).len()
    };
    let at_first = needed(&|server| Some(server.address));
    let in_the_end = needed(&|server| final_address(draft, server, departures));
    if in_the_end > room {
        let problem = format!(
            "{cidr} has room for {room} nodes, not {in_the_end}; the cluster needs a larger subnet"
        );
        draft.faults.add("cluster_cidr", problem);
    }
    at_first > room
}

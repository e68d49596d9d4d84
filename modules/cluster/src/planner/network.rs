//! The cluster's own network, and the addresses on it.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::Ipv4Net;

use super::draft::Draft;
use crate::plan::{Action, Field, Op, Reason, StepId, Subject};

/// Returns the step after which servers can use it.
pub(super) fn provide(draft: &mut Draft) -> Option<StepId> {
    if draft.spec.vars.cluster_network_name.is_some() {
        return None;
    }
    let existing = draft.owned.network;
    let wanted = draft.spec.cidr;
    let Some(cidr) = existing
        .map(|network| network.cidr)
        .or(wanted)
        .or(draft.owned.all.free_cidr)
    else {
        draft
            .faults
            .add("cluster_cidr", "no free subnet was found; set one");
        return None;
    };
    if wanted.is_some_and(|wanted| wanted != cidr) {
        let problem = format!(
            "the network is {cidr}, and cannot change. Set it back, or remove the cluster \
             (cluster_state: absent) and make it again; its data volumes are kept"
        );
        draft.faults.add("cluster_cidr", problem);
    }
    check_addresses(draft, cidr);
    let (action, field, op) = match existing {
        Some(network) if network.up => return None,
        Some(network) => (
            Action::Update,
            Field::changed("state", "down", "up"),
            Op::StartNetwork {
                network: network.id.clone(),
            },
        ),
        None => (
            Action::Create,
            Field::added("cidr", cidr),
            Op::CreateNetwork { cidr },
        ),
    };
    if let Some(taken) = draft
        .owned
        .all
        .taken_cidrs
        .iter()
        .find(|taken| overlap(taken, &cidr))
    {
        let problem = format!(
            "{cidr} overlaps {taken}, which is in use here; free that, or choose another subnet for a new cluster"
        );
        draft.faults.add("cluster_cidr", problem);
    }
    Some(
        draft
            .change(Subject::Network, action, Reason::Inventory)
            .field(field)
            .step(op, []),
    )
}

pub(super) fn remove(draft: &mut Draft, after: Vec<StepId>) {
    if let Some(network) = draft.owned.network {
        let mut change = draft.change(Subject::Network, Action::Delete, Reason::ClusterAbsent);
        let op = Op::DeleteNetwork {
            network: network.id.clone(),
        };
        change
            .field(Field::removed("cidr", network.cidr))
            .step(op, after);
    }
}

pub fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}

/// The subnet's first address is the gateway's.
fn check_addresses(draft: &mut Draft, cidr: Ipv4Net) {
    let room = cidr.hosts().count() - 1;
    let servers = &draft.owned.servers;
    let needed = servers.len()
        + draft
            .nodes_in_scope()
            .filter(|node| !servers.contains_key(&*node.name))
            .count();
    if needed > room {
        draft.faults.add(
            "cluster_cidr",
            format!(
                "{cidr} has room for {room} nodes, not {needed}; the cluster needs a larger subnet"
            ),
        );
    }
    let holders: BTreeMap<_, _> = servers
        .values()
        .map(|server| (server.address, &server.host))
        .collect();
    for node in draft.nodes_in_scope() {
        let Some(address) = node.address else {
            continue;
        };
        let usable = matches!(address, IpAddr::V4(it) if cidr.hosts().nth(1) <= Some(it) && it < cidr.broadcast());
        let problem = match holders.get(&address) {
            _ if !usable => format!(
                "{address} is not a node's address in {cidr}; choose one that is, or set cluster_cidr"
            ),
            Some(holder) if **holder != node.name => {
                format!("{holder} has the address {address}; move or remove that host first")
            }
            _ => continue,
        };
        draft.faults.add_for(&node.name, "node_interfaces", problem);
    }
}

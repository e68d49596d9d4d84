//! The cluster's own network.

use ipnet::Ipv4Net;

use super::draft::Draft;
use crate::plan::{Action, Field, Op, Reason, StepId, Subject};

const TO_MOVE: &str = "Set it back, or remove the cluster (cluster_state: absent) and make it again; its data volumes are kept";

/// `None` on an existing network.
pub(super) fn subnet(draft: &Draft) -> Option<Ipv4Net> {
    let existing = draft.owned.network.map(|network| network.cidr);
    let own = existing.or(draft.spec.cidr).or(draft.owned.all.free_cidr);
    own.filter(|_| draft.spec.vars.cluster_network_name.is_none())
}

/// New servers on another network could not reach the established ones.
pub(super) fn check_unmoved(draft: &mut Draft) {
    let is_on = match (&draft.spec.vars.cluster_network_name, draft.owned.network) {
        (Some(_), Some(_)) => "a network of its own",
        (None, None) if !draft.owned.servers.is_empty() => "an existing network",
        _ => return,
    };
    let problem = format!("the cluster is on {is_on}, and cannot move. {TO_MOVE}");
    draft.faults.add("cluster_network_name", problem);
}

/// Returns the step after which servers can use it.
pub(super) fn provide(draft: &mut Draft) -> Option<StepId> {
    if draft.spec.vars.cluster_network_name.is_some() {
        return None;
    }
    let existing = draft.owned.network;
    let wanted = draft.spec.cidr;
    let Some(cidr) = subnet(draft) else {
        draft
            .faults
            .add("cluster_cidr", "no free subnet was found; set one");
        return None;
    };
    if wanted.is_some_and(|wanted| wanted != cidr) {
        let problem = format!("the network is {cidr}, and cannot change. {TO_MOVE}");
        draft.faults.add("cluster_cidr", problem);
    }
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

//! Edits that lose no data, and yet leave the users of a running cluster without their files.

use std::collections::BTreeSet;

use muster_inventory::spec::{Admitted, SHARES};
use muster_slurm::hostlist;

use crate::observed::shares::{Share, server_address};
use crate::plan::{Action, NetworkingOp, Op, Risk, Subject};
use crate::planner::draft::Draft;
use crate::share_access::{self, is_on, seen_as};

/// It comes after all steps for shares, ports and volumes.
pub(crate) fn note_risks(draft: &mut Draft) {
    let mut risks = Vec::from_iter(other_files_at_a_path(draft));
    for (index, wanted) in draft.spec.shares.iter().enumerate() {
        let Ok(Some(share)) = share_access::find(&draft.owned, wanted) else {
            continue;
        };
        let (name, unplugged) = (&share.name, unplugged_from(draft, share));
        if !unplugged.is_empty() {
            draft
                .lost_shares
                .insert(name.clone(), share.sources.clone());
            risks.push(Risk::new("node_interfaces", format!(
                "This takes {} off the network of the share {name}, which can then be mounted only if a router leads there.",
                hostlist::fold(&unplugged)
            )));
        }
        let subnets =
            Option::<Vec<_>>::from_iter(wanted.access_to.iter().map(|entry| match entry {
                Admitted::Addresses(subnet) => Some(subnet),
                Admitted::NodesOn(_) => None,
            }));
        let Some(subnets) =
            subnets.filter(|it| !it.is_empty() && draft.lost_shares.contains_key(name))
        else {
            continue;
        };
        let is_left_out = |host: &&str| {
            seen_as(draft.spec, &draft.owned, share, host)
                .is_some_and(|address| !subnets.iter().any(|it| it.contains(&address)))
        };
        let left_out = Vec::from_iter(staying(draft).filter(is_left_out));
        if !left_out.is_empty() {
            risks.push(Risk::new(
                format!("{SHARES}[{index}].access_to"),
                format!(
                    "The share {name} would no longer admit {}.",
                    hostlist::fold(&left_out)
                ),
            ));
        }
    }
    draft
        .plan
        .warnings
        .extend(risks.iter().map(|it| it.sentence.clone()));
    draft.plan.risks.extend(risks);
}

/// The hosts that are in service, and stay in the cluster.
fn staying<'a>(draft: &'a Draft) -> impl Iterator<Item = &'a str> {
    let servers = draft.owned.servers.values().filter(|it| it.is_in_service());
    servers
        .map(|it| &*it.host)
        .filter(|host| draft.spec.nodes.contains_key(*host))
}

/// The hosts that lose an interface on the network of the share's server, and get no other there.
fn unplugged_from(draft: &Draft, share: &Share) -> Vec<String> {
    let server =
        share_access::source(draft.spec, &draft.owned, share).and_then(|it| server_address(it));
    let Some((server, networking)) = server.zip(draft.networking()) else {
        return Vec::new();
    };
    let deleted =
        BTreeSet::from_iter(draft.changes().flat_map(|it| &it.steps).filter_map(|step| {
            match &step.op {
                Op::Networking(NetworkingOp::DeletePort { port }) => Some(port),
                _ => None,
            }
        }));
    let is_unplugged = |host: &&str| {
        let ports = draft.owned.ports_of(host).iter().map(|(_, port)| port);
        let near = Vec::from_iter(ports.filter(|port| is_on(networking, &port.network, server)));
        let interfaces = draft.spec.nodes[*host].interfaces.iter();
        let wanted = interfaces
            .filter_map(|it| it.network.as_ref())
            .flat_map(|it| networking.networks_named(it));
        !near.is_empty()
            && near.iter().all(|port| deleted.contains(&port.id))
            && !wanted
                .into_iter()
                .any(|it| is_on(networking, &it.id, server))
    };
    staying(draft)
        .filter(is_unplugged)
        .map(String::from)
        .collect()
}

/// A share takes the place of a shared volume, or the other way round.
fn other_files_at_a_path<'a>(draft: &'a Draft) -> impl Iterator<Item = Risk> + 'a {
    let is_wanted = |name: &String| {
        let mut found = draft
            .spec
            .shares
            .iter()
            .filter_map(|it| share_access::find(&draft.owned, it).ok()?);
        found.any(|it| it.name == *name)
    };
    let retired = Vec::from_iter(
        draft
            .lost_shares
            .keys()
            .filter(|it| !is_wanted(it))
            .cloned(),
    )
    .join(" and ");
    draft.changes().filter_map(move |change| {
        let Subject::Volume(key) = &change.subject else {
            return None;
        };
        let path = key.is_shared().then(|| format!("/{}", key.label))?;
        let attaches = change.steps.iter().any(|it| matches!(it.op, Op::AttachVolume { .. }));
        let detaches = change.steps.iter().any(|it| matches!(it.op, Op::DetachVolume { .. }));
        let sentence = match change.action {
            _ if detaches && draft.spec.shares.iter().any(|it| it.mount_point == path) => format!(
                "A share takes the place of the volume at {path}. No file is copied, so users see only what you have put on the share."
            ),
            _ if retired.is_empty() || detaches || !attaches => return None,
            Action::Create => format!("{path} gets a blank volume. No file is copied from {retired}."),
            _ => format!("{path} gets its old volume back, with the files that it had then. No file is copied from {retired}."),
        };
        Some(Risk::new(SHARES, sentence))
    })
}

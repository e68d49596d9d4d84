//! Which existing volume each entry of the inventory means, and how a plan names it.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::{Node, NodeVolume, VolumeSource};

use crate::observed::{Volume, VolumeId};
use crate::plan::{Action, Reason, Subject};
use crate::planner::draft::{Draft, Open};

/// Which existing volume each entry of the inventory means, for all hosts, in scope or not.
#[derive(Default)]
pub(crate) struct Bindings<'a> {
    pub entries: Vec<(&'a Node, &'a NodeVolume, Option<&'a Volume>)>,
    pub users: BTreeMap<&'a VolumeId, (&'a Node, &'a NodeVolume)>,
}

/// A cluster that is absent wants nothing, but a volume that it calls `existing` stays out of reach.
pub(crate) fn bind<'a>(draft: &mut Draft<'a>) -> Bindings<'a> {
    let absent = draft.spec.is_absent();
    let to_create: BTreeSet<_> = (draft.nodes_in_scope().flat_map(|node| &node.volumes))
        .filter(|wanted| matches!(wanted.source, VolumeSource::Own { .. }))
        .filter(|wanted| !absent && !draft.owned.volumes.contains_key(&wanted.key))
        .map(|wanted| wanted.key.name(draft.spec.name()))
        .collect();
    let mut bindings = Bindings::default();
    for node in draft.spec.in_cloud() {
        for wanted in &node.volumes {
            let candidates = draft.owned.candidates(wanted);
            let mut fault = |problem: String| {
                if !absent && draft.scope.covers(&node.name) {
                    draft.faults.add_for(&node.name, "node_volumes", problem);
                }
            };
            match (&wanted.source, candidates.len()) {
                (VolumeSource::Own { .. }, _) if absent => continue,
                // Whatever the scope, since the name would mean another volume in the next plan.
                (VolumeSource::Existing(given), _) if to_create.contains(given) => {
                    let problem = format!(
                        "this plan makes a new volume named {given}; give `existing` the id of the one that you mean"
                    );
                    draft.faults.add_for(&node.name, "node_volumes", problem);
                }
                (VolumeSource::Own { .. }, _) | (_, 1) => {
                    bindings
                        .entries
                        .push((node, wanted, candidates.first().copied()))
                }
                (VolumeSource::Existing(given), 0) => {
                    fault(format!("there is no volume {given}; check `existing`"))
                }
                (VolumeSource::Existing(given), _) => fault(format!(
                    "several volumes are named {given}; give the id of one: {}",
                    Vec::from_iter(candidates.iter().map(|it| &*it.id.0)).join(", ")
                )),
            }
            for volume in candidates {
                if let Some((other, _)) = bindings.users.insert(&volume.id, (node, wanted)) {
                    let (host, other) = (&node.name, &other.name);
                    let problem = format!(
                        "{host} and {other} both use the volume {}; keep one entry",
                        volume.name
                    );
                    if !absent {
                        draft.faults.add("node_volumes", problem);
                    }
                }
            }
        }
    }
    bindings
}

pub(crate) fn subject(draft: &Draft, volume: &Volume) -> Subject {
    match &volume.owner {
        Some((mark, key)) if *mark == draft.spec.mark => Subject::Volume(key.clone()),
        _ => {
            let mut volumes = draft.owned.all.volumes.iter();
            let name = match volumes.any(|it| it.name == volume.name && it.id != volume.id) {
                true => format!("{} (id {})", volume.name, volume.id),
                false => volume.name.clone(),
            };
            Subject::OtherVolume { name }
        }
    }
}

pub(crate) fn update<'d>(draft: &'d mut Draft, volume: &Volume) -> Open<'d> {
    let (action, reason) = match is_named_for_deletion(draft, volume) {
        true => (Action::Delete, Reason::NamedForDeletion),
        false => (Action::Update, Reason::Inventory),
    };
    draft.change(subject(draft, volume), action, reason)
}

pub(crate) fn is_named_for_deletion(draft: &Draft, volume: &Volume) -> bool {
    matches!(subject(draft, volume), Subject::Volume(_))
        && draft.is_named_for_deletion(&volume.name)
}

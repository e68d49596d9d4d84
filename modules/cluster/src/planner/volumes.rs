//! Data volumes. Only `delete_named` ever deletes one.

use std::collections::BTreeMap;

use muster_slurm::hostlist;

use super::Scope;
use super::draft::{Draft, Open};
use super::servers::{Arrival, Departures};
use crate::observed::{ServerId, ServerState, Volume, VolumeId};
use crate::plan::{Action, Effect, Field, Op, Reason, Ref, StepId, Subject};
use crate::spec::{Node, NodeVolume, VolumeSource};

const DELETE: &str = "cluster_delete_volumes";

/// Which existing volume each entry of the inventory means, for all hosts, in scope or not.
#[derive(Default)]
pub(super) struct Bindings<'a> {
    entries: Vec<(&'a Node, &'a NodeVolume, Option<&'a Volume>)>,
    users: BTreeMap<&'a VolumeId, (&'a Node, &'a NodeVolume)>,
}

/// The step after which each volume that leaves a server is free.
#[derive(Default)]
pub(super) struct Released {
    by_volume: BTreeMap<VolumeId, StepId>,
    by_server: BTreeMap<ServerId, Vec<StepId>>,
}

impl Released {
    pub fn from_server(&self, server: &ServerId) -> impl Iterator<Item = StepId> {
        self.by_server.get(server).into_iter().flatten().copied()
    }

    fn of(&self, volume: &Volume) -> Option<StepId> {
        self.by_volume.get(&volume.id).copied()
    }

    fn stays_attached(&self, volume: &Volume) -> bool {
        volume.attachment.is_some() && self.of(volume).is_none()
    }
}

/// A cluster that is absent wants nothing, but a volume that it calls `existing` stays out of reach.
pub(super) fn bind<'a>(draft: &mut Draft<'a>) -> Bindings<'a> {
    let absent = draft.spec.is_absent();
    let mut bindings = Bindings::default();
    for node in draft.spec.nodes.values() {
        for wanted in &node.volumes {
            let candidates = draft.owned.candidates(wanted);
            let mut fault = |problem: String| {
                if !absent && draft.scope.covers(&node.name) {
                    draft.faults.add_for(&node.name, "node_volumes", problem);
                }
            };
            match (&wanted.source, candidates.len()) {
                (VolumeSource::Own { .. }, _) if absent => continue,
                (VolumeSource::Own { .. }, _) | (_, 1) => {
                    bindings
                        .entries
                        .push((node, wanted, candidates.first().copied()))
                }
                (VolumeSource::Existing(given), 0) => {
                    fault(format!("there is no volume {given}; check `existing`"))
                }
                (VolumeSource::Existing(given), _) => fault(format!(
                    "several volumes are named {given}; give the id of one"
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

fn subject(draft: &Draft, volume: &Volume) -> Subject {
    match &volume.owner {
        Some((mark, key)) if *mark == draft.spec.mark => Subject::Volume(key.clone()),
        _ => Subject::OtherVolume {
            name: volume.name.clone(),
        },
    }
}

fn update<'d>(draft: &'d mut Draft, volume: &Volume) -> Open<'d> {
    let (action, reason) = match is_named_for_deletion(draft, volume) {
        true => (Action::Delete, Reason::NamedForDeletion),
        false => (Action::Update, Reason::Inventory),
    };
    draft.change(subject(draft, volume), action, reason)
}

pub(super) fn release(draft: &mut Draft, bindings: &Bindings, departures: &Departures) -> Released {
    let mut released = Released::default();
    for volume in &draft.owned.all.volumes {
        let Some(attachment) = &volume.attachment else {
            continue;
        };
        let Some(server) = draft.servers_by_id.get(&attachment.server).copied() else {
            continue;
        };
        if let Some(deleted) = departures.of(&server.id) {
            released.by_volume.insert(volume.id.clone(), deleted);
            continue;
        }
        let user = bindings.users.get(&volume.id);
        let is_wanted_here = user.is_some_and(|(node, wanted)| {
            node.name == server.host && attachment.key.as_ref().is_none_or(|key| *key == wanted.key)
        });
        let is_off_limits =
            !draft.scope.covers(&server.host) || matches!(server.state, ServerState::Error(_));
        let Some(key) = attachment
            .key
            .clone()
            .filter(|_| !is_wanted_here && !is_off_limits)
        else {
            continue;
        };

        draft.interrupt(server);
        let field = match is_named_for_deletion(draft, volume) {
            true => Field::removed("attached_to", &server.host),
            false => Field::removed("attached_to", &server.host).with(Effect::KeepsData),
        };
        let mut change = update(draft, volume);
        change.field(field);
        if server.is_running() {
            change.step(
                Op::UnmountVolume {
                    volume: volume.id.clone(),
                    host: server.host.clone(),
                    key,
                },
                [],
            );
        }
        let step = change.step(
            Op::DetachVolume {
                volume: volume.id.clone(),
                server: server.id.clone(),
            },
            [],
        );
        released.by_volume.insert(volume.id.clone(), step);
        released
            .by_server
            .entry(server.id.clone())
            .or_default()
            .push(step);
    }
    released
}

pub(super) fn provide(
    draft: &mut Draft,
    bindings: &Bindings,
    arrivals: &BTreeMap<&str, Arrival>,
    released: &Released,
) {
    let mut blank_by_label: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for &(node, wanted, found) in &bindings.entries {
        let Some(arrival) = arrivals.get(&*node.name) else {
            continue;
        };
        let attach = |volume| Op::AttachVolume {
            volume,
            server: arrival.server.clone(),
            key: wanted.key.clone(),
        };
        match (found, &wanted.source) {
            (Some(volume), _) => {
                extend(draft, node, wanted, volume, released.of(volume));
                if !released.stays_attached(volume) {
                    let field = Field::added("attached_to", &node.name).with(Effect::KeepsData);
                    let after = arrival.after.into_iter().chain(released.of(volume));
                    update(draft, volume)
                        .field(field)
                        .step(attach(Ref::Existing(volume.id.clone())), after);
                } else if volume
                    .attachment
                    .as_ref()
                    .is_some_and(|it| arrival.server != Ref::Existing(it.server.clone()))
                {
                    let problem = format!(
                        "the volume {} is attached to a server that this run does not change; detach it there first",
                        volume.name
                    );
                    draft.faults.add_for(&node.name, "node_volumes", problem);
                }
            }
            (
                None,
                VolumeSource::Own {
                    size_gb,
                    kind,
                    description,
                },
            ) => {
                let key = wanted.key.clone();
                let mut change = draft.change(
                    Subject::Volume(key.clone()),
                    Action::Create,
                    Reason::Inventory,
                );
                change.field(Field::added("size", format!("{size_gb} GB")));
                if let Some(kind) = kind {
                    change.field(Field::added("type", kind));
                }
                change.field(Field::added("mount_point", &wanted.mount_point));
                let (kind, description) = (kind.clone(), description.clone());
                change.step(
                    Op::CreateVolume {
                        key: key.clone(),
                        size_gb: *size_gb,
                        kind,
                        description,
                    },
                    [],
                );
                change.step(attach(Ref::Created(key)), arrival.after);
                blank_by_label
                    .entry(&wanted.key.label)
                    .or_default()
                    .push(&node.name);
            }
            (None, VolumeSource::Existing(_)) => {}
        }
    }
    for (label, hosts) in blank_by_label {
        warn_of_blank(draft, bindings, label, &hosts);
    }
}

fn extend(
    draft: &mut Draft,
    node: &Node,
    wanted: &NodeVolume,
    volume: &Volume,
    after: Option<StepId>,
) {
    let VolumeSource::Own { size_gb, kind, .. } = &wanted.source else {
        return;
    };
    let (name, has) = (&volume.name, volume.size_gb);
    let variable = match &wanted.key.host {
        None => format!("{}_volume_size", wanted.key.label),
        Some(_) => "node_volumes".to_owned(),
    };
    if kind.is_some() && *kind != volume.kind {
        let problem = format!(
            "the type of {name} cannot change; set it back, or add a volume with another label and copy the data"
        );
        draft.faults.add_for(&node.name, "node_volumes", problem);
    }
    if *size_gb < has {
        let problem = format!(
            "{name} has {has} GB, and a volume cannot shrink to {size_gb}; set at least {has}"
        );
        draft.faults.add_for(&node.name, &variable, problem);
    } else if *size_gb > has {
        let field = Field::changed("size", format!("{has} GB"), format!("{size_gb} GB"));
        let op = Op::ExtendVolume {
            volume: volume.id.clone(),
            size_gb: *size_gb,
        };
        update(draft, volume).field(field).step(op, after);
    }
}

fn warn_of_blank(draft: &mut Draft, bindings: &Bindings, label: &str, hosts: &[&str]) {
    let kept: Vec<_> = (draft.owned.volumes.iter())
        .filter(|(key, volume)| key.label == label && !bindings.users.contains_key(&volume.id))
        .filter(|(_, volume)| !is_named_for_deletion(draft, volume))
        .map(|(_, volume)| &*volume.name)
        .collect();
    if let Some(example) = kept.first() {
        let (hosts, kept) = (hostlist::fold(hosts), kept.join(", "));
        draft.plan.warnings.push(format!(
            "The new `{label}` volume of {hosts} is blank, while the data of that label is kept in {kept}. \
             To use that data, write `existing: {example}` in place of `size` in node_volumes."
        ));
    }
}

fn is_named_for_deletion(draft: &Draft, volume: &Volume) -> bool {
    let mut names = draft.spec.vars.cluster_delete_volumes.iter();
    let is_ours = matches!(subject(draft, volume), Subject::Volume(_));
    is_ours
        && matches!(draft.scope, Scope::Everything)
        && names.any(|name| *name == volume.name || (name == "all" && draft.spec.is_absent()))
}

pub(super) fn delete_named(draft: &mut Draft, bindings: &Bindings, released: &Released) {
    let names = &draft.spec.vars.cluster_delete_volumes;
    // A name that outlived its volume would otherwise lie in wait for the next volume of that name.
    for (node, wanted, found) in &bindings.entries {
        let name = found.map_or_else(
            || wanted.key.name(draft.spec.name()),
            |volume| volume.name.clone(),
        );
        if names.contains(&name) {
            let problem = format!(
                "{} uses {name}, and only a kept volume can be deleted; take it off this list",
                node.name
            );
            draft.faults.add(DELETE, problem);
        }
    }
    for name in names.iter().filter(|name| *name != "all") {
        if !draft
            .owned
            .volumes
            .values()
            .any(|volume| volume.name == *name)
        {
            draft.plan.warnings.push(format!(
                "{DELETE} names {name}, which is not a volume of this cluster."
            ));
        }
    }
    for volume in draft.owned.volumes.clone().into_values() {
        if !is_named_for_deletion(draft, volume) || bindings.users.contains_key(&volume.id) {
            continue;
        }
        if released.stays_attached(volume) {
            let problem = format!(
                "{} is attached to a server that this run does not change; detach it there first",
                volume.name
            );
            draft.faults.add(DELETE, problem);
        }
        let field =
            Field::removed("size", format!("{} GB", volume.size_gb)).with(Effect::DestroysData);
        let op = Op::DeleteVolume {
            volume: volume.id.clone(),
        };
        update(draft, volume)
            .field(field)
            .step(op, released.of(volume));
    }
}

pub(super) fn list_kept(draft: &mut Draft, bindings: &Bindings, released: &Released) {
    for volume in draft.owned.volumes.clone().into_values() {
        let change = draft.change_of(&subject(draft, volume));
        let is_deleted = change.is_some_and(|change| change.action == Action::Delete);
        let is_used = !draft.spec.is_absent() && bindings.users.contains_key(&volume.id);
        if !is_deleted && !is_used && !released.stays_attached(volume) {
            draft.plan.kept.insert(volume.name.clone(), volume.size_gb);
        }
    }
}

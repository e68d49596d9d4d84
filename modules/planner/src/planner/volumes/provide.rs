//! Data volumes: making, growing, attaching and detaching them. Nothing here deletes one.

use std::collections::BTreeMap;

use muster_inventory::spec::{Node, NodeVolume, VolumeSource, volume_sizes};

use super::bindings::{Bindings, is_named_for_deletion, update};
use super::kept::warn_of_blank;
use crate::observed::Volume;
use crate::observed::networking::Feature;
use crate::plan::{Action, Effect, Field, Op, Reason, Ref, StepId, Subject, VolumeZone};
use crate::planner::draft::Draft;
use crate::planner::draft::stages::{Arrival, Departures, Released};
use crate::planner::{limits, zones};

/// Unmounting is done over ssh, and so waits for the network.
pub(crate) fn release(
    draft: &mut Draft,
    bindings: &Bindings,
    departures: &Departures,
    network: Option<StepId>,
) -> Released {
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
            !draft.scope.covers(&server.host) || server.is_in_error() || server.is_existing();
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
                network,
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

pub(crate) fn provide(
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
        // A volume that leaves the server may have the label or mount point of one that comes.
        let mut server_ready = arrival.after.clone();
        if let Ref::Existing(server) = &arrival.server {
            server_ready.extend(released.leaving(server));
        }
        let attach = |volume| Op::AttachVolume {
            volume,
            server: arrival.server.clone(),
            key: wanted.key.clone(),
        };
        match (found, &wanted.source) {
            (Some(volume), _) => {
                // A server that is being resized or restarted takes no other request.
                let after = match released.stays_attached(volume) {
                    true => arrival.after.clone(),
                    false => Vec::from_iter(released.of(volume)),
                };
                extend(
                    draft,
                    node,
                    wanted,
                    volume,
                    released.stays_attached(volume),
                    after,
                );
                if !released.stays_attached(volume) {
                    zones::check_attachment(draft, node, &arrival.server, volume);
                    let field = Field::added("attached_to", &node.name).with(Effect::KeepsData);
                    let after = server_ready.into_iter().chain(released.of(volume));
                    update(draft, volume)
                        .field(field)
                        .step(attach(Ref::Existing(volume.id.clone())), after);
                } else if volume
                    .attachment
                    .as_ref()
                    .is_some_and(|it| arrival.server != Ref::Existing(it.server.clone()))
                {
                    let problem = format!(
                        "the volume {} is attached to a server that this run does not change; unmount and detach it there first",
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
                limits::check_volume_type(draft, &node.name, kind);
                let zone = zones::of_new_volume(draft, node, &arrival.server, kind.as_ref());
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
                let mut after = Vec::new();
                match &zone {
                    Some(VolumeZone::Named(name)) => {
                        change.field(Field::added("zone", name));
                    }
                    Some(VolumeZone::OfServer { .. }) => {
                        change.field(Field::added("zone", "that of its server"));
                        after.extend(&arrival.after);
                    }
                    None => {}
                }
                change.field(Field::added("mount_point", &wanted.mount_point));
                let (kind, description) = (kind.clone(), description.clone());
                change.step(
                    Op::CreateVolume {
                        key: key.clone(),
                        size_gb: *size_gb,
                        kind,
                        description,
                        zone,
                    },
                    after,
                );
                change.step(attach(Ref::Created(key)), server_ready);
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
    is_attached: bool,
    after: Vec<StepId>,
) {
    let VolumeSource::Own { size_gb, kind, .. } = &wanted.source else {
        return;
    };
    // The label, and not the name, so that the same fault on many hosts is one entry.
    let (name, has) = (format!("the `{}` volume", wanted.key.label), volume.size_gb);
    let mut sizes = volume_sizes(&draft.spec.vars).into_iter();
    let own =
        sizes.find(|(label, size)| wanted.key.owned_by_cluster(label) && *size == Some(*size_gb));
    let variable = &own.map_or("node_volumes".into(), |(label, _)| {
        format!("{label}_volume_size")
    });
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
        draft.faults.add_for(&node.name, variable, problem);
    } else if *size_gb > has {
        if is_attached {
            limits::need_feature(draft, &node.name, variable, Feature::ExtendAttached);
        }
        let field = Field::changed("size", format!("{has} GB"), format!("{size_gb} GB"));
        let op = Op::ExtendVolume {
            volume: volume.id.clone(),
            size_gb: *size_gb,
        };
        update(draft, volume).field(field).step(op, after);
    }
}

//! What one resource's change is, whatever the resource.

use muster_inventory::spec::{Spec, VolumeKey};

use super::fields;
use crate::observed::VolumeId;
use crate::opentofu::state::ResourceChange;
use crate::plan::{Action, Field, Reason};

pub struct Unmount {
    pub host: String,
    pub name: String,
    pub volume: VolumeId,
    pub key: VolumeKey,
    /// Its server is deleted or replaced.
    pub server_goes: bool,
    /// The plan deletes the volume.
    pub volume_goes: bool,
}

impl Unmount {
    /// Whether the volume may be detached although it could not be unmounted.
    pub fn may_fail(&self, spec: &Spec) -> bool {
        self.server_goes
            && (self.volume_goes || spec.vars.cluster_force_detach.contains(&self.host))
    }
}

pub(crate) fn action(change: &ResourceChange) -> Option<Action> {
    match Vec::from_iter(change.change.actions.iter().map(String::as_str))[..] {
        ["create"] => Some(Action::Create),
        ["update"] => Some(Action::Update),
        ["delete"] => Some(Action::Delete),
        [_, _] => Some(Action::Replace),
        _ => None,
    }
}

/// What is shown of a resource that Muster knows nothing about.
pub(crate) fn plain_fields(change: &ResourceChange, action: Action) -> Vec<Field> {
    let delta = &change.change;
    match action {
        Action::Replace => fields::forcing(delta),
        Action::Delete => Vec::new(),
        _ => fields::changed(delta)
            .flat_map(|it| fields::of(delta, it))
            .collect(),
    }
}

pub(crate) fn reason_for(spec: &Spec, change: &ResourceChange, action: Action) -> Reason {
    match action {
        Action::Delete if spec.is_absent() => Reason::ClusterAbsent,
        Action::Delete => Reason::NotInInventory,
        Action::Replace if change.action_reason == "replace_because_tainted" => Reason::LeftOver,
        Action::Replace => Reason::CannotChangeInPlace,
        _ => Reason::Inventory,
    }
}

//! What one stage of planning tells the later ones.

use std::collections::BTreeMap;

use crate::observed::{AddressId, ServerId, Volume, VolumeId};
use crate::plan::{Ref, StepId};

/// The step that deletes each server that goes, for good or to be replaced.
pub(crate) struct Departures(pub BTreeMap<ServerId, StepId>);

impl Departures {
    pub fn of(&self, server: &ServerId) -> Option<StepId> {
        self.0.get(server).copied()
    }

    pub fn steps(&self) -> Vec<StepId> {
        self.0.values().copied().collect()
    }
}

/// A host's server once the plan has done with it, and the steps after which that is so.
pub(crate) struct Arrival {
    pub server: Ref<ServerId, String>,
    pub after: Vec<StepId>,
}

/// The step after which each volume that leaves a server is free.
#[derive(Default)]
pub(crate) struct Released {
    pub by_volume: BTreeMap<VolumeId, StepId>,
    pub by_server: BTreeMap<ServerId, Vec<StepId>>,
}

impl Released {
    pub fn leaving(&self, server: &ServerId) -> impl Iterator<Item = StepId> {
        self.by_server.get(server).into_iter().flatten().copied()
    }

    pub fn of(&self, volume: &Volume) -> Option<StepId> {
        self.by_volume.get(&volume.id).copied()
    }

    pub fn stays_attached(&self, volume: &Volume) -> bool {
        volume.attachment.is_some() && self.of(volume).is_none()
    }
}

/// The step that releases each address, or takes it off its port.
pub(crate) type Freed<'a> = BTreeMap<&'a AddressId, StepId>;

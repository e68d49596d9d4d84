//! Finding the volumes that the inventory asks for.

use muster_inventory::spec::{NodeVolume, STATE_LABEL, Spec};

use crate::observed::{Owned, Provenance, Server, Volume};

/// A volume counts as empty only in a run that can record that it has been formatted.
pub(super) fn provenance(spec: &Spec, owned: &Owned, volume: &Volume) -> Option<Provenance> {
    let is_own = (volume.owner.as_ref()).is_some_and(|(mark, _)| *mark == spec.mark);
    let can_record = is_own && !owned.all.is_seen_from_control;
    (volume.notes.provenance).filter(|it| can_record || *it == Provenance::Formatted)
}

pub(super) fn attached<'a>(
    owned: &Owned<'a>,
    wanted: &NodeVolume,
    server: &Server,
) -> Option<&'a Volume> {
    let mut candidates = owned.candidates(wanted).into_iter();
    candidates.find(|volume| volume.is_on(&server.id))
}

pub(super) fn clusters_volume<'a>(spec: &'a Spec, label: &str) -> Option<&'a NodeVolume> {
    let holders = [&spec.control, &spec.file_server].into_iter();
    let mut volumes = holders.flat_map(|host| &spec.nodes[host].volumes);
    volumes.find(|volume| volume.key.owned_by_cluster(label))
}

pub fn state_dir(spec: &Spec) -> String {
    let volume = clusters_volume(spec, STATE_LABEL);
    volume.map(|it| it.mount_point.clone()).unwrap_or_default()
}

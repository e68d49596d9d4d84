//! Availability zones. Nova may refuse to attach a volume from another zone (`cross_az_attach`), and
//! does not tell a project whether it will. So a server and its volumes are kept together.

use std::collections::BTreeSet;

use muster_inventory::spec::{Node, ZONE};

use super::draft::Draft;
use crate::observed::networking::Zones;
use crate::observed::{ServerId, Volume};
use crate::plan::{Ref, VolumeZone};

/// It is the zone of the hosts that are in no other. Nova may put a server that asks for it into any zone.
const DEFAULT_ZONE: &str = "nova";

type ServerRef = Ref<ServerId, String>;

fn zones<'a>(draft: &Draft<'a>) -> Option<&'a Zones> {
    draft.networking()?.zones.as_ref()
}

/// An admin may add `:host` to a zone, or give only that.
fn name_in(given: &str) -> Option<String> {
    let name = given.split(':').next().filter(|it| !it.is_empty());
    name.map(str::to_owned)
}

/// The inventory's zone, or else the one that the host's volumes are in.
pub(crate) fn of_new_server(draft: &Draft, node: &Node) -> Option<String> {
    if let Some(given) = node.placement.get(ZONE) {
        return Some(given.clone());
    }
    let zones = zones(draft)?;
    let volumes = (node.volumes.iter()).flat_map(|wanted| draft.owned.candidates(wanted));
    let mut theirs = BTreeSet::from_iter(volumes.filter_map(|it| it.zone.as_ref()));
    // One name in common is only the default that both services come with.
    let common = &zones.of_servers & &zones.of_volumes;
    let only = theirs.pop_first().filter(|_| theirs.is_empty())?;
    (common.len() > 1 && common.contains(only) && !draft.attaches_across_zones)
        .then(|| only.clone())
}

/// For one of `SERVERS_VOLUMES`.
pub(crate) fn of_servers_volume(
    draft: &Draft,
    node: &Node,
    [size, kind]: [&str; 2],
    server: Option<&str>,
) -> Option<String> {
    let zones = zones(draft).filter(|_| node.placement.contains_key(size))?;
    let offered = zones.for_volume(node.placement.get(kind));
    name_in(server?).filter(|zone| offered.contains(zone))
}

/// `None` while the cloud has yet to choose.
fn of_server(draft: &Draft, node: &Node, server: &ServerRef) -> Option<String> {
    match server {
        Ref::Existing(id) => draft.servers_by_id.get(id)?.zone.clone(),
        Ref::Created(_) => name_in(&of_new_server(draft, node)?),
    }
}

/// `None` where Cinder has no zone of the server's name for that type.
pub(crate) fn of_new_volume(
    draft: &Draft,
    node: &Node,
    server: &ServerRef,
    kind: Option<&String>,
) -> Option<VolumeZone> {
    let zones = zones(draft)?;
    let offered = zones.for_volume(kind);
    let is_certain = |zone: &String| {
        matches!(server, Ref::Existing(_)) || zone != DEFAULT_ZONE || zones.of_servers.len() < 2
    };
    match (of_server(draft, node, server).filter(is_certain), server) {
        (Some(zone), _) => offered.contains(&zone).then_some(VolumeZone::Named(zone)),
        (None, Ref::Existing(_)) => None,
        (None, Ref::Created(host)) => {
            let (host, among) = (host.clone(), &offered & &zones.of_servers);
            (!among.is_empty()).then_some(VolumeZone::OfServer { host, among })
        }
    }
}

/// For a volume that exists, and is to be attached. No working server is given up on the chance that Nova allows it.
pub(crate) fn check_attachment(
    draft: &mut Draft,
    node: &Node,
    server: &ServerRef,
    volume: &Volume,
) {
    let (Some(zones), Some(there)) = (zones(draft), &volume.zone) else {
        return;
    };
    let is_apart = |here: &String| {
        here != there && zones.of_volumes.contains(here) && zones.of_servers.contains(there)
    };
    let Some(here) = of_server(draft, node, server).filter(is_apart) else {
        return;
    };
    if draft.attaches_across_zones {
        return;
    }
    let (host, name) = (&node.name, &volume.name);
    let is_at_stake = volume.attachment.is_some() && matches!(server, Ref::Created(_));
    if is_at_stake && !draft.spec.vars.cluster_replace.contains(host) {
        let problem = format!(
            "its volumes are in the zone {there}, and the cloud may refuse to attach them to a new server in {here}; \
             set it to {there}. If you know that this cloud attaches across zones, name the host in cluster_replace"
        );
        draft.faults.add_for(host, ZONE, problem);
    } else {
        draft.plan.warnings.push(format!(
            "The volume {name} is in the zone {there} and {host} in {here}, so the cloud may refuse to attach it."
        ));
    }
}

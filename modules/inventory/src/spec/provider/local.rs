//! What one machine makes of variables that were meant for a cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::foreign::cannot_honour;
use crate::fault::Faults;
use crate::spec::text::{is_word, those_set};
use crate::vars::{ClusterVars, NodeVars, Provider};

/// Fills in `local`'s defaults, and refuses what would give another cluster than the one asked for.
/// Returns the variables that are harmless here, which are unset.
pub(crate) fn adapt(
    cluster: &mut ClusterVars,
    nodes: &mut BTreeMap<String, NodeVars>,
    faults: &mut Faults,
) -> BTreeSet<String> {
    let folder = &cluster.cluster_local_dir;
    // Overlay mounts and nspawn's options give other punctuation a meaning.
    if !folder.starts_with('/') || !is_word(folder, "/-_.") {
        faults.add(
            "cluster_local_dir",
            "use an absolute path of letters, digits, dots, hyphens and underscores",
        );
    }
    let refused = [
        ("cluster_key_pair", cluster.cluster_key_pair.is_some()),
        ("cluster_bastion", cluster.cluster_bastion.is_some()),
        ("cluster_adopt", cluster.cluster_adopt.is_some()),
        ("home_share", cluster.home_share.is_some()),
    ];
    for variable in those_set(refused) {
        faults.add(variable, cannot_honour(Provider::Local));
    }
    let mut ignored = BTreeSet::from_iter(those_set([
        ("cluster_cloud", cluster.cluster_cloud.take().is_some()),
        (
            "cluster_control_credential",
            cluster.cluster_control_credential.take().is_some(),
        ),
        ("cluster_region", cluster.cluster_region.take().is_some()),
        (
            "cluster_network_name",
            cluster.cluster_network_name.take().is_some(),
        ),
        (
            "cluster_external_network",
            cluster.cluster_external_network.take().is_some(),
        ),
        (
            "cluster_dns_nameservers",
            !cluster.cluster_dns_nameservers.is_empty(),
        ),
        (
            "cluster_security_groups",
            !cluster.cluster_security_groups.is_empty(),
        ),
    ]));
    for (host, node) in nodes {
        for variable in refused_for(node) {
            faults.add_for(host, variable, cannot_honour(Provider::Local));
        }
        ignored.extend(unset_harmless(node));
        if node.node_image_id.is_none() && node.node_image_pattern.is_none() {
            node.node_image_name.get_or_insert("debian-13".into());
        }
        if node.node_flavor_id.is_none() {
            node.node_flavor_name.get_or_insert("medium".into());
        }
    }
    ignored.into_iter().map(str::to_owned).collect()
}

fn refused_for(node: &NodeVars) -> impl Iterator<Item = &'static str> {
    those_set([
        ("node_interfaces[1]", node.node_interfaces.len() > 1),
        (
            "node_floating_ip_address",
            node.node_floating_ip_address.is_some(),
        ),
        ("node_floating_ip_id", node.node_floating_ip_id.is_some()),
        (
            "node_volumes[].export",
            node.node_volumes.iter().any(|it| it.export.is_some()),
        ),
    ])
}

fn unset_harmless(node: &mut NodeVars) -> impl Iterator<Item = &'static str> + use<> {
    let tunes_its_port = node.node_interfaces.iter_mut().any(|interface| {
        interface.network_name.take().is_some()
            || interface.security_groups.is_some()
            || interface.port_security_enabled.is_some()
            || interface.binding.is_some()
    });
    those_set([
        ("node_interfaces (all but ip_address)", tunes_its_port),
        ("node_public", take(&mut node.node_public)),
        ("node_root_volume", node.node_root_volume.take().is_some()),
        (
            "node_scratch_volume",
            node.node_scratch_volume.take().is_some(),
        ),
        (
            "node_availability_zone",
            node.node_availability_zone.take().is_some(),
        ),
        ("node_server_group", node.node_server_group.take().is_some()),
        ("node_config_drive", node.node_config_drive.take().is_some()),
        ("node_metadata", !take(&mut node.node_metadata).is_empty()),
        ("node_spot", node.node_spot.take().is_some()),
    ])
}

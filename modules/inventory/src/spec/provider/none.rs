//! What machines that exist already make of variables that were meant for a cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::fault::Faults;
use crate::spec::node::volumes::mount_point;
use crate::spec::text::{is_word, those_set, trimmed};
use crate::vars::{ClusterVars, HOMES, NodeVars, Repair};

/// What such a machine has in place of an image and a flavor.
pub const ITS_OWN: &str = "its own";
const OWN_HOMES: &str = "/cluster/home";
const CANNOT: &str = "Muster makes and deletes nothing with the provider none; remove it";
/// The kernel gives these names in the order in which it finds the disks.
const PASSING_NAMES: [&str; 4] = ["/dev/sd", "/dev/vd", "/dev/xvd", "/dev/nvme"];

/// Refuses what would take a cloud. Returns the variables that are harmless here, which are unset.
pub(crate) fn adapt(
    cluster: &mut ClusterVars,
    nodes: &mut BTreeMap<String, NodeVars>,
    faults: &mut Faults,
) -> BTreeSet<String> {
    for variable in those_set([
        ("cluster_adopt", cluster.cluster_adopt.is_some()),
        ("cluster_key_pair", cluster.cluster_key_pair.is_some()),
        ("cluster_repair", cluster.cluster_repair != Repair::None),
        ("cluster_replace", !cluster.cluster_replace.is_empty()),
        (
            "cluster_delete_volumes",
            !cluster.cluster_delete_volumes.is_empty(),
        ),
        (
            "cluster_security_groups",
            !cluster.cluster_security_groups.is_empty(),
        ),
    ]) {
        faults.add(variable, CANNOT);
    }
    if cluster.cluster_bastion.is_some() {
        faults.add("cluster_bastion", "the machines are reached as Ansible reaches them; put a ProxyJump into ansible_ssh_common_args");
    }
    let homes = trimmed(&cluster.home_mount_point).unwrap_or(OWN_HOMES.into());
    cluster.home_mount_point = Some(match homes.trim_end_matches('/') {
        HOMES => HOMES.into(),
        other => mount_point("home_mount_point", other, &mut |variable, problem| {
            faults.add(variable, problem)
        }),
    });
    let mut ignored = BTreeSet::from_iter(those_set([
        (
            "cluster_ssh_keys",
            !take(&mut cluster.cluster_ssh_keys).is_empty(),
        ),
        ("cluster_cloud", cluster.cluster_cloud.take().is_some()),
        ("cluster_region", cluster.cluster_region.take().is_some()),
        (
            "cluster_network_name",
            cluster.cluster_network_name.take().is_some(),
        ),
    ]));
    for (host, node) in nodes {
        for variable in those_set([
            ("node_pool", node.node_pool),
            ("node_interfaces[1]", node.node_interfaces.len() > 1),
            ("node_user_data", node.node_user_data.is_some()),
            ("node_scratch_volume", node.node_scratch_volume.is_some()),
        ]) {
            faults.add_for(host, variable, CANNOT);
        }
        let images = [
            &mut node.node_image_name,
            &mut node.node_image_id,
            &mut node.node_image_pattern,
        ];
        let flavors = [&mut node.node_flavor_name, &mut node.node_flavor_id];
        ignored.extend(those_set([
            ("the image", images.map(take).iter().any(Option::is_some)),
            ("the flavor", flavors.map(take).iter().any(Option::is_some)),
            ("node_public", take(&mut node.node_public)),
            ("node_root_volume", node.node_root_volume.take().is_some()),
        ]));
        (node.node_image_name, node.node_flavor_name) =
            (Some(ITS_OWN.into()), Some(ITS_OWN.into()));
        for (index, volume) in node.node_volumes.iter().enumerate() {
            let mut fault = |key: &str, problem: &str| {
                faults.add_for(host, &format!("node_volumes[{index}].{key}"), problem)
            };
            if volume.existing.is_some() {
                fault(
                    "existing",
                    "a machine has no volumes; name its disk in `device`",
                );
            }
            if trimmed(&volume.device).is_some_and(|it| !is_lasting_name(&it)) {
                fault(
                    "device",
                    "use a name that outlasts a reboot: one in /dev/disk/by-id, or that of a logical volume",
                );
            }
            // An entry says all that a size would.
            match &*volume.label {
                "project" => cluster.project_volume_size = Some(1),
                "scratch" => cluster.scratch_volume_size = Some(1),
                _ => {}
            }
        }
    }
    ignored.into_iter().map(str::to_owned).collect()
}

fn is_lasting_name(device: &str) -> bool {
    device.starts_with("/dev/")
        && is_word(device, "/-_.:+")
        && !PASSING_NAMES.iter().any(|it| device.starts_with(it))
}

/// The variables that only such machines take.
pub(crate) fn refuse_elsewhere(
    cluster: &ClusterVars,
    nodes: &BTreeMap<String, NodeVars>,
    faults: &mut Faults,
) {
    let problem = "it is only for the provider none; remove it";
    for variable in those_set([
        ("cluster_known_hosts", cluster.cluster_known_hosts.is_some()),
        ("home_mount_point", cluster.home_mount_point.is_some()),
    ]) {
        faults.add(variable, problem);
    }
    for (host, _) in nodes
        .iter()
        .filter(|(_, it)| it.node_volumes.iter().any(|it| it.device.is_some()))
    {
        faults.add_for(host, "node_volumes[].device", problem);
    }
}

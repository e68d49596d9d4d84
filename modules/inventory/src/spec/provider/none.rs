//! What a cluster of existing machines alone makes of variables that were meant for a cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::fault::Faults;
use crate::spec::text::those_set;
use crate::vars::{ClusterVars, NodeVars, Repair};

const CANNOT: &str = "Muster makes and deletes nothing with the provider none; remove it";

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
    for (host, node) in nodes {
        node.node_existing = true;
        for variable in those_set([
            ("node_interfaces[1]", node.node_interfaces.len() > 1),
            ("node_user_data", node.node_user_data.is_some()),
            ("node_scratch_volume", node.node_scratch_volume.is_some()),
        ]) {
            faults.add_for(host, variable, CANNOT);
        }
    }
    let ignored = those_set([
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
    ]);
    ignored.map(str::to_owned).collect()
}

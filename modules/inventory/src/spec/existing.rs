//! Machines that exist already, alone or beside a cloud's nodes.

use std::collections::BTreeMap;
use std::mem::take;
use std::net::IpAddr;

use ipnet::IpNet;

use super::cluster::security::CLUSTER_GROUP;
use super::model::Spec;
use super::node::volumes::mount_point;
use super::text::{is_word, those_set, trimmed};
use crate::fault::Faults;
use crate::inventory::NFS_SERVER;
use crate::vars::{ClusterVars, Ethertype, HOMES, NodeVars, SecurityRule};

/// What such a machine has in place of an image and a flavor.
pub const ITS_OWN: &str = "its own";
const OWN_HOMES: &str = "/cluster/home";
const ONLY_FOR_THEM: &str =
    "it is only for existing machines (cluster_provider: none, or node_existing); remove it";
/// The kernel gives these names in the order in which it finds the disks.
const PASSING_NAMES: [&str; 4] = ["/dev/sd", "/dev/vd", "/dev/xvd", "/dev/nvme"];

pub(super) fn adapt(
    cluster: &mut ClusterVars,
    nodes: &mut BTreeMap<String, NodeVars>,
    control: &str,
    faults: &mut Faults,
) {
    if !nodes.values().any(|it| it.node_existing) {
        for variable in those_set([
            ("cluster_known_hosts", cluster.cluster_known_hosts.is_some()),
            ("home_mount_point", cluster.home_mount_point.is_some()),
        ]) {
            faults.add(variable, ONLY_FOR_THEM);
        }
    }
    // An existing machine that joins a cluster in the cloud must not move its homes.
    let usual = nodes[control].node_existing.then(|| OWN_HOMES.into());
    cluster.home_mount_point =
        trimmed(&cluster.home_mount_point)
            .or(usual)
            .map(|it| match it.trim_end_matches('/') {
                HOMES => HOMES.into(),
                other => mount_point("home_mount_point", other, &mut |variable, problem| {
                    faults.add(variable, problem)
                }),
            });
    for (host, node) in nodes {
        if node.node_existing {
            check_machine(host, node, cluster, faults);
            *node = without_a_server(take(node));
        } else if node.node_volumes.iter().any(|it| it.device.is_some()) {
            faults.add_for(host, "node_volumes[].device", ONLY_FOR_THEM);
        }
    }
}

fn check_machine(host: &str, node: &NodeVars, cluster: &mut ClusterVars, faults: &mut Faults) {
    if node.node_pool {
        faults.add_for(
            host,
            "node_pool",
            "Muster never powers an existing machine off; set it only for hosts in a cloud",
        );
    }
    if cluster.cluster_replace.iter().any(|it| it == host) {
        faults.add_for(
            host,
            "cluster_replace",
            "Muster never replaces an existing machine; take it off this list",
        );
    }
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

fn is_lasting_name(device: &str) -> bool {
    device.starts_with("/dev/")
        && is_word(device, "/-_.:+")
        && !PASSING_NAMES.iter().any(|it| device.starts_with(it))
}

/// What describes a server is often set for all hosts, and means nothing here.
fn without_a_server(given: NodeVars) -> NodeVars {
    NodeVars {
        node_existing: true,
        node_image_name: Some(ITS_OWN.into()),
        node_flavor_name: Some(ITS_OWN.into()),
        node_interfaces: given.node_interfaces.into_iter().take(1).collect(),
        node_fqdn: given.node_fqdn,
        node_volumes: given.node_volumes,
        node_features: given.node_features,
        node_gpus: given.node_gpus,
        node_gpu_type: given.node_gpu_type,
        node_mig: given.node_mig,
        node_slurm_params: given.node_slurm_params,
        node_switch: given.node_switch,
        ..Default::default()
    }
}

/// What a cluster with both kinds of node needs.
pub(super) fn check_hybrid(spec: &Spec, faults: &mut Faults) {
    if spec.existing().next().is_none() {
        return;
    }
    for node in spec
        .in_cloud()
        .filter(|node| node.interfaces[0].network.is_none())
    {
        let problem = "the existing machines have no route to a network that Muster makes; name one of the cloud's that is routed to them without NAT";
        faults.add_for(&node.name, "cluster_network_name", problem);
    }
    if !spec.shares.is_empty() {
        faults.add("cluster_shares", "Muster cannot admit existing machines to a share; do that yourself, and list it in nfs_shares or home_share");
    }
    if spec.nodes[&spec.control].existing != spec.nodes[&spec.file_server].existing {
        let problem = "it and control must both be existing machines, or both be in the cloud";
        faults.add_for(&spec.file_server, &format!("group {NFS_SERVER}"), problem);
    }
}

impl Spec {
    /// Only Ansible knows where the existing machines are. The cloud's nodes admit them as they admit each other.
    pub fn place_existing(&mut self, addresses: impl IntoIterator<Item = (String, IpAddr)>) {
        let mut subnets = Vec::new();
        for (host, address) in addresses {
            self.nodes
                .entry(host)
                .and_modify(|node| node.address = Some(address));
            subnets.push(IpNet::from(address));
        }
        // A project has room for few rules.
        let rules = IpNet::aggregate(&subnets)
            .into_iter()
            .map(|subnet| SecurityRule {
                cidr: Some(subnet.to_string()),
                ethertype: if subnet.addr().is_ipv4() {
                    Ethertype::IPv4
                } else {
                    Ethertype::IPv6
                },
                ..Default::default()
            });
        if let Some(group) = self
            .security_groups
            .iter_mut()
            .find(|it| it.name == CLUSTER_GROUP)
        {
            group.rules.extend(rules);
        }
    }
}

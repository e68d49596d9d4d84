//! What control does by itself: it launches pool nodes, rebuilds outdated ones and repairs sick ones, from a pinned `Spec`.

use std::collections::BTreeSet;
use std::net::IpAddr;

use muster_inventory::fault::Faults;
use muster_inventory::spec::{Node, Pick, SERVERS_VOLUMES, Spec};
use muster_inventory::vars::{ClusterVars, Repair};

use crate::catalog::{Images, fallbacks, look_up_flavor};
use crate::cloud_config;
use crate::observed::{Flavor, Owned, Powers, Server, Topology};

const PROVISION: &str = "run provision.yml";

/// A pool host as the other nodes know it, whether or not it has a server.
pub struct Slot<'a> {
    pub node: &'a Node,
    pub address: IpAddr,
    /// Its first choice, with no more of anything than each of its fallbacks has.
    pub flavor: Flavor,
}

/// It lacks the hosts that have no port yet, or no flavor.
pub fn slots<'a>(spec: &'a Spec, owned: &Owned<'a>) -> Vec<Slot<'a>> {
    let held = owned.servers.values().map(|server| server.address);
    let taken = BTreeSet::from_iter(held.chain(spec.nodes.values().filter_map(|it| it.address)));
    // Without ports nothing holds an address, so these come from the end that no other server gets.
    let subnet = owned.network.into_iter().flat_map(|network| {
        let mut hosts = network.cidr.hosts();
        hosts.next();
        hosts.rev()
    });
    let mut free = subnet.map(IpAddr::V4).filter(|it| !taken.contains(it));
    let slot = |node: &'a Node| {
        let server = owned.servers.get(&*node.name);
        let address = match owned.all.topology {
            Topology::Ports(_) => owned.access_port(&node.name)?.address(),
            Topology::Bridge => node
                .address
                .or(server.map(|it| it.address))
                .or_else(|| free.next()),
        };
        let first = look_up_flavor(&owned.all.flavors, &node.flavor).ok()?;
        let flavor =
            fallbacks(&owned.all.flavors, node).fold(first.clone(), |least, other| Flavor {
                vcpus: least.vcpus.min(other.vcpus),
                ram_mib: least.ram_mib.min(other.ram_mib),
                gpus: least.gpus.min(other.gpus),
                ..least
            });
        Some(Slot {
            node,
            address: address?,
            flavor,
        })
    };
    spec.pool().filter_map(slot).collect()
}

pub fn powers(spec: &Spec) -> Powers {
    let mut nodes = spec.nodes.values();
    match nodes.any(|node| {
        spec.is_controls_to_make(&node.name)
            && SERVERS_VOLUMES
                .iter()
                .any(|[size, _]| node.placement.contains_key(*size))
    }) {
        true => Powers::ServersAndVolumes,
        false => Powers::Servers,
    }
}

/// Whether control is to have a bundle, and run its agent.
pub fn acts(spec: &Spec, owned: &Owned) -> bool {
    let is_given = spec.vars.cluster_control_credential.is_some();
    spec.needs_agent()
        || owned.all.credential.is_some()
        || (is_given && rebuildable(spec, owned).next().is_some())
}

/// The servers of plain compute nodes that a rebuild would change, or that one has left unconfigured.
pub fn rebuildable<'a>(
    spec: &'a Spec,
    owned: &Owned<'a>,
) -> impl Iterator<Item = (&'a Node, &'a Server)> {
    let mut images = Images::new(&owned.all.images);
    let nodes = spec.in_cloud().filter(|node| node.roles.only_compute());
    nodes
        .filter_map(|node| Some((node, *owned.servers.get(&*node.name)?)))
        .filter(move |(node, server)| {
            let has_its_image = match &node.image {
                Pick::Id(id) => *id == server.disk.image.0,
                pick => images.get(pick).is_ok_and(|it| it.id == server.disk.image),
            };
            !has_its_image
                || cloud_config::digest(spec, node) != server.disk.user_data_digest
                || (!node.pool && server.host_keys.throwaway.is_some())
        })
}

/// What control needs of the cluster before it can launch pool nodes, or repair any.
pub fn check_pool(spec: &Spec, owned: &Owned) -> Faults {
    let mut faults = Faults::default();
    let slots = BTreeSet::from_iter(slots(spec, owned).into_iter().map(|it| &it.node.name));
    let has_powers = spec.vars.cluster_control_credential.is_some()
        || owned
            .all
            .credential
            .as_ref()
            .is_some_and(|it| it.powers >= powers(spec));
    if spec.vars.cluster_repair != Repair::None && !has_powers && !spec.is_absent() {
        faults.add(
            "cluster_repair",
            format!("control's credential is missing, revoked or may not do enough; {PROVISION}"),
        );
    }
    let mut images = Images::new(&owned.all.images);
    for node in spec.pool().filter(|_| !spec.is_absent()) {
        let mut fault = |variable, problem: String| faults.add_for(&node.name, variable, problem);
        // There only a plan looks images and flavors up, and the state keeps what it found.
        if spec.vars.cluster_provider.is_commercial() {
            if owned.all.unprepared.contains(&node.name) || images.get(&node.image).is_err() {
                fault(
                    "node_pool",
                    format!(
                        "the node is new, or its flavors, image or other settings have changed; {PROVISION}"
                    ),
                );
            }
            continue;
        }
        match images.get(&node.image) {
            Ok(image) if image.ready => {}
            Ok(_) => fault(
                "node_image_name",
                format!("the image has yet to be built; {PROVISION}"),
            ),
            Err(problem) => fault("node_image_name", problem),
        }
        for problem in node
            .fallbacks
            .iter()
            .filter_map(|it| look_up_flavor(&owned.all.flavors, it).err())
        {
            fault("node_flavor_fallbacks", problem);
        }
        if let Err(problem) = look_up_flavor(&owned.all.flavors, &node.flavor) {
            fault("node_flavor_name", problem);
        } else if slots.contains(&node.name) && !has_powers {
            fault(
                "node_pool",
                format!(
                    "control's credential is missing, revoked or may not do enough; {PROVISION}"
                ),
            );
        } else if !slots.contains(&node.name) {
            fault(
                "node_pool",
                format!("the cluster is not yet prepared for it; {PROVISION}"),
            );
        }
    }
    faults
}

/// The spec as control gets it: every choice made, and nothing of the deploy host or of one run.
pub fn pinned(spec: &Spec, owned: &Owned) -> Spec {
    let mut pinned = spec.clone();
    for slot in slots(spec, owned) {
        if let Some(node) = pinned.nodes.get_mut(&slot.node.name) {
            node.address = Some(slot.address);
            node.flavor = Pick::Id(slot.flavor.id.0.clone());
        }
    }
    // A server that replaces another is what the other nodes, and Slurm, know the host as.
    for server in owned
        .servers
        .values()
        .filter(|it| spec.repair_of(&it.host) != Repair::None)
    {
        if let Some(node) = pinned.nodes.get_mut(&server.host) {
            node.address = Some(server.address);
            node.fallbacks.clear();
            node.flavor = match look_up_flavor(
                &owned.all.flavors,
                &Pick::NameOrId(server.flavor.name.clone()),
            ) {
                Ok(flavor) => Pick::Id(flavor.id.0.clone()),
                Err(_) => node.flavor.clone(),
            };
        }
    }
    let mut images = Images::new(&owned.all.images);
    for node in pinned.nodes.values_mut() {
        if let Ok(image) = images.get(&node.image) {
            node.image = Pick::Id(image.id.0.clone());
        }
    }
    let (vars, defaults) = (&mut pinned.vars, ClusterVars::default());
    (
        vars.cluster_cloud,
        vars.cluster_key_pair,
        vars.cluster_adopt,
    ) = (None, None, None);
    (
        vars.cluster_bastion,
        vars.cluster_ssh_private_key_file,
        vars.cluster_known_hosts,
    ) = (None, None, None);
    (vars.cluster_replace, vars.cluster_delete_volumes) = Default::default();
    (vars.cluster_auto_approve, vars.cluster_end_jobs) = (false, false);
    (vars.cluster_control_credential, vars.tf_backend) = (None, None);
    vars.cluster_drain_timeout = defaults.cluster_drain_timeout;
    vars.cluster_max_removals = defaults.cluster_max_removals;
    pinned
}

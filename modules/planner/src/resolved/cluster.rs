//! Working out the cluster's values.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use muster_inventory::spec::{HOME_LABEL, Node, STATE_LABEL, Spec};
use muster_slurm::{hostlist, layout};
use serde_json::{Value, json};

use super::values::{ClusterValues, HostKeyRequest, Portal, Target};
use super::volumes::{attached, clusters_volume, provenance, state_dir};
use super::{reach, shares, topology};
use crate::observed::{Flavor, Owned, Provenance};
use crate::{control, dns};

/// A node as the others know it.
struct Member<'a> {
    host: &'a str,
    fqdn: &'a str,
    address: IpAddr,
    public_address: Option<IpAddr>,
    flavor: Flavor,
}

impl Member<'_> {
    fn names(&self) -> Vec<String> {
        let mut names = vec![self.fqdn.to_owned(), self.host.to_owned()];
        names.dedup();
        names
    }
}

/// A server that has left the inventory keeps its name and its mounts until it is deleted. A pool host
/// is the same with a server and without.
fn members<'a>(spec: &'a Spec, owned: &Owned<'a>) -> BTreeMap<&'a str, Member<'a>> {
    let servers =
        (owned.servers.values()).map(|it| (&it.host, &it.fqdn, it.address, it.flavor.clone()));
    let slots = control::slots(spec, owned).into_iter();
    let slots = slots.map(|it| (&it.node.name, &it.node.fqdn, it.address, it.flavor));
    let members = servers.chain(slots).map(|(host, fqdn, address, flavor)| {
        let public_address = owned.public_address_of(host);
        (
            &**host,
            Member {
                host,
                fqdn,
                address,
                public_address,
                flavor,
            },
        )
    });
    members.collect()
}

pub fn cluster(spec: &Spec, owned: &Owned, limit: Option<&BTreeSet<String>>) -> ClusterValues {
    let members = members(spec, owned);
    let provisioned =
        || (spec.nodes.values()).filter_map(|node| Some((node, members.get(&*node.name)?)));
    let addressed = || members.values().filter(|it| !it.address.is_unspecified());
    let partitions = spec.partitions.iter().cloned().map(|mut partition| {
        partition.nodes.retain(|host| members.contains_key(&**host));
        partition
    });
    let is_left_out = |node: &&Node| {
        let is_in_service = owned
            .servers
            .get(&*node.name)
            .is_some_and(|it| it.is_in_service());
        is_in_service && !node.pool && limit.is_some_and(|limit| !limit.contains(&node.name))
    };
    let control = owned.servers.get(&*spec.control);
    let mut switches = topology::switches(spec, owned);
    let on_all_networks = addressed().flat_map(|it| owned.addresses(it.host, it.address));
    ClusterValues {
        name: spec.name().to_owned(),
        id: spec.mark.cluster_id.clone(),
        homes: spec.vars.homes().to_owned(),
        domain: spec.domain(),
        present: !spec.is_absent(),
        control: spec.control.clone(),
        control_address: control.map(|server| server.address),
        state_dir: state_dir(spec),
        state_volume_id: (clusters_volume(spec, STATE_LABEL).zip(control))
            .and_then(|(wanted, control)| Some(attached(owned, wanted, control)?.id.clone())),
        has_empty_volumes: owned.volumes.values().any(|volume| {
            volume.attachment.is_some()
                && provenance(spec, owned, volume) == Some(Provenance::Empty)
        }),
        state_volume_size: spec.vars.state_volume_size,
        end_jobs: spec.vars.cluster_end_jobs,
        control_acts: control::acts(spec, owned),
        on_control: owned.all.is_seen_from_control,
        pool_idle_time: spec.vars.cluster_pool_idle_time,
        admin_keys: spec.admin_keys.clone(),
        etc_hosts: Value::from_iter(
            addressed().map(|it| json!({"address": it.address, "names": it.names()})),
        )
        .to_string(),
        addresses: Vec::from_iter(on_all_networks.map(|it| it.to_string())).join(","),
        file_server: spec.file_server.clone(),
        shared_volumes: shares::labels(spec),
        home_server: clusters_volume(spec, HOME_LABEL)
            .map_or(&spec.control, |_| &spec.file_server)
            .clone(),
        volume_exports: shares::volume_exports(spec, |host| {
            Some(members.get(host)?.address).filter(|it| !it.is_unspecified())
        }),
        clients: addressed()
            .filter(|it| it.host != spec.file_server)
            .map(|it| it.address)
            .collect(),
        exports: shares::exports(spec, owned),
        services: spec
            .nodes
            .values()
            .flat_map(|it| it.services.clone())
            .collect(),
        dns_location: dns::Location::recorded(owned),
        portal: provisioned()
            .find(|(node, _)| node.is_portal())
            .map(|(node, it)| Portal {
                url: None,
                host: node.name.clone(),
                address: it.public_address.unwrap_or(it.address),
                names: [format!("portal.{}", spec.domain())]
                    .into_iter()
                    .filter(|it| !it.ends_with(".invalid"))
                    .collect(),
            }),
        targets: provisioned()
            .map(|(node, it)| Target {
                host: node.name.clone(),
                address: it.address,
                pool: node.pool,
                compute: node.roles.compute && node.roles.slurm(),
                existing: node.existing,
            })
            .collect(),
        host_lists: host_lists(spec),
        released: spec.released.clone(),
        environment_folder: String::new(),
        host_keys: provisioned()
            .map(|(node, it)| HostKeyRequest {
                host: node.name.clone(),
                login: node.roles.login,
                principals: [Some(it.address), it.public_address]
                    .iter()
                    .flatten()
                    .map(IpAddr::to_string)
                    .chain(it.names())
                    .collect(),
            })
            .collect(),
        slurm_nodes: (provisioned().filter(|(node, _)| node.roles.compute))
            .map(|(node, it)| layout::Node {
                name: node.name.clone(),
                address: it.address,
                existing: node.existing,
                // Where the cloud does not say, these stand until the node has been measured.
                vcpus: it.flavor.vcpus.max(1),
                ram_mib: Some(it.flavor.ram_mib).filter(|it| *it > 0).unwrap_or(1024),
                features: node.features.clone(),
                pool: node.pool,
                gpus: node.gpus(it.flavor.gpus),
                mig: node.mig.clone(),
                gpu_type: node.gpu_type.clone(),
                switches: switches.remove(&*node.name).unwrap_or_default(),
                params: node.slurm_params.clone(),
            })
            .collect(),
        partitions: partitions.collect(),
        reach: (spec.nodes.values())
            .map(|node| (node.name.clone(), reach::of(node, owned)))
            .collect(),
        outside_limit: (spec.nodes.values().filter(is_left_out))
            .map(|node| node.name.clone())
            .collect(),
    }
}

fn host_lists(spec: &Spec) -> BTreeMap<String, String> {
    let those = |is_in: fn(&Node) -> bool| {
        hostlist::fold(
            spec.nodes
                .values()
                .filter(|it| is_in(it))
                .map(|it| &it.name),
        )
    };
    let partitions = spec
        .partitions
        .iter()
        .map(|it| (it.name.clone(), hostlist::fold(&it.nodes)));
    let own = [
        ("all", those(|_| true)),
        ("login", those(|it| it.roles.login)),
        ("compute", those(|it| it.roles.compute)),
    ];
    partitions
        .chain(own.map(|(name, hosts)| (name.to_owned(), hosts)))
        .collect()
}

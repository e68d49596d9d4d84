//! Working out each host's values.

use std::collections::BTreeMap;

use muster_inventory::spec::{Node, Roles, SPOT_EVICTION, Spec};
use muster_inventory::vars::Endpoints;
use muster_slurm::layout;

use super::shares;
use super::values::{CloudValues, Connection, HostVars, NodeValues, VolumeValues};
use super::volumes::{attached, provenance};
use crate::cloud_config::admin_home;
use crate::observed::{Owned, Server};
use crate::ssh::{self, Access};

pub fn hosts(spec: &Spec, owned: &Owned, access: &Access) -> BTreeMap<String, HostVars> {
    let nodes = spec.nodes.values().filter(|_| !spec.is_absent());
    nodes
        .map(|node| {
            let server = owned.servers.get(&*node.name).copied();
            let login = server.and_then(|server| server.login.clone());
            let made = server.filter(|_| login.is_none());
            let vars = HostVars {
                ansible_ssh_extra_args: login.as_ref().and_then(|it| it.extra_args.clone()),
                login,
                connection: made.map(|server| connection(spec, node, server, owned, access)),
                muster_node: node_values(spec, node, server, owned),
            };
            (node.name.clone(), vars)
        })
        .collect()
}

fn connection(
    spec: &Spec,
    node: &Node,
    server: &Server,
    owned: &Owned,
    access: &Access,
) -> Connection {
    let sharing = [
        "ControlMaster=auto".to_owned(),
        "ControlPersist=60s".to_owned(),
    ];
    let options = sharing
        .into_iter()
        .chain(ssh::options(server, owned, access));
    let arguments: Vec<_> = options
        .flat_map(|option| ["-o".to_owned(), option])
        .collect();
    Connection {
        ansible_host: ssh::address(server, owned),
        ansible_user: server.disk.admin_user.clone(),
        ansible_ssh_args: ssh::join(arguments.iter().map(String::as_str)),
        ansible_control_path: ssh::control_path(server, owned),
        ansible_ssh_host_key_checking: true,
        ansible_ssh_pipelining: true,
        ansible_python_interpreter: "auto_silent",
        instance_id: server.id.to_string(),
        node_fqdn: node.fqdn.clone(),
        node_addresses: owned.addresses(&server.host, server.address),
        node_public_address: owned.outside_address(spec, node),
    }
}

fn node_values(spec: &Spec, node: &Node, server: Option<&Server>, owned: &Owned) -> NodeValues {
    let admin_user = server.map_or(&spec.vars.cluster_admin_user, |server| {
        &server.disk.admin_user
    });
    let volumes = node.volumes.iter().filter_map(|wanted| {
        let volume = attached(owned, wanted, server?)?;
        Some(VolumeValues {
            id: volume.id.clone(),
            provenance: provenance(spec, owned, volume),
            label: wanted.key.label.clone(),
            mount_point: wanted.mount_point.clone(),
            filesystem: wanted.filesystem,
            mount_options: wanted.mount_options.clone(),
        })
    });
    let Roles {
        control,
        login,
        compute,
        ..
    } = node.roles;
    NodeValues {
        name: node.name.clone(),
        fqdn: node.fqdn.clone(),
        roles: node.roles,
        slurm: node.roles.slurm(),
        pool: node.pool,
        existing: node.existing,
        by_control: node.pool && !owned.all.is_seen_from_control,
        jobs_only: node.roles.only_compute() && node.roles.slurm(),
        client_only: login && !compute && !control && node.roles.slurm(),
        ram_mib: server
            .map(|server| server.flavor.ram_mib)
            .filter(|it| *it > 0),
        address: server.map(|server| server.address),
        gpus: server.map_or(0, |server| node.gpus(server.flavor.gpus)),
        mig: layout::mig_instances(&node.mig)
            .into_iter()
            .cloned()
            .collect(),
        admin_user: admin_user.clone(),
        admin_home: admin_home(admin_user),
        volumes: volumes.collect(),
        shares: shares::of(spec, node, owned),
        scratch_volume: server.and_then(|server| server.scratch_volume.clone()),
        services: node.services.clone(),
        cloud: spec
            .vars
            .cluster_provider
            .is_commercial()
            .then(|| CloudValues {
                provider: spec.vars.cluster_provider,
                metadata: spec
                    .vars
                    .cluster_endpoints
                    .as_ref()
                    .and_then(Endpoints::metadata_address),
                is_spot: node.placement.contains_key(SPOT_EVICTION),
            }),
    }
}

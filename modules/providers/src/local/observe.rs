//! What this machine holds, read without root.

use std::collections::BTreeMap;

use anyhow::Result;
use muster_inventory::spec::Mark;
use muster_planner::observed::{
    Attachment, Credential, Flavor, FlavorId, Network, Observed, Powers, Server, Topology, Volume,
};

use super::host::network;
use super::image;
use super::server::machine;
use super::store::{NetworkRecord, ServerRecord, Store, VolumeRecord};

/// Name, processors and MiB.
const FLAVORS: [(&str, u32, u64); 3] =
    [("small", 1, 1024), ("medium", 2, 2048), ("large", 4, 8192)];

pub fn observe(store: &Store, mark: &Mark) -> Result<Observed> {
    let servers = store.list::<ServerRecord>()?;
    let networks = store.list::<NetworkRecord>()?;
    let taken_cidrs = network::taken(&networks, mark)?;
    Ok(Observed {
        topology: Topology::Bridge,
        location: store.root().display().to_string(),
        volumes: volumes(store, &servers)?,
        servers: servers
            .into_iter()
            .map(|record| server(store, record))
            .collect::<Result<_>>()?,
        networks: (networks.into_iter())
            .map(|record| Network {
                up: network::is_up(&record.id),
                deploy_address: Some(network::gateway(record.cidr).into()),
                id: record.id,
                mark: Some(record.mark),
                cidr: record.cidr,
            })
            .collect(),
        images: image::catalog(store)?,
        flavors: (FLAVORS.iter())
            .map(|&(name, vcpus, ram_mib)| Flavor {
                id: FlavorId(name.into()),
                name: name.into(),
                vcpus,
                ram_mib,
                disk_gb: 0,
                gpus: 0,
            })
            .collect(),
        free_cidr: network::free(&taken_cidrs, &mark.cluster_name),
        taken_cidrs,
        shares_home: true,
        credential: store.credential_of(mark)?.map(|_| Credential {
            powers: Powers::Servers,
            maker: None,
            is_refused: false,
        }),
        ..Observed::default()
    })
}

fn server(store: &Store, record: ServerRecord) -> Result<Server> {
    Ok(Server {
        state: machine::state(store, &record.id)?,
        id: record.id,
        mark: Some(record.mark),
        host: record.host,
        fqdn: record.fqdn,
        flavor: record.flavor,
        address: record.address.into(),
        disk: record.disk,
        host_keys: record.host_keys,
        placement: BTreeMap::new(),
        metadata: BTreeMap::new(),
        boots_from_volume: false,
        zone: None,
        hypervisor: None,
        scratch_volume: None,
        login: None,
    })
}

fn volumes(store: &Store, servers: &[ServerRecord]) -> Result<Vec<Volume>> {
    let mut attachments = BTreeMap::new();
    for server in servers {
        for (volume, key) in &server.volumes {
            attachments.insert(
                volume,
                Attachment {
                    server: server.id.clone(),
                    key: Some(key.clone()),
                },
            );
        }
    }
    let volumes = store
        .list::<VolumeRecord>()?
        .into_iter()
        .map(|record| Volume {
            attachment: attachments.remove(&record.id),
            name: record.key.name(&record.mark.cluster_name),
            id: record.id,
            owner: Some((record.mark, record.key)),
            size_gb: record.size_gb,
            kind: record.kind,
            notes: record.notes,
            zone: None,
        });
    Ok(volumes.collect())
}

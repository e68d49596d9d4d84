//! The volumes that hosts share: what each exports, and what each mounts.

use std::net::IpAddr;

use muster_inventory::spec::{HOME_LABEL, Node, SHARED_LABELS, Spec};
use serde::{Deserialize, Serialize};

use super::volumes::{attached, clusters_volume};
use crate::observed::{Owned, VolumeId};

/// A `source` of some `type`, or a volume.
#[derive(Clone, Deserialize, Serialize)]
pub struct Share {
    pub path: String,
    pub source: Option<String>,
    pub volume_id: Option<VolumeId>,
    #[serde(rename = "type")]
    pub kind: String,
    pub options: Vec<String>,
}

/// A host's own volume, and those who may mount it.
#[derive(Clone, Deserialize, Serialize)]
pub struct VolumeExport {
    pub host: String,
    pub folder: String,
    pub clients: Vec<IpAddr>,
    pub read_only: bool,
}

/// How many TCP connections a client makes to a server. Clouds cap the speed of each, and a server has room for
/// about twenty to each of its threads.
pub fn connections(nodes: usize) -> usize {
    match nodes {
        ..=128 => 4,
        129..=512 => 2,
        _ => 1,
    }
}

pub fn labels(spec: &Spec) -> Vec<String> {
    let labels = SHARED_LABELS
        .iter()
        .filter(|label| clusters_volume(spec, label).is_some());
    labels.map(ToString::to_string).collect()
}

pub fn exports(spec: &Spec, owned: &Owned) -> Vec<String> {
    let volumes = SHARED_LABELS
        .iter()
        .filter_map(|label| clusters_volume(spec, label));
    let volumes = volumes.filter(|_| !owned.all.shares_home);
    volumes.map(|it| it.mount_point.clone()).collect()
}

pub fn volume_exports(
    spec: &Spec,
    address_of: impl Fn(&str) -> Option<IpAddr>,
) -> Vec<VolumeExport> {
    let exports = spec.exports.iter().map(|export| {
        let clients = export.clients.iter().filter(|host| **host != export.host);
        VolumeExport {
            host: export.host.clone(),
            folder: export.folder.clone(),
            clients: clients.filter_map(|host| address_of(host)).collect(),
            read_only: export.read_only,
        }
    });
    exports.collect()
}

pub fn of(spec: &Spec, node: &Node, owned: &Owned) -> Vec<Share> {
    let shared = SHARED_LABELS
        .iter()
        .filter_map(|label| shared_volume(spec, node, owned, label));
    let exports = spec
        .exports
        .iter()
        .filter(|it| it.clients.contains(&node.name));
    let exported = exports.filter_map(|export| {
        let mut share = served_by(
            &export.host,
            &export.folder,
            &export.path,
            (spec, node, owned),
        )?;
        share.options.extend(export.read_only.then(|| "ro".into()));
        Some(share)
    });
    shared.chain(exported).collect()
}

fn share(path: &str, source: Option<String>, kind: &str, options: &[&str]) -> Share {
    Share {
        path: path.to_owned(),
        source,
        kind: kind.to_owned(),
        options: options.iter().map(ToString::to_string).collect(),
        volume_id: None,
    }
}

fn nfs(path: &str, source: String) -> Share {
    share(
        path,
        Some(source),
        "nfs",
        &["hard", "nodev", "nosuid", "_netdev"],
    )
}

fn shared_volume(spec: &Spec, node: &Node, owned: &Owned, label: &str) -> Option<Share> {
    let path = &match label {
        HOME_LABEL => spec.vars.homes().to_owned(),
        _ => format!("/{label}"),
    };
    if let Some(source) = spec
        .vars
        .home_share
        .as_ref()
        .filter(|_| label == HOME_LABEL)
    {
        return Some(nfs(path, source.clone()));
    }
    let volume = clusters_volume(spec, label)?;
    if !owned.all.shares_home {
        return served_by(
            &spec.file_server,
            &volume.mount_point,
            path,
            (spec, node, owned),
        );
    }
    let server = owned.servers.get(&*spec.file_server)?;
    Some(Share {
        volume_id: Some(attached(owned, volume, server)?.id.clone()),
        ..share(path, None, "auto", &["nodev", "nosuid"])
    })
}

fn served_by(
    host: &str,
    folder: &str,
    path: &str,
    (spec, node, owned): (&Spec, &Node, &Owned),
) -> Option<Share> {
    let server = owned.servers.get(host)?;
    if node.name == host {
        return Some(share(
            path,
            Some(folder.to_owned()),
            "none",
            &["bind", "nodev", "nosuid"],
        ));
    }
    let mut share = nfs(path, format!("{}:{folder}", server.address));
    share
        .options
        .push(format!("nconnect={}", connections(spec.nodes.len())));
    Some(share)
}

//! The steps that a provider carries out.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::Ipv4Net;
use muster_inventory::spec::VolumeKey;
use serde::{Deserialize, Serialize};

use super::networking_op::{NetworkingOp, PortRef};
use super::reference::Ref;
use super::share_op::ShareOp;
use crate::observed::{Disk, Flavor, ImageId, NetworkId, Powers, ServerId, VolumeId};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    BuildImage {
        image: ImageId,
    },
    CreateNetwork {
        cidr: Ipv4Net,
    },
    StartNetwork {
        network: NetworkId,
    },
    DeleteNetwork {
        network: NetworkId,
    },
    CreateServer(NewServer),
    StartServer {
        server: ServerId,
    },
    RenameServer {
        server: ServerId,
        fqdn: String,
    },
    ResizeServer {
        server: ServerId,
        flavor: Flavor,
    },
    ReaddressServer {
        server: ServerId,
        address: IpAddr,
    },
    RebuildServer {
        server: ServerId,
        host: String,
        disk: Disk,
    },
    /// Done over ssh, and not by the provider.
    RebootServer {
        host: String,
    },
    /// Through the cloud, so it works on a server that hangs or is stopped.
    RestartServer {
        server: ServerId,
    },
    /// The server is stopped for it.
    SaveImage {
        server: ServerId,
        name: String,
    },
    /// It replaces any other of this login's.
    CreateCredential {
        powers: Powers,
    },
    RevokeCredential,
    /// Its volumes are detached, and stay.
    DeleteServer {
        server: ServerId,
    },
    CreateVolume {
        key: VolumeKey,
        size_gb: u32,
        kind: Option<String>,
        description: Option<String>,
        /// `None` leaves the choice to the cloud.
        #[serde(default)]
        zone: Option<VolumeZone>,
    },
    ExtendVolume {
        volume: VolumeId,
        size_gb: u32,
    },
    AttachVolume {
        volume: Ref<VolumeId, VolumeKey>,
        server: Ref<ServerId, String>,
        key: VolumeKey,
    },
    /// Done over ssh, and not by the provider.
    UnmountVolume {
        volume: VolumeId,
        host: String,
        key: VolumeKey,
    },
    DetachVolume {
        volume: VolumeId,
        server: ServerId,
    },
    DeleteVolume {
        volume: VolumeId,
    },
    #[serde(rename = "fabric")]
    Networking(NetworkingOp),
    Share(ShareOp),
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct NewServer {
    pub host: String,
    pub fqdn: String,
    pub flavor: Flavor,
    /// For when the cloud has no room, in order.
    #[serde(default)]
    pub fallbacks: Vec<Flavor>,
    pub disk: Disk,
    /// `None` leaves the choice to the provider.
    pub address: Option<IpAddr>,
    pub placement: BTreeMap<String, String>,
    /// The access port comes first.
    pub ports: Vec<PortRef>,
    pub metadata: BTreeMap<String, String>,
    /// The availability zone to ask for: the inventory's, or that of the host's volumes.
    #[serde(default)]
    pub zone: Option<String>,
    /// That of its root volume.
    #[serde(default)]
    pub root_zone: Option<String>,
    #[serde(default)]
    pub scratch_zone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum VolumeZone {
    Named(String),
    /// The zone in which the cloud has put the host's new server, if it is among these.
    OfServer {
        host: String,
        among: BTreeSet<String>,
    },
}

//! Resources without an owner that the cluster takes over.

use std::collections::BTreeMap;

use ipnet::Ipv4Net;
use muster_inventory::spec::VolumeKey;
use serde::{Deserialize, Serialize};

use super::ids::{AddressId, GroupId, NetworkId, PortId, ServerId, VolumeId};
use super::networking::{Kind, PortKey};
use super::resources::{Disk, HostKeys};

/// A resource without an owner, and what it is to the cluster from now on.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Adopted {
    Network(NetworkId, Ipv4Net),
    Router(String),
    Group(GroupId, String),
    Port(PortId, PortKey),
    Address(AddressId, String),
    Volume(VolumeId, VolumeKey),
    Server {
        id: ServerId,
        host: String,
        disk: Disk,
        host_keys: HostKeys,
        placement: BTreeMap<String, String>,
        /// The volumes that stay their owners', as `existing` ones.
        borrowed: BTreeMap<VolumeId, VolumeKey>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Adoption {
    pub kind: Kind,
    pub name: String,
    pub id: String,
    /// What it is in the inventory.
    pub role: String,
    pub resource: Adopted,
}

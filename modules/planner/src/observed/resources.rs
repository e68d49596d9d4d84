//! The resources that every provider has.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::Ipv4Net;
use muster_inventory::spec::{Mark, Pick, VolumeKey};
use serde::{Deserialize, Serialize};

use super::dns_location::Location;
use super::ids::{FlavorId, ImageId, NetworkId, ServerId, VolumeId};
use super::login::Login;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Credential {
    pub powers: Powers,
    /// The user who made it, when that is somebody else; nobody but they can revoke it.
    pub maker: Option<String>,
    /// Control has said that the cloud no longer takes it.
    #[serde(default)]
    pub is_refused: bool,
}

/// What control may make and delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Powers {
    Servers,
    ServersAndVolumes,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Network {
    pub id: NetworkId,
    pub mark: Option<Mark>,
    pub cidr: Ipv4Net,
    pub up: bool,
    /// The deploy host's own address on it, when it has one.
    pub deploy_address: Option<IpAddr>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Server {
    pub id: ServerId,
    pub mark: Option<Mark>,
    /// Its name in the inventory.
    pub host: String,
    pub fqdn: String,
    pub state: ServerState,
    pub flavor: Flavor,
    pub address: IpAddr,
    pub disk: Disk,
    pub host_keys: HostKeys,
    pub placement: BTreeMap<String, String>,
    /// The entries that the inventory set.
    pub metadata: BTreeMap<String, String>,
    pub boots_from_volume: bool,
    /// The availability zone that it is in, whoever chose it. Only OpenStack says.
    #[serde(default)]
    pub zone: Option<String>,
    /// The same for the project's servers on one hypervisor. Only OpenStack says.
    #[serde(default)]
    pub hypervisor: Option<String>,
    #[serde(default)]
    pub scratch_volume: Option<VolumeId>,
    /// Only for a machine that Muster did not make.
    #[serde(skip)]
    pub login: Option<Login>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum ServerState {
    Running {
        for_seconds: u64,
    },
    Stopped,
    Error(String),
    /// It is whole, and takes no request: the cloud is working on it, or it is paused, shelved or the like.
    Unavailable(String),
}

impl ServerState {
    /// What is wrong with a server that Muster leaves alone, and the way on for these hosts.
    pub fn problem(&self, hosts: &[&str]) -> Option<String> {
        match self {
            Self::Running { .. } | Self::Stopped => None,
            Self::Unavailable(why) => {
                Some(format!("unavailable ({why}). Run again once it is back"))
            }
            Self::Error(fault) => Some(format!(
                "in error ({fault}). If the cloud cannot mend that, provision.yml -e cluster_replace={} makes a new \
                 server, which keeps the data volumes and loses the root disk",
                hosts.join(",")
            )),
        }
    }
}

/// What a server's root disk was made from; only a rebuild changes it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Disk {
    pub image: ImageId,
    pub admin_user: String,
    pub user_data_digest: String,
}

/// The public keys that a server may answer with.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct HostKeys {
    /// From the user data, until `site.yml` retires it.
    pub throwaway: Option<String>,
    pub lasting: Vec<String>,
}

impl HostKeys {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.throwaway.iter().chain(&self.lasting)
    }

    /// Before a key is installed, so that the server is known whichever side of that a run dies on.
    pub fn expecting(&self, key: &str) -> Self {
        let mut keys = self.clone();
        if !keys.lasting.iter().any(|known| known == key) {
            keys.lasting.push(key.to_owned());
        }
        keys
    }

    pub fn only(key: &str) -> Self {
        Self::default().expecting(key)
    }
}

impl Server {
    /// Whether it is a machine that Muster did not make.
    pub fn is_existing(&self) -> bool {
        self.login.is_some()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, ServerState::Running { .. })
    }

    pub fn is_in_error(&self) -> bool {
        matches!(
            self.state,
            ServerState::Error(_) | ServerState::Unavailable(_)
        )
    }

    /// A server that `site.yml` has not reached since its disk was made can have no users or jobs.
    pub fn is_in_service(&self) -> bool {
        self.is_running() && self.host_keys.throwaway.is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Volume {
    pub id: VolumeId,
    pub name: String,
    pub owner: Option<(Mark, VolumeKey)>,
    pub size_gb: u32,
    pub kind: Option<String>,
    pub attachment: Option<Attachment>,
    #[serde(default)]
    pub notes: VolumeNotes,
    /// Its availability zone. Only OpenStack says.
    #[serde(default)]
    pub zone: Option<String>,
}

impl Volume {
    pub fn is_on(&self, server: &ServerId) -> bool {
        self.attachment.iter().any(|it| it.server == *server)
    }
}

/// What Muster records with a volume that it owns, because no cloud can tell it. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct VolumeNotes {
    /// `None` for a volume that was adopted, or made before Muster recorded this.
    pub provenance: Option<Provenance>,
    /// On the cluster's own volumes, which outlast its servers.
    pub dns: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Provenance {
    /// Muster made it empty, and has not formatted it.
    Empty,
    Formatted,
}

impl VolumeNotes {
    pub fn of_new_volume() -> Self {
        Self {
            provenance: Some(Provenance::Empty),
            dns: None,
        }
    }

    pub fn is_empty_volume(&self) -> bool {
        self.provenance == Some(Provenance::Empty)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Attachment {
    pub server: ServerId,
    /// What the server's own record calls the volume; `None` when somebody attached it by hand.
    pub key: Option<VolumeKey>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Image {
    pub id: ImageId,
    pub name: String,
    /// Only its order matters.
    pub created: u64,
    /// False for one that the provider can build, and has not yet.
    pub ready: bool,
    pub needs: ImageNeeds,
    /// Set where the provider has done the look-up itself.
    #[serde(default)]
    pub answers: Option<Pick>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct ImageNeeds {
    pub disk_gb: u32,
    pub ram_mib: u64,
    /// The state that keeps it from being used.
    pub inactive: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Flavor {
    pub id: FlavorId,
    pub name: String,
    /// These two are 0 where the cloud does not say.
    pub vcpus: u32,
    pub ram_mib: u64,
    /// 0 where the root disk has no fixed size.
    #[serde(default)]
    pub disk_gb: u32,
    #[serde(default)]
    pub gpus: u32,
}

//! The cluster and its nodes as types.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use ipnet::{IpNet, Ipv4Net};
use muster_slurm::layout::Partition;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::inventory::{COMPUTE, CONTROL, LOGIN, NFS_SERVER};
use crate::vars::{
    ClusterVars, ExportVars, Filesystem, ImagePlan, Repair, Scheduler, SecurityGroup,
    ShareProtocol, State,
};

pub const STATE_LABEL: &str = "state";
pub const HOME_LABEL: &str = "home";
/// The cluster's volumes that every node mounts, each at `/LABEL`.
pub const SHARED_LABELS: [&str; 3] = [HOME_LABEL, "project", "scratch"];

// The keys of a placement.
pub const ZONE: &str = "node_availability_zone";
pub const SERVER_GROUP: &str = "node_server_group";
pub const CONFIG_DRIVE: &str = "node_config_drive";
pub const ROOT_SIZE: &str = "node_root_volume.size";
pub const ROOT_TYPE: &str = "node_root_volume.type";
pub const SCRATCH_SIZE: &str = "node_scratch_volume.size";
pub const SCRATCH_TYPE: &str = "node_scratch_volume.type";
/// The size and the type of each volume that is made and deleted with its server.
pub const SERVERS_VOLUMES: [[&str; 2]; 2] = [[ROOT_SIZE, ROOT_TYPE], [SCRATCH_SIZE, SCRATCH_TYPE]];
pub const SPOT_EVICTION: &str = "node_spot.eviction";
pub const SPOT_PRICE: &str = "node_spot.max_price";
pub const EFA: &str = "node_efa";
pub const PLACEMENT_GROUP: &str = "node_placement_group";
pub const GPU_TYPE: &str = "node_gpu_type";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Spec {
    pub mark: Mark,
    /// The settings that need no resolving; the fields below replace the rest.
    pub vars: ClusterVars,
    pub admin_keys: Vec<String>,
    pub cidr: Option<Ipv4Net>,
    pub security_groups: Vec<SecurityGroup>,
    pub control: String,
    /// It holds the shared volumes: the host in `nfs_server`, or else control.
    pub file_server: String,
    pub exports: Vec<Export>,
    #[serde(default)]
    pub shares: Vec<Share>,
    pub nodes: BTreeMap<String, Node>,
    pub partitions: Vec<Partition>,
    /// The existing machines that have left the cluster.
    #[serde(default)]
    pub released: BTreeSet<String>,
    /// Variables that are set, and mean nothing to this provider.
    pub ignored: BTreeSet<String>,
}

impl Spec {
    pub fn name(&self) -> &str {
        &self.mark.cluster_name
    }

    pub fn domain(&self) -> String {
        format!("{}.{}", self.name(), self.vars.cluster_tld)
    }

    pub fn has_own_network(&self) -> bool {
        let mut interfaces = self.in_cloud().flat_map(|node| &node.interfaces);
        interfaces.any(|interface| interface.network.is_none())
    }

    pub fn has_slurm(&self) -> bool {
        self.vars.cluster_scheduler == Scheduler::Slurm
    }

    /// The nodes whose servers Muster makes.
    pub fn in_cloud(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| !node.existing)
    }

    pub fn existing(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.existing)
    }

    pub fn pool(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.pool)
    }

    /// Whether other hosts mount its volumes.
    pub fn serves_files(&self, host: &str) -> bool {
        let mut volumes = self
            .nodes
            .get(host)
            .into_iter()
            .flat_map(|node| &node.volumes);
        volumes.any(|volume| volume.key.is_shared() || volume.export.is_some())
    }

    /// Whether the nodes that were drained for a change of this host return with it.
    pub fn serves_all_jobs(&self, host: &str) -> bool {
        host == self.control || self.serves_files(host)
    }

    /// How far control may go with the host. It can attach no volume, and a pool node is simply launched again.
    pub fn repair_of(&self, host: &str) -> Repair {
        match self.nodes.get(host).filter(|node| {
            node.roles.only_compute() && !node.pool && !node.existing && !self.serves_files(host)
        }) {
            Some(node) if node.volumes.is_empty() => self.vars.cluster_repair,
            Some(_) => self.vars.cluster_repair.min(Repair::Rebuild),
            None => Repair::None,
        }
    }

    /// Whether control always has work that needs the cloud.
    pub fn needs_agent(&self) -> bool {
        self.pool().next().is_some() || self.vars.cluster_repair != Repair::None
    }

    /// Whether control may make and delete the host's server.
    pub fn is_controls_to_make(&self, host: &str) -> bool {
        self.is_in_pool(host) || self.repair_of(host) == Repair::Replace
    }

    pub fn is_in_pool(&self, host: &str) -> bool {
        self.nodes.get(host).is_some_and(|node| node.pool)
    }

    pub fn is_absent(&self) -> bool {
        self.vars.cluster_state == State::Absent
    }
}

/// Whose a resource is. It is the cluster's only when all three agree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Mark {
    pub cluster_id: String,
    pub cluster_name: String,
    pub environment: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Node {
    pub name: String,
    pub fqdn: String,
    pub roles: Roles,
    /// Its server is control's to make and delete.
    pub pool: bool,
    /// Muster did not make the machine.
    #[serde(default)]
    pub existing: bool,
    pub image: Pick,
    pub flavor: Pick,
    /// For when the cloud has no room, in order.
    #[serde(default)]
    pub fallbacks: Vec<Pick>,
    /// The address that the inventory fixes on the access interface.
    pub address: Option<IpAddr>,
    /// The access interface comes first.
    pub interfaces: Vec<Interface>,
    pub public: Public,
    pub metadata: BTreeMap<String, String>,
    pub volumes: Vec<NodeVolume>,
    pub user_data: Map<String, Value>,
    /// What a cloud fixes when it creates a server, by variable name.
    pub placement: BTreeMap<String, String>,
    pub features: Vec<String>,
    #[serde(default)]
    pub slurm_params: BTreeMap<String, Value>,
    /// From the top down.
    #[serde(default)]
    pub switches: Vec<String>,
    pub gpus: Option<u32>,
    /// As Slurm names it.
    pub gpu_type: Option<String>,
    pub mig: BTreeMap<String, u32>,
    /// The parts of optional services that it runs.
    pub services: BTreeSet<String>,
    pub image_plan: Option<ImagePlan>,
    /// Its `tf_host_templates`.
    #[serde(default)]
    pub templates: Vec<String>,
}

impl Node {
    /// Its first choice, and then its fallbacks.
    pub fn flavors(&self) -> impl Iterator<Item = &Pick> {
        [&self.flavor].into_iter().chain(&self.fallbacks)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Roles {
    pub control: bool,
    pub login: bool,
    pub compute: bool,
    #[serde(default)]
    pub nfs_server: bool,
    /// The cluster has no scheduler.
    #[serde(default)]
    pub without_slurm: bool,
}

impl Roles {
    pub fn of(groups: &BTreeSet<String>, scheduler: Scheduler) -> Self {
        Self {
            without_slurm: scheduler == Scheduler::None,
            control: groups.contains(CONTROL),
            login: groups.contains(LOGIN),
            compute: groups.contains(COMPUTE),
            nfs_server: groups.contains(NFS_SERVER),
        }
    }

    /// These nodes prove themselves to each other, with or without Slurm.
    pub fn munge(self) -> bool {
        self.control || self.login || self.compute
    }

    pub fn slurm(self) -> bool {
        self.munge() && !self.without_slurm
    }

    /// A job fails on a node that does not know its user, and the NFS server looks up each user's groups.
    pub fn needs_users(self) -> bool {
        self.munge() || self.nfs_server
    }

    /// It serves the others, and users have no shell there.
    pub fn only_serves(self) -> bool {
        (self.control || self.nfs_server) && !self.login
    }

    pub fn only_compute(self) -> bool {
        self.compute && !self.login && !self.control
    }
}

/// How an image or flavor is chosen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Pick {
    Name(String),
    Id(String),
    Pattern(String),
    NameOrId(String),
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Name(text) | Self::Id(text) | Self::Pattern(text) | Self::NameOrId(text)) = self;
        f.write_str(text)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct NodeVolume {
    pub key: VolumeKey,
    pub source: VolumeSource,
    pub mount_point: String,
    pub filesystem: Option<Filesystem>,
    pub mount_options: Vec<String>,
    pub export: Option<ExportVars>,
}

/// A host's own volume that others mount.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Export {
    pub host: String,
    /// Where that host has it.
    pub folder: String,
    /// Where the clients have it.
    pub path: String,
    pub read_only: bool,
    pub clients: BTreeSet<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum VolumeSource {
    Own {
        size_gb: u32,
        kind: Option<String>,
        description: Option<String>,
    },
    /// Its name or id. On an existing machine that is its device, or for a plain folder its mount point.
    Existing(String),
}

/// A volume's identity within its cluster. The cluster's own have no host, so they follow control or the file server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct VolumeKey {
    pub host: Option<String>,
    pub label: String,
}

impl VolumeKey {
    pub fn name(&self, cluster: &str) -> String {
        match &self.host {
            Some(host) => format!("{cluster}-{host}-{}", self.label),
            None => format!("{cluster}-{}", self.label),
        }
    }

    pub fn is_shared(&self) -> bool {
        SHARED_LABELS
            .iter()
            .any(|label| self.owned_by_cluster(label))
    }

    pub fn owned_by_cluster(&self, label: &str) -> bool {
        self.host.is_none() && self.label == label
    }
}

/// One of the cloud's, which every node mounts.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Share {
    pub label: String,
    pub source: ShareSource,
    pub mount_point: String,
    pub mount_options: Vec<String>,
    pub read_only: bool,
    pub access_to: Vec<Admitted>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum ShareSource {
    Own(NewShare),
    Existing(String),
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct NewShare {
    pub size_gb: u32,
    pub protocol: ShareProtocol,
    pub kind: Option<String>,
    pub share_network: Option<String>,
}

/// An entry of `access_to`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Admitted {
    Addresses(IpNet),
    NodesOn(String),
}

/// No data volume's name has a dot, so `cluster_delete_volumes` cannot mistake one for a share.
pub const SHARE_SUFFIX: &str = ".share";

pub fn share_name(cluster: &str, label: &str) -> String {
    format!("{cluster}-{label}{SHARE_SUFFIX}")
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Interface {
    /// A name or id; `None` for the cluster's own.
    pub network: Option<String>,
    pub subnet: Option<String>,
    pub address: Option<IpAddr>,
    pub groups: Vec<String>,
    pub names_groups: bool,
    pub port_security: Option<bool>,
    pub vnic_type: Option<String>,
    pub profile: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Public {
    No,
    Allocated,
    Address(IpAddr),
    Id(String),
}

impl Public {
    pub fn variable(&self) -> &'static str {
        match self {
            Self::No | Self::Allocated => "node_public",
            Self::Address(_) => "node_floating_ip_address",
            Self::Id(_) => "node_floating_ip_id",
        }
    }

    /// What the inventory calls an address that is already allocated.
    pub fn given(&self) -> Option<String> {
        match self {
            Self::No | Self::Allocated => None,
            Self::Address(address) => Some(address.to_string()),
            Self::Id(id) => Some(id.clone()),
        }
    }
}

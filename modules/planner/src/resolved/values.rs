//! The values of each host, and those of the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use muster_inventory::spec::Roles;
use muster_inventory::vars::{Filesystem, HOMES, Provider};
use muster_slurm::layout;
use serde::{Deserialize, Serialize};

use super::{reach, shares};
use crate::dns;
use crate::observed::login::Login;
use crate::observed::{Provenance, VolumeId};

/// What a host gets in the inventory. A host without a server has only `muster_node`.
#[derive(Serialize)]
pub struct HostVars {
    #[serde(flatten)]
    pub connection: Option<Connection>,
    /// These two are for an existing machine, whose other settings are the inventory's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ansible_ssh_extra_args: Option<String>,
    #[serde(skip)]
    pub login: Option<Login>,
    pub muster_node: NodeValues,
}

#[derive(Serialize)]
pub struct Connection {
    pub ansible_host: IpAddr,
    pub ansible_user: String,
    pub ansible_ssh_args: String,
    pub ansible_control_path: String,
    pub ansible_ssh_host_key_checking: bool,
    pub ansible_ssh_pipelining: bool,
    pub ansible_python_interpreter: &'static str,
    pub instance_id: String,
    pub node_fqdn: String,
    /// The access address comes first.
    pub node_addresses: Vec<IpAddr>,
    pub node_public_address: Option<IpAddr>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct NodeValues {
    pub name: String,
    pub fqdn: String,
    #[serde(flatten)]
    pub roles: Roles,
    pub slurm: bool,
    pub pool: bool,
    /// Muster did not make the machine, and is a guest there.
    pub existing: bool,
    /// Control configures it, and this run does not.
    pub by_control: bool,
    /// Users may log in only while they have a job here.
    pub jobs_only: bool,
    /// It runs Slurm's commands, and none of its daemons.
    pub client_only: bool,
    pub ram_mib: Option<u64>,
    pub address: Option<IpAddr>,
    pub gpus: u32,
    /// The MIG instances of each GPU, in the order in which they are made.
    pub mig: Vec<String>,
    pub admin_user: String,
    pub admin_home: String,
    pub volumes: Vec<VolumeValues>,
    pub shares: Vec<shares::Share>,
    pub scratch_volume: Option<VolumeId>,
    /// The parts of optional services that it runs.
    pub services: BTreeSet<String>,
    /// Only on a commercial cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cloud: Option<CloudValues>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct CloudValues {
    pub provider: Provider,
    /// Where the metadata service is, if not at its usual address.
    pub metadata: Option<SocketAddr>,
    pub is_spot: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct VolumeValues {
    pub id: VolumeId,
    pub label: String,
    pub mount_point: String,
    pub filesystem: Option<Filesystem>,
    pub mount_options: Vec<String>,
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ClusterValues {
    pub name: String,
    #[serde(default)]
    pub id: String,
    pub domain: String,
    pub present: bool,
    pub control: String,
    pub control_address: Option<IpAddr>,
    pub state_dir: String,
    pub state_volume_id: Option<VolumeId>,
    /// In GB.
    pub state_volume_size: u32,
    /// A server has a volume that is yet to be formatted.
    pub has_empty_volumes: bool,
    pub end_jobs: bool,
    /// Control has a bundle, and launches or rebuilds nodes.
    pub control_acts: bool,
    /// This run is control's own, for nodes that it has launched or rebuilt.
    pub on_control: bool,
    pub pool_idle_time: u32,
    /// On control, the last is its agent's.
    pub admin_keys: Vec<String>,
    /// These two go to every node, so they are text, which costs Ansible the same at any length: a JSON list of
    /// `address` and `names`, and addresses with commas between them.
    pub etc_hosts: String,
    pub addresses: String,
    /// The host that holds the shared volumes, their labels, and the host that makes the homes.
    pub file_server: String,
    pub shared_volumes: Vec<String>,
    pub home_server: String,
    /// Where every node has the homes.
    #[serde(default = "usual_homes")]
    pub homes: String,
    /// The addresses that the file server serves them to.
    pub clients: Vec<IpAddr>,
    /// The folders that it exports over NFS.
    pub exports: Vec<String>,
    pub volume_exports: Vec<shares::VolumeExport>,
    /// All parts of optional services that any node runs.
    pub services: BTreeSet<String>,
    /// Where the cluster has DNS records, whatever the inventory now says.
    pub dns_location: Option<dns::Location>,
    pub portal: Option<Portal>,
    pub targets: Vec<Target>,
    /// For ClusterShell: `all`, `login`, `compute` and each partition, as host lists.
    pub host_lists: BTreeMap<String, String>,
    /// On the deploy host.
    pub environment_folder: String,
    pub host_keys: Vec<HostKeyRequest>,
    pub slurm_nodes: Vec<layout::Node>,
    pub partitions: Vec<layout::Partition>,
    pub reach: BTreeMap<String, reach::Reach>,
    /// The nodes in service that `--limit` leaves out.
    pub outside_limit: Vec<String>,
    #[serde(default)]
    pub released: BTreeSet<String>,
}

impl ClusterValues {
    /// Why no run can start.
    pub fn problem_of_control(&self) -> Option<String> {
        let (control, problem) = (&self.control, self.reach[&self.control].problem.as_ref()?);
        Some(format!(
            "Nothing can be configured without {control}: {problem}"
        ))
    }
}

fn usual_homes() -> String {
    HOMES.into()
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Portal {
    pub host: String,
    /// Where users reach it.
    pub address: IpAddr,
    /// Unless `portal_names` is set.
    pub names: Vec<String>,
    /// `site.yml` fills it in.
    pub url: Option<String>,
}

/// A node, as monitoring knows it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Target {
    pub host: String,
    pub address: IpAddr,
    pub pool: bool,
    /// It runs slurmd.
    pub compute: bool,
    #[serde(default)]
    pub existing: bool,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct HostKeyRequest {
    pub host: String,
    pub login: bool,
    pub principals: Vec<String>,
}

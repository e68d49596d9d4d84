//! What the `slurm_conf` module takes.

pub mod cgroups;
pub mod defaults;
pub mod gres;
pub mod overrides;
pub mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::path::PathBuf;

use muster_protocol::faults::Faults;
use muster_slurm::layout::{Node, Partition};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Request;
use crate::node_facts::Hardware;
pub use settings::check as check_settings;

pub const JOB_SUBMIT: &str = "job_submit.lua";
pub const TOPOLOGY: &str = "topology.conf";

/// Work out Slurm's configuration, and put it into force.
///
/// It runs on control. It fails when Slurm refuses a setting, or when a job would be lost. With `unit` it
/// installs the files and runs slurmctld; new settings must then work on a node too, or the old files are
/// put back. Without `unit` it only returns their text.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Slurm's `ClusterName`.
    pub cluster_name: String,
    /// Where the nodes reach control.
    pub control_address: IpAddr,
    /// Slurm's `StateSaveLocation`.
    pub state_dir: String,
    /// The file that `measurements` was last stored in. `slurm.json` beside it keeps the default partition.
    pub measurements_file: PathBuf,
    /// All compute nodes.
    pub nodes: Vec<Node>,
    /// The partitions.
    pub partitions: Vec<Partition>,
    /// How many seconds a pool node is idle before Slurm lets it go. Default: for ever.
    pub pool_idle_time: Option<u32>,
    /// The file that `slurm_accounts` leaves while jobs are held to accounts and their limits.
    pub accounts_file: Option<PathBuf>,
    /// Give each job its own `/tmp` and `/dev/shm`. This changes only while no job runs.
    #[serde(default)]
    pub private_tmp: bool,
    /// The program that mails users. Default: Slurm's own choice.
    pub mail_program: Option<String>,
    /// What `node_facts` found, by host. Another node keeps its last measurement, or is judged by its flavor.
    #[serde(default)]
    pub hardware: BTreeMap<String, Hardware>,
    /// The MiB of each node that jobs cannot have. Default: 5%, and at least 256.
    pub reserved_memory: Option<u64>,
    /// The same by host, for the nodes that differ.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reserved_memory_by_host: BTreeMap<String, u64>,
    /// The code of `job_submit.lua`. Without it, a file of the site's own stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_submit: Option<String>,
    /// Settings of `slurm.conf` that replace or join Muster's; null takes one away.
    #[serde(default)]
    pub config: Map<String, Value>,
    /// The same for `cgroup.conf`.
    #[serde(default)]
    pub cgroup_config: Map<String, Value>,
    /// The text of `plugstack.conf`.
    #[serde(default)]
    pub plugstack: String,
    /// The text of a drop-in file for slurmctld's unit.
    pub unit: Option<String>,
    /// The `missing` of `slurm_programs`, by host. With `unit`, a setting that names a new program stays as
    /// it was until every compute node outside the pool is listed here, and no host misses it.
    pub missing_programs: Option<BTreeMap<String, BTreeSet<String>>>,
    /// Go on although jobs may end.
    #[serde(default)]
    pub end_jobs: bool,
}

impl Request for Args {
    const MODULE: &str = "slurm_conf";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Files {
    /// The text of `slurm.conf`.
    pub slurm_conf: String,
    /// The text of `cgroup.conf`.
    pub cgroup_conf: String,
    /// The text of `job_container.conf`.
    pub job_container_conf: String,
    /// The text of `gres.conf`.
    pub gres_conf: String,
    /// The text of `mpi.conf`.
    pub mpi_conf: String,
    /// The text to store in `measurements_file`.
    pub measurements: String,
    /// The text of `plugstack.conf`.
    pub plugstack_conf: String,
    /// The text of `job_submit.lua`, if there is to be one.
    pub job_submit_lua: Option<String>,
    /// The text of `topology.conf`, if there is to be one.
    pub topology_conf: Option<String>,
    /// The settings that stay as they were, until the nodes are seen to have their programs.
    pub held_back: Vec<String>,
    /// Whether `slurm_programs` has anything to look for.
    pub names_programs: bool,
}

impl Files {
    /// By their names in Slurm's folder.
    pub fn in_folder(&self) -> Vec<(&'static str, &str)> {
        let always = [
            ("plugstack.conf", &*self.plugstack_conf),
            ("cgroup.conf", &self.cgroup_conf),
            ("job_container.conf", &self.job_container_conf),
            ("gres.conf", &self.gres_conf),
            ("mpi.conf", &self.mpi_conf),
            ("slurm.conf", &self.slurm_conf),
        ];
        let job_submit = self.job_submit_lua.as_deref().map(|it| (JOB_SUBMIT, it));
        let topology = self.topology_conf.as_deref().map(|it| (TOPOLOGY, it));
        job_submit
            .into_iter()
            .chain(topology)
            .chain(always)
            .collect()
    }
}

/// Finds the values of `slurm_config` that no cluster can honour. The module also compares those that name the cluster.
pub fn check_overrides(config: &Map<String, Value>, faults: &mut Faults) {
    overrides::check(&defaults::of_every_cluster(), config, faults);
}

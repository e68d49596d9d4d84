//! The variables that shape Slurm's own files.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::scripts::Paths;

/// The controller, configless slurmd and the login client.
///
/// Nodes and partitions come from the inventory's groups and `cluster_partitions`.
///
/// These variables are read from control's, also when `--limit` leaves control out.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Settings of `slurm.conf` that replace or join Muster's. A list is joined by commas; null takes a setting away.
    pub slurm_config: Map<String, Value>,
    /// The same for `cgroup.conf`.
    pub slurm_cgroup_config: Map<String, Value>,
    /// The text of `plugstack.conf`, for SPANK plugins.
    pub slurm_plugstack: String,
    /// The site's prologs, epilogs and `job_submit.lua`.
    pub slurm_scripts: Paths,
    #[serde(flatten)]
    pub memory: ReservedMemory,
    /// Give each job its own `/tmp` and `/dev/shm`, which go with it.
    pub slurm_private_tmp: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            slurm_config: Map::new(),
            slurm_cgroup_config: Map::new(),
            slurm_plugstack: String::new(),
            slurm_scripts: Paths::default(),
            memory: ReservedMemory::default(),
            slurm_private_tmp: true,
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct ReservedMemory {
    /// The memory of a compute node that jobs cannot have. It may differ by host. By default 5%, and at least 256.
    #[schemars(extend("x-unit" = "MiB"))]
    pub slurm_reserved_memory: Option<u64>,
}

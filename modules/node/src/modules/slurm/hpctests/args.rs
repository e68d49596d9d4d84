//! What the module takes.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

/// Measure the network between the idle nodes of each partition, HPL on each and the shared file systems, and write a report.
///
/// It runs on control. Busy nodes are left out, so it never waits for people's jobs. It fails when that leaves no node.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The cluster's name, for the report's title.
    pub cluster_name: String,
    /// The account that submits the jobs. It needs no shared home.
    pub user: String,
    /// The hosts to test. Default: all.
    pub hosts: Option<BTreeSet<String>>,
    /// Also test the pool nodes that are off, which launches them.
    #[serde(default)]
    pub wake: bool,
    /// Shell commands that come before each job's, such as `module load openmpi`.
    #[serde(default)]
    pub prelude: String,
    /// The program that runs HPL: `hpcc`, or a build of `xhpl`.
    pub hpl_program: String,
    /// The mount points of the shared file systems, which fio measures from one node.
    #[serde(default)]
    pub file_systems: Vec<String>,
    /// The order of HPL's matrix. Default: one that takes seconds, and compares nodes without showing their peak.
    #[schemars(range(min = 100))]
    pub hpl_size: Option<u32>,
}

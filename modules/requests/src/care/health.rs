//! What a node's health check looks at.

use std::collections::BTreeSet;

use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::is_plain;

pub const SETTINGS: &str = "/etc/muster/health.json";
/// Munge bears five minutes, but `make` and NFS are confused much sooner.
pub const MOST_SKEW_SECONDS: i64 = 10;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Settings {
    /// Its name in Slurm.
    pub node: String,
    /// The mount points of the disks that only this node uses. A full share must not drain every node.
    pub own_disks: Vec<String>,
    pub memory_mib: Option<u64>,
    pub gpus: u32,
    /// One of its RDMA links must be up.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_link: bool,
    pub checks: Vec<Check>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Check {
    /// It starts the reason of the drain.
    pub name: String,
    /// A shell command, run as root. When it fails, the first line that it prints goes into the reason, which all users can read.
    pub command: String,
    /// When it takes longer, it has failed. Slurm gives the whole check a minute.
    #[serde(default = "default_timeout")]
    #[schemars(range(min = 1, max = 40), extend("x-unit" = "seconds"))]
    pub timeout: u32,
}

fn default_timeout() -> u32 {
    10
}

pub fn check(checks: &[Check], faults: &mut Faults) {
    let mut names = BTreeSet::new();
    for (index, check) in checks.iter().enumerate() {
        let (at, name) = (format!("health_checks[{index}].name"), check.name.trim());
        if !is_plain(name, "-_. ") {
            faults.add(at, "use only letters, digits, spaces and - _ .");
        } else if !names.insert(name) {
            faults.add(at, "another check has this name; give each its own");
        }
    }
}

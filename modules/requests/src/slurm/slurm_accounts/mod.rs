//! What the `slurm_accounts` module takes.

mod policy;

use std::collections::BTreeSet;
use std::path::PathBuf;

use muster_slurm::layout::Node;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
pub use policy::*;

/// Keep Slurm's accounts, their members and their QoS as they are listed.
///
/// It runs on control. Each user and project gets an account, and guests are held to their limits. A user who is locked or
/// removed leaves the accounts. What an admin made by hand is left alone.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Slurm's `ClusterName`.
    pub cluster_name: String,
    /// This file exists while jobs are to be held to accounts. `policy.json` beside it remembers what the module has made.
    pub accounts_file: PathBuf,
    /// The site's own accounts.
    #[serde(default)]
    pub accounts: Vec<Account>,
    /// The site's own QoS.
    #[serde(default)]
    pub qos: Vec<Qos>,
    /// The QoS that partitions name. slurmctld would not start without them, so they are never deleted.
    #[serde(default)]
    pub partitions_qos: BTreeSet<String>,
    /// Local groups.
    #[serde(default)]
    pub projects: BTreeSet<String>,
    /// Whether the group `guests` has members.
    #[serde(default)]
    pub has_guests: bool,
    /// Whether users also come from a directory. One whom control cannot look up may then still exist, and
    /// stays in the accounts.
    #[serde(default)]
    pub has_directory: bool,
    /// What one guest may use at once.
    #[serde(default)]
    pub guest_limits: Limits,
    /// All compute nodes, for the default limits.
    #[serde(default)]
    pub nodes: Vec<Node>,
}

impl Request for Args {
    const MODULE: &str = "slurm_accounts";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Limits {
    /// Default: a quarter of the cluster's, and at least 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub cpus: Option<u64>,
    /// In MiB. Default: the share of memory that goes with those CPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "MiB"))]
    pub memory: Option<u64>,
    /// Running and queued. Default: 20.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub jobs: Option<u64>,
    /// The longest job. Default: 12.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "hours"))]
    pub hours: Option<u64>,
}

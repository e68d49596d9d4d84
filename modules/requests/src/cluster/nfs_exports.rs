//! What the `nfs_exports` module takes.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

pub const FILE: &str = "/etc/exports.d/muster.exports";

/// Export volumes to the cluster's nodes, with root squashed.
///
/// On control, it refuses to stop exporting a folder while any job runs. With nothing to export, it installs no server.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The mount points of the volumes that all `clients` get.
    pub folders: Vec<String>,
    /// The nodes' addresses.
    #[serde(default)]
    pub clients: Vec<IpAddr>,
    /// Those of them whose root is not squashed in `folders`.
    #[serde(default)]
    pub trusted: Vec<IpAddr>,
    /// The volumes that only some nodes get.
    #[serde(default)]
    pub exports: Vec<Export>,
    /// How many requests the server works on at once. Default: 32.
    #[schemars(range(min = 1))]
    pub threads: Option<u32>,
    /// The server's packages.
    #[serde(default)]
    pub packages: Vec<String>,
    /// Stop exporting a folder although jobs run.
    #[serde(default)]
    pub end_jobs: bool,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Export {
    /// The volume's mount point.
    pub folder: String,
    /// The addresses that may mount it.
    pub clients: Vec<IpAddr>,
    /// They cannot write to it.
    #[serde(default)]
    pub read_only: bool,
}

impl Args {
    pub fn serves(&self) -> bool {
        !self.folders.is_empty() || !self.exports.is_empty()
    }
}

impl Request for Args {
    const MODULE: &str = "nfs_exports";
}

//! What the `nfs_exports` module takes.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Export the cluster's shared volumes to its nodes, with root squashed.
///
/// It runs on control. It refuses to stop exporting a folder while any job runs.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The volumes' mount points.
    pub folders: Vec<String>,
    /// The nodes' addresses.
    #[serde(default)]
    pub clients: Vec<IpAddr>,
    /// The server's packages.
    #[serde(default)]
    pub packages: Vec<String>,
    /// Stop exporting a folder although jobs run.
    #[serde(default)]
    pub end_jobs: bool,
}

impl Request for Args {
    const MODULE: &str = "nfs_exports";
}

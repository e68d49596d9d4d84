//! What the `node_volumes` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Format, mount and grow a node's data volumes.
///
/// A volume is found by its id, never by device order. It is formatted only when it has no signature
/// and its `provenance` allows it; any other volume is mounted as it is, or refused. A volume that is no
/// longer listed is unmounted, and its data stays.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// All of the node's data volumes.
    pub volumes: Vec<Volume>,
    /// End this node's jobs if a mount is to go or change. Otherwise that is refused while they run, and on control while any job does.
    #[serde(default)]
    pub end_jobs: bool,
}

impl Request for Args {
    const MODULE: &str = "node_volumes";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Volume {
    /// The cloud's id, of which `/dev/disk/by-id` shows at least 20 characters; or a device's path; or, for a plain
    /// folder, the mount point, which is then bound on itself.
    pub id: String,
    /// The label of a new file system.
    pub label: String,
    /// Where it is mounted.
    pub mount_point: String,
    /// What a blank volume is formatted with. Default: `xfs`.
    pub filesystem: Option<Filesystem>,
    /// Options for `mount`.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub mount_options: Vec<String>,
    /// `empty`: it was made empty and has never been formatted, so it is blank even if it reads as noise, as an
    /// encrypted volume does. `formatted`: it is never formatted again. Default: it is blank if it reads as zeros.
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Filesystem {
    Xfs,
    Ext4,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    Empty,
    Formatted,
}

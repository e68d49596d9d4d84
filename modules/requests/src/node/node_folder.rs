//! What the `node_folder` module takes.

use std::path::PathBuf;

use muster_protocol::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Carry a small folder from one node to another, so that the state volume can keep a copy.
///
/// The archive may hold secrets, so give the task `no_log`.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The folder.
    pub path: PathBuf,
    /// What another call returned, to put in the folder's place.
    pub archive: Option<Secret>,
    /// Put it there although the folder exists. That is not reported as a change.
    #[serde(default)]
    pub replace: bool,
}

impl Request for Args {
    const MODULE: &str = "node_folder";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Packed {
    /// Without `archive`, the folder's contents, or null when there is no such folder.
    pub archive: Option<Secret>,
}

//! What the `node_release` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Take Muster off an existing machine.
///
/// Slurm and Muster's services stop, the shares are unmounted, the users that it has made are locked, and its secrets are
/// deleted. What `node_takeover` has kept is put back. All data stays, and so do the packages.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// As `node_takeover` was given it.
    pub cluster: String,
    /// Its cluster's control. Two clusters may have the same name.
    pub control: String,
    /// End the machine's jobs. Otherwise it is refused while they run.
    #[serde(default)]
    pub end_jobs: bool,
}

impl Request for Args {
    const MODULE: &str = "node_release";
}

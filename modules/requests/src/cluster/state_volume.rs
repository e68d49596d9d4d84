//! What the `state_volume` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Keep room for Slurm on the state volume, and fail when there is too little.
///
/// It runs on control. A service there holds a twentieth of the volume in reserve, and at most 2 GiB. When less than
/// that is free, it stops Prometheus and rsyslog, and gives the reserve to Slurm until there is room again.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Where the volume is mounted.
    pub path: String,
    /// Change nothing, and fail only if Slurm could not write. A volume that is nearly full is then a warning.
    #[serde(default)]
    pub only_check: bool,
}

impl Request for Args {
    const MODULE: &str = "state_volume";
}

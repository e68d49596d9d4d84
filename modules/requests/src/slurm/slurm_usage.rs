//! What the `slurm_usage` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Sum up the jobs of a period, by account, user and partition.
///
/// It runs on control, and changes nothing.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The period's start, in seconds since 1970.
    pub start: i64,
    /// Its end.
    pub end: i64,
}

impl Request for Args {
    const MODULE: &str = "slurm_usage";
}

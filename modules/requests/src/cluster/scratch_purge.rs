//! What the `scratch_purge` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// It tells users the rule, when they log in and in `muster limits`.
pub const NOTICE: &str = "/etc/motd.d/muster-scratch";

/// Each night, delete the files in `/scratch` that nobody has used for a time.
///
/// Switching it on, or shortening the time, is a harmful change, and the plan shows what would go.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Since a file was last read, written, moved or unpacked.
    #[schemars(range(min = 1), extend("x-unit" = "days"))]
    pub days: u32,
}

impl Request for Args {
    const MODULE: &str = "scratch_purge";
}

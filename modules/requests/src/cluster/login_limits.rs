//! What the `login_limits` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Hold each user who logs in to a share of the node.
///
/// The limits cover all of a user's sessions together, and none of their jobs. Root and the admin have none.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The admin account.
    pub admin_user: String,
    /// Without a limit, there is none.
    pub limits: Limits,
}

impl Request for Args {
    const MODULE: &str = "login_limits";
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "LoginLimits")]
pub struct Limits {
    /// Above it, the user's largest process is ended. 0 is no limit.
    #[schemars(extend("x-unit" = "MiB"))]
    pub memory: Option<u64>,
    /// How many CPUs the user's processes can keep busy. 0 is no limit.
    pub cpus: Option<u32>,
    /// Processes and threads. 0 is no limit.
    pub tasks: Option<u32>,
}

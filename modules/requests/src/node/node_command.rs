//! What the `node_command` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

pub const COMMAND: &str = "/usr/local/bin/muster";

/// Install the command `muster`.
///
/// It shows a user their accounts, limits, budgets and quotas. On control it also tends the budgets and the accounts.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {}

impl Request for Args {
    const MODULE: &str = "node_command";
}

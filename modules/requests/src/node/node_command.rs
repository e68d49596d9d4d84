//! What the `node_command` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

pub const COMMAND: &str = "/usr/local/bin/muster";

/// Install the command `muster`.
///
/// It shows a user their accounts, limits, budgets and quotas. It is also the node's check of its health and of drift, and
/// on control it tends the budgets, the accounts and the backups.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {}

impl Request for Args {
    const MODULE: &str = "node_command";
}

//! What the `node_converge` module takes.

use muster_protocol::change::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Request;
pub use muster_protocol::failure::{Failure, FailureKind};

/// Run a list of the nodes' modules in one call, and report on each.
///
/// Each entry runs as a task of its module would. A real run stops at the first failure, and check mode goes on.
/// Each entry's secrets are masked in its messages and diffs, but not in its `output`.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// What to run, in order.
    #[serde(default)]
    pub entries: Vec<Entry>,
    /// The number of this configuration. A real run refuses when the node has had a higher one, and otherwise stores it.
    pub generation: Option<u64>,
    /// The harmful changes that may be made. An entry that would make another fails before it writes anything. Default: all.
    pub permitted: Option<Vec<Change>>,
    /// Another call follows in the same session, so a reload of systemd that no start depends on is left to that one.
    #[serde(default)]
    pub more_follows: bool,
}

impl Request for Args {
    const MODULE: &str = "node_converge";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Entry {
    /// The service that it is reported under.
    pub service: String,
    /// The module's name, such as `etc_hosts`.
    pub module: String,
    /// The module's arguments.
    #[serde(default)]
    pub args: Map<String, Value>,
    /// Return what the module returns, which may hold secrets.
    #[serde(default)]
    pub wants_output: bool,
}

impl Entry {
    pub fn new<R: Request>(service: impl Into<String>, request: &R) -> Self {
        let Ok(Value::Object(args)) = serde_json::to_value(request) else {
            unreachable!("a request is a struct, and its paths come from text");
        };
        Self {
            service: service.into(),
            module: R::MODULE.into(),
            args,
            wants_output: false,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Report {
    /// One for each entry that ran, with its `service`, `module`, `changes`, `diffs`, `warnings`, `is_partial`, `failure` and `output`.
    #[serde(default)]
    pub entries: Vec<Outcome>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Outcome {
    /// As the entry has it.
    pub service: String,
    /// As the entry has it.
    pub module: String,
    /// What was changed or, in check mode, would be.
    pub changes: Vec<Change>,
    /// Only with `--diff`.
    pub diffs: Vec<Diff>,
    /// The module's warnings.
    pub warnings: Vec<String>,
    /// Check mode could not see all that would change, because something that comes first is missing.
    pub is_partial: bool,
    /// Why it stopped.
    pub failure: Option<Failure>,
    /// What the module returned, with `wants_output`. Otherwise it is null.
    pub output: Value,
}

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, JsonSchema,
)]
pub struct Diff {
    /// What differs, such as a file's path.
    pub header: String,
    /// Unified hunks, with one line of context and no line numbers.
    pub text: String,
}

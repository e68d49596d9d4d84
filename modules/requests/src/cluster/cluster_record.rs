//! What the `cluster_record` module takes.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// A run that changes things holds an exclusive `flock` on it, on control. Its text says whose run that is.
pub const LEASE: &str = "/run/muster-lease";

/// The record's file, inside the state volume.
pub const APPLIED: &str = "muster/applied.json";

/// Read the record of the runs that changed the cluster, and add to it.
///
/// It runs on control, and keeps the newest 200 runs in `muster/applied.json` on the state volume. Nothing is read or
/// written unless that volume is mounted. Adding a run is not reported as a change.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Where the state volume is mounted.
    pub state_dir: PathBuf,
    /// A run to add.
    pub add: Option<Run>,
}

impl Request for Args {
    const MODULE: &str = "cluster_record";
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Run {
    /// The generation that it gave the nodes.
    pub generation: u64,
    /// When it ran, in seconds since 1970.
    pub at: u64,
    /// Who ran it.
    pub by: String,
    /// The git commit of their checkout.
    pub commit: Option<String>,
    /// Whether the checkout differed from that commit.
    #[serde(default)]
    pub has_edits: bool,
    /// The hooks that it ran.
    #[serde(default)]
    pub hooks: Vec<String>,
    /// Whether it ended well.
    #[serde(default)]
    pub succeeded: bool,
    /// What it changed.
    #[serde(default)]
    pub summary: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Record {
    /// The newest run, with the keys of `add`; null when there is none.
    pub last: Option<Run>,
    /// The time on control, in seconds since 1970.
    pub now: u64,
    /// What the holder of the lease has written in it; null when nobody holds it.
    pub lease: Option<String>,
}

/// What [`APPLIED`] holds, beside its format.
#[derive(Default, Deserialize, Serialize)]
pub struct Applied {
    /// The newest comes first.
    pub runs: Vec<Run>,
}

impl Applied {
    /// `lease` is the text of [`LEASE`]. Provisioning has no generation, and is never recorded.
    pub fn lacks_run_of(&self, lease: &str) -> bool {
        let terms: serde_json::Value = serde_json::from_str(lease).unwrap_or_default();
        let recorded = self.runs.first().map_or(0, |run| run.generation);
        terms["generation"].as_u64().is_some_and(|it| it > recorded)
    }
}

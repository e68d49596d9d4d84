//! What the `node_retire` module takes.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::node_service::Belongings;

/// Stop the optional services that a node no longer has, and remove their configuration.
///
/// Their packages and their data stay.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The services that stay.
    #[serde(default)]
    pub keep: BTreeSet<String>,
    /// What the services that stay have. It is not taken away with one that had it before.
    #[serde(default, skip_serializing_if = "Belongings::is_empty")]
    pub spared: Belongings,
    /// End this node's jobs if the automounter is to stop. Otherwise that is refused while they run.
    #[serde(default)]
    pub end_jobs: bool,
}

impl Request for Args {
    const MODULE: &str = "node_retire";
}

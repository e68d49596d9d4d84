//! What the `cluster_nodes` module takes.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::path::PathBuf;

use muster_protocol::change::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Request;

/// Note on control how a run has left the nodes, and keep the manifests of those that were away.
///
/// `site.yml` calls it. A compute node that has missed the run is drained until it has caught up.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Args {
    /// Where the state volume is mounted.
    pub state_dir: PathBuf,
    /// All of the cluster's hosts. What control has of any other is deleted.
    pub hosts: BTreeSet<String>,
    /// By host, the facts of the nodes that the run has configured, and the digest of their manifests.
    #[schemars(with = "Map<String, Value>")]
    pub reached: BTreeMap<String, Known>,
    /// Those of them that have had their whole manifest.
    pub settled: BTreeSet<String>,
    /// The hosts whose last facts are wanted.
    pub away: BTreeSet<String>,
    /// By host, what is to be applied when it returns.
    #[schemars(with = "Map<String, Value>")]
    pub missed: BTreeMap<String, Missed>,
}

impl Request for Args {
    const MODULE: &str = "cluster_nodes";
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Known {
    pub facts: Value,
    pub digest: String,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Missed {
    /// It holds the node's secrets, so it is given only to this address.
    pub address: IpAddr,
    pub generation: u64,
    /// As `node_manifest` takes it.
    pub manifest: String,
    /// The harmful changes that were confirmed for other nodes.
    pub permitted: BTreeSet<Change>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Found {
    /// The last facts of each host of `away` that has been configured.
    pub facts: BTreeMap<String, Value>,
    /// The hosts for which control now keeps a manifest.
    pub behind: BTreeSet<String>,
}

//! The inventory as the action plugin gathers it: templates are rendered, nothing is judged yet.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value};

pub const CONTROL: &str = "control";
pub const LOGIN: &str = "login";
pub const COMPUTE: &str = "compute";
pub const ADDITIONAL: &str = "additional";

/// Above this, the action plugin only counts the hosts.
pub const MOST_HOSTS: usize = 20_000;

/// A host is the cluster's when it is in one of these groups.
pub const CLUSTER_GROUPS: [&str; 4] = [CONTROL, LOGIN, COMPUTE, ADDITIONAL];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Inventory {
    /// The name of the environment's folder.
    pub environment: String,
    /// The sources that Ansible could not parse, and went on without.
    pub unparsed: Vec<String>,
    pub hosts: BTreeMap<String, Host>,
    /// How many it has, when they are too many to be read.
    pub too_many: Option<usize>,
    /// The child groups of each of the cluster's groups, as they are written.
    pub children: BTreeMap<String, Vec<String>>,
    /// Every variable name in use, with a host that has it.
    pub variable_names: BTreeMap<String, String>,
    /// The hosts that `--limit` leaves.
    pub limit: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Host {
    /// Its groups and all their ancestors.
    pub groups: BTreeSet<String>,
    /// Only Muster's own variables.
    pub vars: Map<String, Value>,
    /// The variables whose templates failed, with Ansible's message.
    pub unreadable: BTreeMap<String, String>,
}

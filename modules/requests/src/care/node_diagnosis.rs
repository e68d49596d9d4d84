//! What the `node_diagnosis` module takes and returns.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Find what is wrong on one node, and change nothing.
///
/// `adhoc/doctor.yml` calls it on every node. On control it also asks Slurm.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Args {
    /// The node's name in the inventory.
    pub host: String,
    /// Whether it runs any part of Slurm.
    pub has_slurm: bool,
    /// On control, where the state volume is mounted.
    pub state_dir: Option<String>,
    /// On control, the pool's hosts. They are not asked, so what they have reported stands for them.
    pub pool: BTreeSet<String>,
    /// On the portal's node, the names whose certificates are looked at.
    pub portal_names: Vec<String>,
    /// Also return the texts for a bug report.
    pub wants_texts: bool,
}

impl Request for Args {
    const MODULE: &str = "node_diagnosis";
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Diagnosis {
    /// Each with its `host`, `weight`, `cause` and `mend`.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub findings: Vec<Finding>,
    /// The node's clock as it answered, in seconds since 1970.
    pub now: i64,
    /// By file name. They hold no secret.
    pub texts: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    Fault,
    /// It is a fault, and is shown only when no fault of its node or of control explains it.
    Symptom,
    /// It is worth knowing, and nothing is broken.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Finding {
    pub host: String,
    pub weight: Weight,
    pub cause: String,
    /// The command that mends it. [`HOSTS`] stands for the hosts that have it.
    pub mend: String,
}

pub const HOSTS: &str = "{hosts}";
pub const RUN_SITE: &str = "site.yml --limit {hosts}";

impl Finding {
    pub fn new(host: &str, weight: Weight, cause: impl ToString, mend: impl ToString) -> Self {
        Self {
            host: host.to_owned(),
            weight,
            cause: cause.to_string(),
            mend: mend.to_string(),
        }
    }
}

//! What the `slurm_programs` module takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Request;

/// Look for the programs and SPANK plugins that Slurm's settings name.
///
/// It fails when this node lacks one that jobs cannot run without, such as a `Prolog`. If that setting is
/// in force, it drains the node until the next `site.yml`.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The node's name in Slurm.
    pub name: String,
    /// The site's settings of `slurm.conf`.
    #[serde(default)]
    pub config: Map<String, Value>,
    /// The text of `plugstack.conf`.
    #[serde(default)]
    pub plugstack: String,
    /// Whether this node runs slurmctld.
    #[serde(default)]
    pub control: bool,
    /// Whether users run `srun` here.
    #[serde(default)]
    pub login: bool,
    /// Whether this node runs slurmd.
    #[serde(default)]
    pub compute: bool,
    /// Whether the site has hooks. In check mode they have installed nothing, so what is missing is only a warning.
    #[serde(default)]
    pub has_hooks: bool,
}

impl Request for Args {
    const MODULE: &str = "slurm_programs";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Outcome {
    /// The settings whose programs cannot run here.
    pub missing: Vec<String>,
}

//! What the `slurm_nodes` module takes.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Return configured nodes to service, and wait until Slurm can use them.
///
/// It runs on control. It ends the drains that `cluster_provision` and `rebuild` began, and those that Slurm
/// set on a machine that has gone. Any other stays, with a warning.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The hosts that have just been configured. Those that are no compute nodes are ignored.
    pub hosts: BTreeSet<String>,
    /// The pool's hosts, which return too, and are not waited for.
    #[serde(default)]
    pub pool: BTreeSet<String>,
    /// The hosts that have a new system.
    #[serde(default)]
    pub new: BTreeSet<String>,
    /// Whether control rebuilds nodes. If not, those that wait for it return.
    #[serde(default)]
    pub control_acts: bool,
    /// Whether control is among them, so that the nodes that were drained for its sake return too.
    #[serde(default)]
    pub with_control: bool,
    /// How many seconds the nodes have to register.
    #[serde(default = "default_timeout")]
    pub timeout: u32,
}

impl Default for Args {
    fn default() -> Self {
        Self {
            hosts: BTreeSet::new(),
            pool: BTreeSet::new(),
            new: BTreeSet::new(),
            control_acts: false,
            with_control: false,
            timeout: default_timeout(),
        }
    }
}

impl Request for Args {
    const MODULE: &str = "slurm_nodes";
}

fn default_timeout() -> u32 {
    120
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Outcome {
    /// The hosts that Slurm cannot use, each with its state.
    pub not_ready: BTreeMap<String, String>,
}

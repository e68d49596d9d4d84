use anyhow::Result;
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::converge::outcome_of;
use crate::site::handover::Handover;

pub struct ClusterOutcome;

/// Tell a host what `cluster_converge` has found and done there before it paused.
///
/// It returns the host's facts, and fails when the host has failed, so that later plays leave it out.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The host. Without it the cluster's secrets are returned, so give the task `no_log`.
    host: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    #[serde(flatten)]
    values: Map<String, Value>,
}

impl Module for ClusterOutcome {
    const NAME: &str = "cluster_outcome";
    const EXAMPLES: &str = r#"
- name: Give each node its facts
  muster.hpc.cluster_outcome:
    host: "{{ inventory_hostname }}"
  register: muster_facts
"#;
    type Args = Args;
    type Output = Found;

    fn run(args: Args, task: &mut Task) -> Result<Found> {
        let handover = Handover::in_folder(&crate::dialogue::run_folder()?);
        let values = match &args.host {
            Some(host) => outcome_of(&handover, host, task)?,
            None => handover.take("secrets").unwrap_or_default(),
        };
        Ok(Found { values })
    }
}

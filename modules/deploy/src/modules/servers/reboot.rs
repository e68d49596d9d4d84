use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use anyhow::Result;
use muster_converge::cluster::block_on;
use muster_planner::plan::Scope;
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use super::rebuild::default_batch_size;
use crate::connect;
use crate::modules::output::Applied;
use crate::provision::plan_and_apply;

pub struct ClusterReboot;

/// Reboot nodes once their jobs have ended.
///
/// It shows a plan and asks, as `cluster_provision` does. It drains the nodes, waits for their jobs, and returns
/// when each has booted. `site.yml` then returns them to service.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The hosts to reboot.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    hosts: BTreeSet<String>,
    /// How many reboot at once. Control and the login node that is the way in go last and alone.
    #[serde(default = "default_batch_size")]
    batch_size: NonZeroUsize,
}

impl Module for ClusterReboot {
    const NAME: &str = "cluster_reboot";
    const EXAMPLES: &str = r#"
- name: Reboot the GPU nodes
  muster.hpc.cluster_reboot:
    hosts: "{{ groups.gpu }}"
  run_once: true
  delegate_to: localhost
  become: true
"#;
    type Args = Args;
    type Output = Applied;

    fn run(Args { hosts, batch_size }: Args, task: &mut Task) -> Result<Applied> {
        block_on(async {
            let cluster = connect::from_inventory().await?;
            Applied::of(plan_and_apply(&cluster, &Scope::Reboot { hosts, batch_size }, task).await?)
        })
    }
}

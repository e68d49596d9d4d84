use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use muster_converge::cluster::block_on;
use muster_planner::plan::Scope;
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use super::rebuild::{default_batch_size, lasting_hosts};
use crate::modules::output::Applied;
use crate::provision::plan_and_apply;
use crate::{connect, maintenance};

pub struct ClusterReboot;

/// Reboot nodes once their jobs have ended.
///
/// It shows a plan and asks, as `cluster_provision` does. It drains the nodes, waits for their jobs, and returns
/// when each has booted. `site.yml` then returns them to service, unless `resume` does.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The hosts to reboot.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    hosts: BTreeSet<String>,
    /// Also reboot all hosts that `--limit` leaves, but for pool nodes.
    #[serde(default)]
    all: bool,
    /// Why. Users see it in Slurm while the nodes are drained.
    reason: Option<String>,
    /// Return the nodes to service, each once it passes its health check.
    #[serde(default)]
    resume: bool,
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

    fn run(args: Args, task: &mut Task) -> Result<Applied> {
        block_on(reboot(args, task))
    }
}

async fn reboot(
    Args {
        mut hosts,
        all,
        reason,
        resume,
        batch_size,
    }: Args,
    task: &mut Task,
) -> Result<Applied> {
    let reason = reason
        .map(|it| maintenance::reason("reboot_reason", &it))
        .transpose()?;
    let cluster = connect::from_inventory().await?;
    if all {
        hosts.extend(lasting_hosts(&cluster));
        ensure!(
            !hosts.is_empty(),
            "No host of the cluster is selected; check --limit. Pool nodes boot anew at each launch."
        );
    }
    let applied = plan_and_apply(
        &cluster,
        &Scope::Reboot {
            hosts: hosts.clone(),
            batch_size,
            reason,
        },
        task,
    )
    .await?;
    if resume && !task.check_mode {
        maintenance::finish_reboot(&cluster, &hosts).await?;
    }
    Applied::of(applied)
}

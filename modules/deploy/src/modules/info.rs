use std::collections::BTreeMap;

use anyhow::{Context, Result};
use muster_cluster::status::{self, NodeStatus};
use muster_protocol::{Module, Task};
use muster_slurm::drain::{self, NodeState, SINFO};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cluster::{Cluster, block_on};
use crate::dialogue;
use crate::shell::Shell;

pub struct ClusterInfo;

/// Show each node's state in the cloud and in Slurm, its addresses and its image.
///
/// It changes nothing, and works while another run holds the cluster or control is away.
#[derive(Deserialize, JsonSchema)]
pub struct Args {}

#[derive(Serialize, JsonSchema)]
pub struct Info {
    /// By host: `cloud_state`, `slurm_state`, `addresses`, `public_address`, `flavor`, `image`, `wanted_image` and `note`.
    #[schemars(with = "Map<String, Value>")]
    status: BTreeMap<String, NodeStatus>,
}

impl Module for ClusterInfo {
    const NAME: &str = "cluster_info";
    const EXAMPLES: &str = "
- name: Show the nodes
  muster.hpc.cluster_info:
  run_once: true
  delegate_to: localhost
  register: info
";
    type Args = Args;
    type Output = Info;

    fn run(_: Args, task: &mut Task) -> Result<Info> {
        block_on(async {
            let cluster = Cluster::from_inventory().await?;
            let (spec, observed) = (&cluster.spec, cluster.observe().await?);
            let shell = Shell {
                owned: &observed.owned_by(&spec.mark),
                access: &cluster.access,
            };
            let slurm = slurm_states(&shell).await.unwrap_or_else(|error| {
                task.warn(format!("Slurm cannot be asked: {error:#}"));
                BTreeMap::new()
            });
            let mut status = status::of(spec, &observed, &slurm);
            status.retain(|host, _| {
                cluster
                    .limit
                    .as_ref()
                    .is_none_or(|limit| limit.contains(host))
            });
            dialogue::show(&format!("\n{}\n", status::render(spec, &observed, &status)))?;
            Ok(Info { status })
        })
    }
}

async fn slurm_states(shell: &Shell<'_>) -> Result<BTreeMap<String, NodeState>> {
    let controller = shell.owned.controller().filter(|it| it.is_in_service());
    drain::parse(
        &shell
            .run(controller.context("control is not in service")?, &SINFO)
            .await?,
    )
}

use anyhow::Result;
use muster_planner::control;
use muster_protocol::{Module, Nothing, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::memory::Roll;
use crate::bundle;
use crate::cluster::{Cluster, block_on};
use crate::control::Control;

pub struct ClusterBundle;

/// Leave on control what it launches and rebuilds nodes from, and start its agent.
///
/// The bundle is root's alone, on the state volume. It holds this collection, the environment's `hooks/`, the
/// cluster's settings with the images pinned, and the variables of the hosts that control configures. Control also
/// gets its credential. When the cluster needs none of this, it is removed.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// What `rebuild_via_slurm` returned as `roll`, to start it.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    roll: Option<Roll>,
}

impl Module for ClusterBundle {
    const NAME: &str = "cluster_bundle";
    const EXAMPLES: &str = "
- name: Give control its bundle
  muster.hpc.cluster_bundle:
  run_once: true
  delegate_to: localhost
  become: true
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        block_on(async {
            let cluster = Cluster::from_inventory().await?;
            cluster.provider.look_for_credential();
            let observed = cluster.observe().await?;
            let owned = observed.owned_by(&cluster.spec.mark);
            if control::acts(&cluster.spec, &owned) || args.roll.is_some() {
                bundle::install(&cluster, &observed, args.roll, task).await?;
                return Ok(Nothing {});
            }
            let control = Control::new(&cluster, &owned)?;
            if !control.inspect().await?.version.is_empty() {
                task.change();
                if !task.check_mode {
                    control.dismiss().await?;
                }
            }
            Ok(Nothing {})
        })
    }
}

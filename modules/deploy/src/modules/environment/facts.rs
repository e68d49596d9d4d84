use anyhow::{Result, bail};
use muster_converge::cluster::block_on;
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connect;
use crate::modules::output::Resolved;

pub struct ClusterFacts;

/// Validate the inventory, and find the cluster's nodes.
///
/// It changes nothing in the cluster. It writes the environment's caches (the generated inventory
/// file, `known_hosts` and `ssh_config`), in check mode too, since connecting needs them.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Also fail unless control can launch the pool's nodes.
    #[serde(default)]
    check_pool: bool,
}

impl Module for ClusterFacts {
    const NAME: &str = "cluster_facts";
    const EXAMPLES: &str = "
- name: Find the nodes
  muster.hpc.cluster_facts:
  run_once: true
  delegate_to: localhost
  register: found
";
    type Args = Args;
    type Output = Resolved;

    fn run(args: Args, _: &mut Task) -> Result<Resolved> {
        let published = block_on(async {
            let cluster = connect::from_inventory().await?;
            cluster.key_faults.clone().or(())?;
            let observed = cluster.observe().await?;
            if args.check_pool {
                crate::site::check_pool(&cluster, &observed)?;
            }
            cluster.publish(&observed)
        })?;
        let values = &published.cluster;
        if let Some(problem) = values.problem_of_control().filter(|_| values.present) {
            bail!(problem);
        }
        Resolved::of(published)
    }
}

use anyhow::{Result, bail};
use muster_planner::control;
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Resolved;
use crate::cluster::{Cluster, block_on};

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
        let published =
            block_on(async {
                let cluster = Cluster::from_inventory().await?;
                cluster.key_faults.clone().or(())?;
                let (spec, observed) = (&cluster.spec, cluster.observe().await?);
                let owned = observed.owned_by(&spec.mark);
                // A cluster without control is told of that.
                if args.check_pool && owned.controller().is_some() {
                    control::check_pool(spec, &owned).or(())?;
                    if cluster.limit.as_ref().is_some_and(|it| {
                        !it.is_empty() && it.iter().all(|host| spec.is_in_pool(host))
                    }) {
                        bail!(
                            "--limit has only pool nodes, which control configures; add {} to it",
                            spec.control
                        );
                    }
                }
                cluster.publish(&observed)
            })?;
        let values = &published.cluster;
        if let Some(problem) = values.reach[&values.control]
            .problem
            .as_ref()
            .filter(|_| values.present)
        {
            bail!("Nothing can be configured without control: {problem}");
        }
        Resolved::of(published)
    }
}

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use muster_converge::cluster::{Cluster, block_on};
use muster_planner::plan::Scope;
use muster_protocol::{Module, Task};
use muster_services::selection::Selection;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connect;
use crate::modules::output::Applied;
use crate::provision::plan_and_apply;

pub struct Rebuild;

/// Reimage nodes, keeping their ids, addresses and data volumes.
///
/// It shows a plan and asks, as `cluster_provision` does. It drains the nodes, waits for their jobs,
/// and returns when each has booted anew. `site.yml` then gives them their host keys back and
/// returns them to service.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The hosts to rebuild. Default: all that `--limit` leaves, but for pool nodes.
    #[schemars(extend("x-commas" = true))]
    hosts: Option<Vec<String>>,
    /// The name or id of the image. Default: each host's own, from the inventory.
    image: Option<String>,
    /// How many nodes are rebuilt at once. Control and the login node that is the way in go last and alone, and a failure stops the later batches.
    #[serde(default = "default_batch_size")]
    batch_size: NonZeroUsize,
}

pub(super) fn default_batch_size() -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add(9)
}

/// All that `--limit` leaves, but for pool nodes.
pub(super) fn lasting_hosts(cluster: &Cluster) -> BTreeSet<String> {
    (cluster.spec.nodes.values())
        .filter(|node| !node.pool && cluster.limit.iter().all(|it| it.contains(&node.name)))
        .map(|node| node.name.clone())
        .collect()
}

impl Module for Rebuild {
    const NAME: &str = "rebuild";
    const EXAMPLES: &str = r#"
- name: Reimage the GPU nodes, two at a time
  muster.hpc.rebuild:
    hosts: "{{ groups.gpu }}"
    batch_size: 2
  run_once: true
  delegate_to: localhost
  become: true
"#;
    type Args = Args;
    type Output = Applied;

    fn run(args: Args, task: &mut Task) -> Result<Applied> {
        block_on(rebuild(args, task))
    }
}

async fn rebuild(args: Args, task: &mut Task) -> Result<Applied> {
    let (cluster, _) = connect::with_services(&Selection::everything()).await?;
    let hosts: BTreeSet<_> = match (args.hosts, &cluster.limit) {
        (Some(hosts), None) => hosts.into_iter().collect(),
        (Some(hosts), Some(limit)) => {
            let is_left_out =
                |host: &String| cluster.spec.nodes.contains_key(host) && !limit.contains(host);
            hosts
                .into_iter()
                .filter(|host| !is_left_out(host))
                .collect()
        }
        (None, _) => lasting_hosts(&cluster),
    };
    ensure!(
        !hosts.is_empty(),
        "No host of the cluster is selected; check `hosts` and --limit. Pool nodes get a new disk at each launch."
    );
    let scope = Scope::Rebuild {
        hosts,
        image: args.image,
        batch_size: args.batch_size,
    };
    Applied::of(plan_and_apply(&cluster, &scope, task).await?)
}

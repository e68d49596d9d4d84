use anyhow::Result;
use muster_converge::cluster::block_on;
use muster_planner::plan::Scope;
use muster_protocol::{Module, Task};
use muster_services::selection::Selection;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connect;
use crate::modules::output::Applied;
use crate::provision::{SiteResources, plan_and_apply};
use crate::site::dns;
use crate::variables;

pub struct ClusterProvision;

/// Make the cluster's servers, volumes, networks, security groups and DNS records what the inventory says.
///
/// It reads the whole inventory, shows a plan, asks, and applies that plan. In check mode it stops
/// after the plan. With `--limit` it changes only those hosts and removes nothing.
///
/// Run it once, on the deploy host. The `local` provider needs `become`, and uses it only to apply.
#[derive(Deserialize, JsonSchema)]
pub struct Args {}

impl Module for ClusterProvision {
    const NAME: &str = "cluster_provision";
    const EXAMPLES: &str = "
- name: Provision the cluster
  muster.hpc.cluster_provision:
  run_once: true
  delegate_to: localhost
  become: true
  register: provisioned
";
    type Args = Args;
    type Output = Applied;

    fn run(_: Args, task: &mut Task) -> Result<Applied> {
        block_on(async {
            let (cluster, mut variables) = connect::with_services(&Selection::everything()).await?;
            let scope = cluster
                .limit
                .clone()
                .map_or(Scope::Everything, Scope::Limit);
            let site = SiteResources::of(&cluster)?;
            let (mut before, mut after) = (site.as_ref(), None);
            // They stand on the cluster's resources, so they come after those and go before them.
            if !cluster.spec.is_absent() {
                (before, after) = (None, before);
            }
            let mut theirs = Vec::new();
            if let Some(site) = before {
                theirs = site.converge(&cluster, task).await?;
            }
            let (mut plan, published) = plan_and_apply(&cluster, &scope, task).await?;
            match after {
                Some(_) if task.check_mode && !plan.changes.is_empty() => {
                    task.warn(
                        "The templates' resources are planned once the changes above are made.",
                    );
                }
                Some(site) => theirs = site.converge(&cluster, task).await?,
                None => {}
            }
            plan.changes.extend(theirs);
            if dns::is_due(&published.cluster) {
                variables::complete_without_nodes(&mut variables, &published)?;
                dns::converge(
                    &cluster,
                    &cluster.observe().await?,
                    &published.cluster,
                    &variables,
                    task,
                )
                .await?;
            }
            Applied::of((plan, published))
        })
    }
}

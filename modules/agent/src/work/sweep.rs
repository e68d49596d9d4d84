//! Pool servers and root volumes that nothing accounts for.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_inventory::spec::Spec;
use muster_planner::observed::Observed;
use tokio::time::sleep;
use tracing::warn;

use super::launch;
use crate::state::{Agent, Hosts};
use crate::system::slurm::{self, Nodes};

pub async fn forever(agent: Rc<Agent>) {
    let spec = &agent.bundle.manifest.spec;
    let grace = Duration::from_secs(spec.vars.cluster_pool_orphan_time.into());
    let mut since = BTreeMap::new();
    while spec.pool().next().is_some() {
        if let Err(error) = sweep(&agent, grace, &mut since).await {
            since.clear();
            warn!("Nothing is swept, since a listing has failed: {error:#}");
        }
        sleep(grace / 2).await;
    }
}

async fn sweep(
    agent: &Rc<Agent>,
    grace: Duration,
    since: &mut BTreeMap<(String, String), Instant>,
) -> Result<()> {
    let observed = agent.connect().await?.provider.observe().await?;
    let found = orphans(
        &agent.bundle.manifest.spec,
        &observed,
        &slurm::nodes().await?,
    );
    since.retain(|orphan, _| found.contains(orphan));
    let is_due = |orphan: &(String, String)| {
        since
            .entry(orphan.clone())
            .or_insert_with(Instant::now)
            .elapsed()
            >= grace
    };
    let due = Hosts::from_iter(found.into_iter().filter(is_due).map(|(host, _)| host));
    agent.spawn(&due, launch::delete)
}

/// Each with its host, and what tells it from the host's next.
fn orphans(spec: &Spec, observed: &Observed, nodes: &Nodes) -> Vec<(String, String)> {
    let owned = observed.owned_by(&spec.mark);
    let servers = owned
        .servers
        .values()
        .map(|it| (it.host.clone(), it.id.0.clone()));
    let leftovers = observed
        .networking()
        .into_iter()
        .flat_map(|it| &it.leftovers)
        .filter(|it| it.mark == spec.mark);
    let leftovers = leftovers.filter_map(|it| Some((it.host.clone()?, format!("{:?}", it.remedy))));
    let is_off = |(host, _): &(String, String)| {
        spec.is_in_pool(host) && nodes.get(host).is_some_and(|it| it.is_off())
    };
    servers.chain(leftovers).filter(is_off).collect()
}

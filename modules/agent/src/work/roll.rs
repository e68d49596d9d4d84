//! Rebuilding one node of a rolling rebuild. It is drained, and has no job.

use std::rc::Rc;

use anyhow::{Result, anyhow};
use muster_converge::agent::memory::Stage;
use muster_converge::cluster::Cluster;
use muster_planner::observed::Observed;
use muster_planner::plan::{Op, Scope};
use muster_planner::planner;
use muster_providers::stepwise::rebuild_and_await;
use muster_slurm::drain::{CONTROL_IS_CHANGING, NodeState, REBUILD_FAILED};
use muster_slurm::state::{NodeChange, NodeFlag};
use tracing::{info, warn};

use super::registration::REGISTER_LIMIT;
use super::waves::configure;
use crate::configure::failure::Failure;
use crate::state::{Agent, Hosts};
use crate::system::slurm;

pub async fn rebuild(agent: &Rc<Agent>, hosts: &Hosts) -> Result<()> {
    for host in hosts {
        agent.remember(|memory| memory.roll.set(host, Stage::Rebuilding))?;
        let stage = match rebuild_one(agent, host).await {
            Ok(()) => Stage::Done,
            Err(failure) => {
                warn!("{host}: its rebuild has failed: {}", failure.details);
                slurm::keep_out(host, &failure.cause, REBUILD_FAILED).await?;
                Stage::Failed(failure.details)
            }
        };
        agent.remember(|memory| memory.roll.set(host, stage))?;
    }
    Ok(())
}

/// Returns when the new system answers ssh.
pub async fn reimage(cluster: &Cluster, observed: &Observed, host: &str) -> Result<()> {
    let scope = Scope::Rebuild {
        hosts: [host.to_owned()].into(),
        image: None,
        batch_size: std::num::NonZeroUsize::MIN,
    };
    let plan =
        planner::plan(&cluster.spec, observed, &scope).map_err(|it| anyhow!(it.in_short()))?;
    for step in plan.steps() {
        if let op @ Op::RebuildServer { .. } = &step.op {
            info!("{host}: rebuilding");
            rebuild_and_await(&*cluster.provider, cluster, observed, op, false).await?;
        }
    }
    Ok(())
}

async fn rebuild_one(agent: &Rc<Agent>, host: &String) -> Result<(), Failure> {
    agent.await_lease().await;
    let cluster = agent.connect().await?;
    reimage(&cluster, &cluster.provider.observe().await?, host).await?;
    configure(agent, host).await?;
    let state = slurm::state_of(host).await?;
    if state.is_held_by_admin() || state.reason == CONTROL_IS_CHANGING {
        return Ok(());
    }
    // A controller that has yet to hear from the node ends its drain, and reports an error all the same.
    slurm::set_state(&[host.to_owned()].into(), NodeChange::Resume, None)
        .await
        .ok();
    let is_back = |it: &NodeState| it.has_registered() && !it.has(NodeFlag::Drain);
    let back = agent.until(host, REGISTER_LIMIT, is_back).await;
    Ok(back.ok_or(anyhow!("slurmd does not register with the controller"))?)
}

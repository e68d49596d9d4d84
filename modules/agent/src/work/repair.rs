//! One step of a sick node's repair. The node has no job.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use muster_converge::agent::repairs::{Attempt, Stage};
use muster_converge::cluster::Cluster;
use muster_converge::shell::Shell;
use muster_inventory::vars::Repair;
use muster_planner::observed::{Observed, Server};
use muster_planner::plan::{Op, Scope};
use muster_planner::planner;
use muster_providers::engine::Boot;
use muster_slurm::drain::{REPAIR_FAILED, REPAIRING};
use tokio::time::sleep;
use tracing::{info, warn};

use super::waves::configure;
use super::{launch, roll, trial};
use crate::configure::failure::Failure;
use crate::decide::repair::is_sick;
use crate::state::{Agent, Hosts};
use crate::system::clock::now;
use crate::system::slurm;

const BOOT_LIMIT: Duration = Duration::from_secs(600);

enum Ending {
    Returned,
    /// With the first fault that its own check finds. That check ends the drain when the fault has gone.
    Unhealthy(String),
    /// An admin has drained or resumed it meanwhile.
    TakenOver,
}

/// An error means that nothing has been tried, or that Slurm is away.
pub async fn take(agent: &Rc<Agent>, host: &String, step: Repair) -> Result<()> {
    agent.await_lease().await;
    let cluster = agent.connect().await?;
    let observed = cluster.provider.observe().await?;
    let state = slurm::state_of(host).await?;
    if !is_sick(&state) || !state.is_drained() {
        return Ok(());
    }
    // The milder steps need a server.
    let step = server_of(&cluster, &observed, host).map_or(cluster.spec.repair_of(host), |_| step);
    let cause = agent.remember(|memory| {
        memory.repairs.set(host, Stage::UnderWay(step));
        memory.repairs.cases.get(host).map(|it| it.cause.clone())
    })?;
    let cause = cause.unwrap_or_default();
    slurm::keep_out(host, &cause, REPAIRING).await?;
    info!("{host}: control will {step} it, for: {cause}");
    let failure = match attempt(agent, &cluster, &observed, host, step).await {
        Ok(Ending::Returned) => None,
        Ok(Ending::TakenOver) => Some("an admin has taken over".to_owned()),
        Ok(Ending::Unhealthy(fault)) => Some(fault),
        Err(failure) => slurm::keep_out(host, &failure.cause, REPAIR_FAILED)
            .await
            .map(|()| Some(failure.details))?,
    };
    match &failure {
        None => info!("{host}: is repaired"),
        Some(why) => warn!("{host}: is not repaired: {why}"),
    }
    let (host, ended) = (host.clone(), now());
    agent.remember(|memory| {
        memory.repairs.add(Attempt {
            host,
            ended,
            step,
            cause,
            failure,
        })
    })
}

fn server_of<'a>(cluster: &'a Cluster, observed: &'a Observed, host: &str) -> Result<&'a Server> {
    let server = observed
        .owned_by(&cluster.spec.mark)
        .servers
        .get(host)
        .copied();
    server.context("its server is gone; provision.yml and site.yml make a new one")
}

async fn attempt(
    agent: &Rc<Agent>,
    cluster: &Cluster,
    observed: &Observed,
    host: &String,
    step: Repair,
) -> Result<Ending, Failure> {
    match step {
        Repair::None | Repair::Reboot => restart(cluster, observed, host).await?,
        Repair::Rebuild => roll::reimage(cluster, observed, host).await?,
        Repair::Replace => replace(cluster, observed, host).await?,
    }
    if step > Repair::Reboot {
        configure(agent, host).await?;
    }
    if !slurm::state_of(host).await?.reason.contains(REPAIRING) {
        return Ok(Ending::TakenOver);
    }
    Ok(match trial::return_to_service(host).await? {
        None => Ending::Returned,
        Some(fault) => Ending::Unhealthy(fault),
    })
}

/// Control's key does not open a lasting node, so only Slurm can tell that it is back.
async fn restart(cluster: &Cluster, observed: &Observed, host: &str) -> Result<()> {
    let server = server_of(cluster, observed, host)?.id.clone();
    let before = slurm::slurmd_start(host).await?;
    cluster
        .provider
        .execute(&Op::RestartServer { server }, None)
        .await?;
    let started = Instant::now();
    while !slurm::slurmd_start(host)
        .await
        .is_ok_and(|it| it.is_some() && it != before)
    {
        ensure!(
            started.elapsed() < BOOT_LIMIT,
            "slurmd has not started after the reboot"
        );
        sleep(Duration::from_secs(1)).await;
    }
    Ok(())
}

/// The new server has the old one's ports.
async fn replace(cluster: &Cluster, observed: &Observed, host: &str) -> Result<()> {
    let (spec, hosts) = (&cluster.spec, Hosts::from([host.to_owned()]));
    launch::release(cluster, observed, hosts.clone()).await?;
    let mut observed = cluster.provider.observe().await?;
    ensure!(
        server_of(cluster, &observed, host).is_err(),
        "its server has a data volume, so control does not replace it"
    );
    cluster.provider.add_limits(&mut observed).await?;
    let plan = planner::plan(spec, &observed, &Scope::Launch(hosts))
        .map_err(|it| anyhow!(it.in_short()))?;
    let boot = Boot::new(spec, &observed, &spec.nodes[host])?;
    launch::apply(cluster, &plan, async |op| {
        cluster.provider.execute(op, Some(&boot)).await
    })
    .await?;
    let observed = cluster.provider.observe().await?;
    let shell = Shell {
        owned: &observed.owned_by(&spec.mark),
        access: &cluster.access,
    };
    shell.await_boot(server_of(cluster, &observed, host)?).await
}

//! Planning and applying, for an engine that executes the planner's steps one by one.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use muster_inventory::spec::Spec;
use muster_planner::observed::{Observed, Server};
use muster_planner::plan::{NewServer, Op, Plan, Reason, Scope, ShareOp, Subject};
use muster_planner::{planner, share_access};
use muster_protocol::Task;

use crate::engine::{Boot, Engine, Proposal, Runner, STALE};
use crate::executor;

/// After this, what is still busy counts as in error.
const SETTLE: Duration = Duration::from_secs(900);
const SETTLE_TO_REMOVE: Duration = Duration::from_secs(120);

pub async fn propose<'a>(
    engine: &'a dyn Engine,
    runner: &'a dyn Runner,
    scope: &'a Scope,
    task: &Task,
) -> Result<Box<dyn Proposal + 'a>> {
    let spec = runner.spec();
    let found = settled(engine, runner, task).await?;
    let mut assumed = runner.assume_adopted(&found, scope)?;
    let mut outcome = planner::plan(spec, &assumed, scope);
    if !spec.is_absent() && !outcome.as_ref().is_ok_and(|plan| plan.changes.is_empty()) {
        engine.add_limits(&mut assumed).await?;
        outcome = planner::plan(spec, &assumed, scope);
    }
    let plan = outcome.map_err(|faults| faults.with(runner.faults()))?;
    runner.faults().clone().or(())?;
    Ok(Box::new(Steps {
        engine,
        runner,
        scope,
        plan,
        found,
        assumed,
    }))
}

struct Steps<'a> {
    engine: &'a dyn Engine,
    runner: &'a dyn Runner,
    scope: &'a Scope,
    plan: Plan,
    found: Observed,
    assumed: Observed,
}

#[async_trait(?Send)]
impl Proposal for Steps<'_> {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn found(&self) -> &Observed {
        &self.found
    }

    fn assumed(&self) -> &Observed {
        &self.assumed
    }

    async fn apply(&self, task: &mut Task) -> Result<()> {
        let Self {
            engine,
            runner,
            scope,
            ..
        } = *self;
        let spec = runner.spec();
        let observed = runner.assume_adopted(&observe(engine, runner).await?, scope)?;
        let fresh = planner::plan(spec, &observed, scope)
            .ok()
            .filter(|fresh| is_still(spec, &self.plan, fresh));
        let outcome = apply(engine, runner, &fresh.context(STALE)?, &observed, task).await;
        if !spec.is_absent() || spec.pool().next().is_none() {
            return outcome;
        }
        // A launch that control had begun may have made its server since.
        let observed = observe(engine, runner).await?;
        let rest = planner::plan(spec, &observed, scope)?;
        apply(engine, runner, &rest, &observed, task).await
    }
}

/// Refuses a cluster that is not this environment's.
pub(crate) async fn observe(engine: &dyn Engine, runner: &dyn Runner) -> Result<Observed> {
    let observed = engine.observe().await?;
    runner.check_is_ours(&observed).map(|()| observed)
}

/// A removal takes whichever pool servers there are by then.
fn is_still(spec: &Spec, shown: &Plan, fresh: &Plan) -> bool {
    if spec.is_absent() && spec.pool().next().is_some() {
        let lasting = |plan: &Plan| {
            let changes = plan.changes.iter().filter(|change| match &change.subject {
                Subject::Server { host } => !spec.is_in_pool(host),
                _ => change.reason != Reason::LeftOver,
            });
            Vec::from_iter(changes.map(|it| (it.subject.clone(), it.action)))
        };
        return lasting(shown) == lasting(fresh);
    }
    let at_stake = |plan: &Plan| plan.interruption.as_ref().map(|it| it.hosts.clone());
    fresh.changes == shown.changes && at_stake(fresh) == at_stake(shown)
}

/// The cluster once an earlier run's claim has gone, and the cloud has finished what that run began.
async fn settled(engine: &dyn Engine, runner: &dyn Runner, task: &Task) -> Result<Observed> {
    let mut observed = observe(engine, runner).await?;
    if task.check_mode {
        return Ok(observed);
    }
    if observed.is_claimed {
        runner.await_claim().await?;
        observed = observe(engine, runner).await?;
    }
    let started = Instant::now();
    let limit = if runner.spec().is_absent() {
        SETTLE_TO_REMOVE
    } else {
        SETTLE
    };
    if let [first, others @ ..] = &observed.busy[..] {
        let more =
            String::from_iter((!others.is_empty()).then(|| format!(" and {} more", others.len())));
        runner.show(&format!(
            "Waiting for the cloud to finish with {first}{more}..."
        ))?;
    }
    while !observed.busy.is_empty() && started.elapsed() < limit {
        tokio::time::sleep(Duration::from_secs(2).max(started.elapsed() / 10)).await;
        observed = observe(engine, runner).await?;
    }
    Ok(observed)
}

async fn apply(
    engine: &dyn Engine,
    runner: &dyn Runner,
    plan: &Plan,
    observed: &Observed,
    task: &mut Task,
) -> Result<()> {
    let spec = runner.spec();
    let owned = observed.owned_by(&spec.mark);
    if let Some(interruption) = &plan.interruption {
        runner.clear_the_way(&owned, interruption).await?;
    }
    task.change();
    let server = |host: &str| {
        owned
            .servers
            .get(host)
            .copied()
            .context("the server is gone")
    };
    let only_rebuilds = plan
        .steps()
        .all(|step| matches!(step.op, Op::RebuildServer { .. } | Op::BuildImage { .. }));
    let run = async |op: &Op| match op {
        Op::UnmountVolume { volume, host, key } => {
            runner
                .unmount(&owned, server(host)?, volume, key, false)
                .await
        }
        Op::CreateServer(NewServer { host, .. }) => {
            engine
                .execute(op, Some(&Boot::new(spec, observed, &spec.nodes[host])?))
                .await
        }
        // The plan's other steps came first, and may have changed the way to the node.
        Op::RebuildServer { .. } => {
            rebuild_and_await(engine, runner, observed, op, !only_rebuilds).await
        }
        Op::RebootServer { host } => runner.reboot(&owned, server(host)?).await,
        Op::Share(ShareOp::AdmitNodes { label, only_adds }) => {
            let observed = observe(engine, runner).await?;
            let op = share_access::step(spec, &observed.owned_by(&spec.mark), label, *only_adds);
            engine
                .execute(&Op::Share(op.context("the share is gone")?), None)
                .await
        }
        _ => engine.execute(op, None).await,
    };
    executor::apply(plan, spec.vars.cluster_parallelism as usize, run, |line| {
        runner.show(line)
    })
    .await
}

pub async fn rebuild_and_await(
    engine: &dyn Engine,
    runner: &dyn Runner,
    observed: &Observed,
    op: &Op,
    look_again: bool,
) -> Result<()> {
    let Op::RebuildServer { host, disk, .. } = op else {
        bail!("the step is no rebuild");
    };
    let boot = Boot::new(runner.spec(), observed, &runner.spec().nodes[host])?;
    engine.execute(op, Some(&boot)).await?;
    let observed = match look_again {
        true => &observe(engine, runner).await?,
        false => observed,
    };
    let owned = &observed.owned_by(&runner.spec().mark);
    let server = *owned.servers.get(&**host).context("the server is gone")?;
    let rebuilt = Server {
        disk: disk.clone(),
        host_keys: boot.host_keys(),
        ..server.clone()
    };
    runner.await_boot(owned, &rebuilt).await
}

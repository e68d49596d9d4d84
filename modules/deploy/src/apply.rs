//! The path that every change takes: plan, guard, show, confirm, claim, apply.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use muster_inventory::spec::Spec;
use muster_planner::guard::{Consent, guard};
use muster_planner::observed::{Observed, Owned, Server};
use muster_planner::plan::{NewServer, Op, Plan, Reason, Scope, Subject};
use muster_planner::render::render;
use muster_planner::{control, planner};
use muster_protocol::Task;
use muster_providers::{Boot, executor};

use crate::cluster::{Cluster, Published};
use crate::control::Control;
use crate::shell::{Processes, Shell};
use crate::slurm::Slurm;
use crate::{adoption, dialogue, opentofu};

pub const STALE: &str = "The cluster changed after this plan was made, so the plan was not applied. Run again for a new one.";
/// After this, what is still busy counts as in error.
const SETTLE: Duration = Duration::from_secs(900);
const SETTLE_TO_REMOVE: Duration = Duration::from_secs(120);

pub async fn plan_and_apply(
    cluster: &Cluster,
    scope: &Scope,
    task: &mut Task,
) -> Result<(Plan, Published)> {
    let spec = &cluster.spec;
    if let Some(tofu) = cluster
        .provider
        .opentofu()
        .filter(|_| !matches!(scope, Scope::Reboot { .. }))
    {
        return opentofu::plan_and_apply(cluster, tofu, scope, task).await;
    }
    let found = settled(cluster, task).await?;
    let mut observed = adoption::assume(cluster, &found, scope)?;
    let mut outcome = planner::plan(spec, &observed, scope);
    if !spec.is_absent() && !outcome.as_ref().is_ok_and(|plan| plan.changes.is_empty()) {
        cluster.provider.add_limits(&mut observed).await?;
        outcome = planner::plan(spec, &observed, scope);
    }
    let mut plan = outcome.map_err(|faults| faults.with(&cluster.key_faults))?;
    cluster.key_faults.clone().or(())?;
    let consent = present(cluster, &mut plan, &observed, task).await?;
    if task.check_mode {
        return Ok((plan, cluster.resolve(&found)));
    }
    // Also finds an environment that cannot be written, before anything depends on it.
    let before = cluster.publish(&found)?;
    if plan.changes.is_empty() {
        return Ok((plan, before));
    }
    confirm(consent, spec.name())?;
    let work = async {
        let owned = found.owned_by(&spec.mark);
        let control = hold_control(cluster, &owned, &plan).await?;
        let outcome = apply_if_fresh(cluster, scope, &plan, task).await;
        if let Some(control) = control {
            let stay = plan
                .hosts()
                .into_iter()
                .filter(|host| outcome.is_err() || spec.is_in_pool(host));
            // One that has lost its control is let go by `site.yml`.
            control
                .agent(&Vec::from_iter(["release"].into_iter().chain(stay)))
                .await
                .ok();
        }
        let after = cluster.observe().await.and_then(|it| cluster.publish(&it));
        outcome.and(after)
    };
    let after = cluster.claimed(work).await?;
    Ok((plan, after.since(before)))
}

/// Adds the jobs that the plan would end, shows it, and guards it.
pub async fn present(
    cluster: &Cluster,
    plan: &mut Plan,
    observed: &Observed,
    task: &mut Task,
) -> Result<Consent> {
    let spec = &cluster.spec;
    if let Some(interruption) = &mut plan.interruption {
        let shell = &Shell {
            owned: &observed.owned_by(&spec.mark),
            access: &cluster.access,
        };
        interruption.jobs = Slurm {
            shell,
            interruption,
        }
        .jobs()
        .await;
    }
    dialogue::show(&format!("\n{}\n", render(spec, plan)))?;
    let consent = guard(spec, plan)?;
    if task.check_mode && !plan.changes.is_empty() {
        task.change();
    }
    Ok(consent)
}

/// Keeps control's agent off the plan's hosts; a removal dismisses it. Returns the agent that is to be released.
async fn hold_control<'a>(
    cluster: &'a Cluster,
    owned: &'a Owned<'a>,
    plan: &Plan,
) -> Result<Option<Control<'a>>> {
    let (spec, hosts) = (&cluster.spec, plan.hosts());
    let may_act = control::acts(spec, owned) || spec.vars.cluster_control_credential.is_some();
    let Some(control) = Control::new(cluster, owned)
        .ok()
        .filter(|_| may_act && !hosts.is_empty())
    else {
        return Ok(None);
    };
    let held = match spec.is_absent() {
        true => control.dismiss().await.map(Ok),
        false => {
            control
                .hold(
                    &hosts,
                    Duration::from_secs(spec.vars.cluster_drain_timeout.into()),
                )
                .await
        }
    };
    match held {
        Ok(Ok(())) => Ok(Some(control).filter(|_| !spec.is_absent())),
        Ok(Err(still_busy)) => {
            control
                .agent(&Vec::from_iter(["release"].into_iter().chain(hosts)))
                .await?;
            Err(still_busy)
        }
        Err(error) => dialogue::show(&format!(
            "Warning: control cannot be told to pause: {error:#}"
        ))
        .map(|()| None),
    }
}

async fn apply_if_fresh(
    cluster: &Cluster,
    scope: &Scope,
    shown: &Plan,
    task: &mut Task,
) -> Result<()> {
    let spec = &cluster.spec;
    let observed = adoption::assume(cluster, &cluster.observe().await?, scope)?;
    let fresh = planner::plan(spec, &observed, scope)
        .ok()
        .filter(|it| is_still(spec, shown, it));
    let fresh = fresh.context(STALE)?;
    let outcome = apply(cluster, &fresh, &observed, task).await;
    if !spec.is_absent() || spec.pool().next().is_none() {
        return outcome;
    }
    // A launch that control had begun may have made its server since.
    let observed = cluster.observe().await?;
    apply(
        cluster,
        &planner::plan(spec, &observed, scope)?,
        &observed,
        task,
    )
    .await
}

/// A removal takes whichever pool servers there are by then.
fn is_still(spec: &Spec, shown: &Plan, fresh: &Plan) -> bool {
    if spec.is_absent() && spec.pool().next().is_some() {
        let lasting = |plan: &Plan| {
            let changes = plan.changes.iter().filter(|it| match &it.subject {
                Subject::Server { host } => !spec.is_in_pool(host),
                _ => it.reason != Reason::LeftOver,
            });
            Vec::from_iter(changes.map(|it| (it.subject.clone(), it.action)))
        };
        return lasting(shown) == lasting(fresh);
    }
    let at_stake = |plan: &Plan| plan.interruption.as_ref().map(|it| it.hosts.clone());
    fresh.changes == shown.changes && at_stake(fresh) == at_stake(shown)
}

/// The cluster once an earlier run's claim has gone, and the cloud has finished what that run began.
async fn settled(cluster: &Cluster, task: &Task) -> Result<Observed> {
    let mut observed = cluster.observe().await?;
    if task.check_mode {
        return Ok(observed);
    }
    if observed.is_claimed {
        cluster.claimed(async { Ok(()) }).await?;
        observed = cluster.observe().await?;
    }
    let started = Instant::now();
    let limit = if cluster.spec.is_absent() {
        SETTLE_TO_REMOVE
    } else {
        SETTLE
    };
    if let [first, others @ ..] = &observed.busy[..] {
        let more =
            String::from_iter((!others.is_empty()).then(|| format!(" and {} more", others.len())));
        dialogue::show(&format!(
            "Waiting for the cloud to finish with {first}{more}..."
        ))?;
    }
    while !observed.busy.is_empty() && started.elapsed() < limit {
        tokio::time::sleep(Duration::from_secs(2).max(started.elapsed() / 10)).await;
        observed = cluster.observe().await?;
    }
    Ok(observed)
}

pub fn confirm(consent: Consent, cluster_name: &str) -> Result<()> {
    let (prompt, wanted, way_out) = match consent {
        Consent::Nothing => return Ok(()),
        Consent::Yes => (
            "Apply this plan? Only 'yes' is accepted: ",
            "yes",
            "Run it in a terminal, or set cluster_auto_approve: true",
        ),
        Consent::ClusterName => (
            "This cluster is protected, and the plan destroys something. Type the cluster's name to apply it: ",
            cluster_name,
            "cluster_protected needs the cluster's name typed, so run it in a terminal",
        ),
    };
    match dialogue::ask(prompt)? {
        Ok(typed) if typed.trim() == wanted => Ok(()),
        Ok(_) => bail!("The plan was declined; nothing was changed."),
        Err(why) => {
            bail!("There is nobody to confirm the plan ({why}); nothing was changed. {way_out}.")
        }
    }
}

async fn apply(cluster: &Cluster, plan: &Plan, observed: &Observed, task: &mut Task) -> Result<()> {
    let spec = &cluster.spec;
    let owned = observed.owned_by(&spec.mark);
    let shell = &Shell {
        owned: &owned,
        access: &cluster.access,
    };
    if let Some(interruption) = &plan.interruption {
        Slurm {
            shell,
            interruption,
        }
        .clear_the_way(spec)
        .await?;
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
            shell
                .unmount(server(host)?, volume, key, Processes::Keep)
                .await
        }
        Op::CreateServer(NewServer { host, .. }) => {
            cluster
                .provider
                .execute(op, Some(&Boot::new(spec, observed, &spec.nodes[host])?))
                .await
        }
        // The plan's other steps came first, and may have changed the way to the node.
        Op::RebuildServer { .. } => rebuild_and_await(cluster, observed, op, !only_rebuilds).await,
        Op::RebootServer { host } => shell.reboot(server(host)?).await,
        _ => cluster.provider.execute(op, None).await,
    };
    executor::apply(
        plan,
        spec.vars.cluster_parallelism as usize,
        run,
        dialogue::show,
    )
    .await
}

pub async fn rebuild_and_await(
    cluster: &Cluster,
    observed: &Observed,
    op: &Op,
    look_again: bool,
) -> Result<()> {
    let Op::RebuildServer { host, disk, .. } = op else {
        bail!("the step is no rebuild");
    };
    let boot = Boot::new(&cluster.spec, observed, &cluster.spec.nodes[host])?;
    cluster.provider.execute(op, Some(&boot)).await?;
    let observed = match look_again {
        true => &cluster.observe().await?,
        false => observed,
    };
    let owned = &observed.owned_by(&cluster.spec.mark);
    let server = *owned.servers.get(&**host).context("the server is gone")?;
    let rebuilt = Server {
        disk: disk.clone(),
        host_keys: boot.host_keys(),
        ..server.clone()
    };
    let access = &cluster.access;
    Shell { owned, access }.await_boot(&rebuilt).await
}

//! The path that every change takes: plan, guard, show, confirm, claim, apply.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use muster_converge::cluster::{Cluster, Published};
use muster_converge::nodes::Route;
use muster_converge::nodes::lease::{Lease, Terms};
use muster_converge::runner::{Slurm, ask_nodes};
use muster_converge::shell::Shell;
use muster_planner::guard::{Consent, guard};
use muster_planner::observed::{Observed, Owned};
use muster_planner::plan::{Op, Plan, Scope};
use muster_planner::render::render;
use muster_planner::{control, ssh};
use muster_protocol::Task;
use muster_providers::engine::Proposal;

use crate::control::Control;
use crate::{credential, dialogue};

pub async fn plan_and_apply(
    cluster: &Cluster,
    scope: &Scope,
    task: &mut Task,
) -> Result<(Plan, Published)> {
    let spec = &cluster.spec;
    let proposal = propose(cluster, scope, task).await?;
    let (mut plan, found) = (proposal.plan().clone(), proposal.found());
    let consent = present(cluster, &mut plan, proposal.assumed(), task).await?;
    if task.check_mode {
        return Ok((plan, cluster.resolve(found)));
    }
    // Also finds an environment that cannot be written, before anything depends on it.
    let before = cluster.publish(found)?;
    if plan.changes.is_empty() {
        return Ok((plan, before));
    }
    confirm(consent, spec.name())?;
    let work = async {
        let owned = found.owned_by(&spec.mark);
        let control = hold_control(cluster, &owned, &plan).await?;
        let outcome = proposal.apply(task).await;
        if let Some(control) = control {
            let stay = plan
                .hosts()
                .into_iter()
                .filter(|host| outcome.is_err() || spec.is_controls_to_make(host));
            // One that has lost its control is let go by `site.yml`.
            control.release(stay).await.ok();
        }
        let after = cluster.observe().await;
        let after = after.and_then(|it| Ok((cluster.publish(&it)?, it)));
        let (published, observed) = outcome.and(after)?;
        if plan
            .steps()
            .any(|it| matches!(it.op, Op::CreateCredential { .. }))
        {
            let renewed = credential::renew_if_in_use(cluster, &observed).await;
            renewed.context(
                "The plan was applied, but control lacks its new credential; run site.yml",
            )?;
        }
        Ok(published)
    };
    let after = leased(cluster, found, cluster.claimed(work)).await?;
    Ok((plan, after.since(before)))
}

/// Plans again if control says that the cloud refuses its credential.
async fn propose<'a>(
    cluster: &'a Cluster,
    scope: &'a Scope,
    task: &mut Task,
) -> Result<Box<dyn Proposal + 'a>> {
    let proposal = cluster.provider.propose(cluster, scope, task).await?;
    let looks_after_it = matches!(
        scope,
        Scope::Everything | Scope::Limit(_) | Scope::ViaSlurm(_)
    );
    if cluster.spec.is_absent() || !looks_after_it {
        return Ok(proposal);
    }
    match credential::is_anothers_and_refused(cluster, proposal.found()).await {
        Ok(true) => return cluster.provider.propose(cluster, scope, task).await,
        Ok(false) => {}
        Err(error) => task.warn(format!(
            "It is not known whether control's credential works: {error:#}"
        )),
    }
    Ok(proposal)
}

/// Keeps `site.yml` away meanwhile, and refuses while one runs.
pub async fn leased<T>(
    cluster: &Cluster,
    found: &Observed,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let lease = take_lease(cluster, found)?;
    let outcome = work.await;
    lease.iter().for_each(Lease::release);
    outcome
}

/// `None` when this run holds it already, or when control is in no state to have another run.
pub fn take_lease(cluster: &Cluster, found: &Observed) -> Result<Option<Lease>> {
    let owned = found.owned_by(&cluster.spec.mark);
    let Some(control) = owned
        .controller()
        .filter(|it| it.is_in_service() && it.is_running())
    else {
        return Ok(None);
    };
    let around = dialogue::surroundings()?;
    let lease = Lease::of_run(&around.folder);
    if lease.terms().is_some() {
        return Ok(None);
    }
    let route = Route::by_ssh(ssh::command(control, &owned, &cluster.access), None)
        .with_login(control.login.clone());
    let terms = Terms {
        holder: cluster.holder(),
        generation: 0,
    };
    lease
        .take(&route, &terms, around.process)
        .map(|_| Some(lease))
}

/// Adds the jobs that the plan would end, shows it, and guards it.
pub(super) async fn present(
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
        ask_nodes(shell, interruption).await;
        interruption.jobs = Slurm {
            shell,
            interruption,
            show: dialogue::show,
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
    if control.is_yet_to_be_set_up().await {
        return Ok(None);
    }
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
            control.release(hosts).await?;
            Err(still_busy)
        }
        Err(error) => dialogue::show(&format!(
            "Warning: control cannot be told to pause: {error:#}"
        ))
        .map(|()| None),
    }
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

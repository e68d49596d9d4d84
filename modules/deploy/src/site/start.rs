//! The start of each stage of a run: the inventory is checked, and the cluster is found.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use muster_converge::agent::memory::Roll;
use muster_converge::cluster::{Cluster, Published};
use muster_converge::nodes::lease::Lease;
use muster_converge::nodes::{Builds, Fleet, Run, Stage};
use muster_inventory::vars::Provider;
use muster_planner::control;
use muster_planner::observed::Observed;
use muster_planner::resolved::missing_file_server;
use muster_protocol::Task;
use muster_services::plan::Plan;
use muster_services::selection::Selection;
use muster_services::settings::Variables;

use super::dns;
use super::driver::{Driver, STATE, State};
use super::handover::Handover;
use crate::connect;
use crate::dialogue::{self, Surroundings};
use crate::variables::{self};

pub struct Job {
    pub selection: Selection,
    pub stage: Stage,
    /// For a role alone, its hosts.
    pub hosts: Option<BTreeSet<String>>,
    pub roll: Option<Roll>,
}

/// A run that has yet to reach its nodes.
pub fn opened<'a>(
    cluster: &'a Cluster,
    observed: Observed,
    published: &Published,
    variables: Variables,
    around: &Surroundings,
) -> Result<Run<'a>> {
    let values = &published.cluster;
    if let Some(problem) = values.problem_of_control() {
        bail!(problem);
    }
    let fleet = Fleet::new(
        dialogue::routes(&published.nodes)?,
        Builds::read(&around.builds)?,
        around.verbosity,
        dialogue::show,
    );
    let mut run = Run::new(cluster, observed, published, fleet, dialogue::show);
    run.variables = variables;
    Ok(run)
}

/// Fails unless control can launch the pool's nodes. A cluster without control is told of that instead.
pub fn check_pool(cluster: &Cluster, observed: &Observed) -> Result<()> {
    let (spec, owned) = (&cluster.spec, observed.owned_by(&cluster.spec.mark));
    if owned.controller().is_none() {
        return Ok(());
    }
    control::check_pool(spec, &owned).or(())?;
    let is_all_pool = |limit: &BTreeSet<String>| {
        !limit.is_empty() && limit.iter().all(|host| spec.is_in_pool(host))
    };
    ensure!(
        !cluster.limit.as_ref().is_some_and(is_all_pool),
        "--limit has only pool nodes, which control configures; add {} to it",
        spec.control
    );
    Ok(())
}

/// Returns the cluster's values, and the plan if this stage has made one.
pub async fn converge(
    job: Job,
    around: &Surroundings,
    task: &mut Task,
) -> Result<(Published, Option<Plan>)> {
    let (mut cluster, variables) = connect::with_services(&job.selection).await?;
    cluster.key_faults.clone().or(())?;
    cluster.limit = job.hosts.or(cluster.limit);
    // Control has one while a rolling rebuild is under way, and must then keep its agent.
    cluster.provider.look_for_credential();
    let (spec, observed) = (&cluster.spec, cluster.observe().await?);
    if job.selection.is_site && job.stage.from.is_none() {
        check_pool(&cluster, &observed)?;
    }
    ensure!(
        !spec.is_absent() || spec.vars.cluster_provider != Provider::None,
        "cluster_state: it is absent, and only adhoc/release.yml takes the cluster off existing machines; run that"
    );
    let mut published = cluster.publish(&observed)?;
    if job.selection.is_only("dns") {
        dns::converge(&cluster, &observed, &published.cluster, &variables, task).await?;
    }
    if spec.is_absent() || job.selection.is_only("dns") {
        return Ok((published, None));
    }
    let late = variables::late_in(&variables);
    let mut run = opened(&cluster, observed, &published, variables, around)?;
    let missing = missing_file_server(spec, &run.observed.owned_by(&spec.mark));
    if let Some(problem) = missing.or(run.cloud_shares.clone().err()) {
        bail!("Nothing was changed: {problem}.");
    }
    run.selection = job.selection;
    if let Some(role) = run.selection.role_that_is_off(&run.values.services) {
        bail!(
            "The role {role} runs where its group puts it, and the inventory has no host there; add one."
        );
    }
    run.values.control_acts |= job.roll.is_some();
    run.may_install_programs = around.has_hooks();
    let (handover, lease) = (
        Handover::in_folder(&around.folder),
        Lease::of_run(&around.folder),
    );
    let mut state: State = job
        .stage
        .from
        .and_then(|_| handover.take(STATE))
        .unwrap_or_default();
    run.progress = std::mem::take(&mut state.progress);
    let mut driver = Driver {
        is_guest: job.stage.from.is_none() && lease.terms().is_some(),
        stage: job.stage,
        roll: job.roll,
        plan: None,
        run,
        late,
        state,
        around,
        lease,
        task,
    };
    let outcome = driver.go().await;
    if !driver.task.check_mode {
        driver.run.settle().await;
    }
    let outcome = driver.end(outcome, &handover).await;
    let changed = published.inventory_changed;
    published = cluster.resolve(&driver.run.observed);
    published.inventory_changed = changed || !driver.run.progress.new.is_empty();
    published.cluster.portal.iter_mut().for_each(|portal| {
        portal.url =
            muster_services::optional::portal::url(&driver.run.values, &driver.run.variables)
    });
    outcome.map(|()| (published, driver.plan))
}

//! The order of a run, and where it stops for hooks and makers' roles.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use muster_converge::agent::memory::Roll;
use muster_converge::nodes::lease::{Attempt, Lease, Terms};
use muster_converge::nodes::{Call, Pause, Progress, Run, Stage};
use muster_planner::guard::{Consent, consent_to_destroy};
use muster_protocol::Task;
use muster_protocol::change::Change;
use muster_requests::node_converge;
use muster_services::base::basic_users;
use muster_services::manifest::Phase;
use muster_services::plan::Plan;
use muster_services::selection::Selection;
use muster_slurm::hostlist;
use serde::{Deserialize, Serialize};

use super::apply::{self, Certificates};
use super::slurm::{self, Programs};
use super::{away, environment_files, history, plan, secrets};
use crate::bundle;
use crate::dialogue::{self, Surroundings};
use crate::provision::confirm;
use crate::variables::{self, Late};

const STALE: &str = "Another run has changed the cluster since this plan was made, so the plan was not applied. Run again for a new one.";
/// The name under which a [`State`] is handed over.
pub const STATE: &str = "state";

/// What the task after a pause goes on from.
#[derive(Default, Deserialize, Serialize)]
pub struct State {
    pub progress: Progress,
    pub programs: Programs,
    /// By host, what keeps a node that is configured from running jobs.
    pub not_ready: BTreeMap<String, String>,
    /// There is something to apply.
    pub has_work: bool,
}

pub struct Driver<'a, 'b> {
    pub run: Run<'a>,
    pub late: Late,
    pub stage: Stage,
    pub roll: Option<Roll>,
    pub state: State,
    pub around: &'b Surroundings,
    pub lease: Lease,
    /// A role in a hook works under the lease of the run around it.
    pub is_guest: bool,
    pub plan: Option<Plan>,
    pub task: &'b mut Task,
}

impl Driver<'_, '_> {
    pub async fn go(&mut self) -> Result<()> {
        let (stage, is_check) = (self.stage, self.task.check_mode);
        self.take_failures_of_hooks()?;
        if is_check && stage.from.is_some() {
            return Ok(());
        }
        let run = &mut self.run;
        let others = if run.selection.is_site {
            run.values.outside_limit.clone()
        } else {
            Vec::new()
        };
        run.reach(
            &others,
            Call {
                check_mode: is_check,
                diff: false,
            },
        )
        .await?;
        if run.selection.has("basic_users") {
            let settings = run
                .variables
                .read::<basic_users::Settings>(run.control())
                .settings;
            run.home_files = environment_files::home_files(
                &run.variables,
                settings.home_server(&run.values.home_server),
                &run.cluster.environment,
            )?;
        }
        match stage.from {
            None if self.run.selection.is_empty() => return Ok(()),
            None => self.plan_and_claim().await?,
            Some(pause) => self.resume(pause).await?,
        }
        if is_check {
            return Ok(());
        }
        let (run, late) = (&mut self.run, &self.late);
        if self.state.has_work && stage.has(Some(Pause::PreHook)) {
            run.apply(Phase::Prepare).await?;
        }
        if self.state.has_work && stage.has(Some(Pause::Enrolment)) {
            apply::systems(run, late, self.task).await?;
        }
        if stage.has(Some(Pause::PostHook)) {
            self.services().await?;
        }
        if stage.has(None) {
            let pool = slurm::await_pool(&self.run).await?;
            slurm::prove_programs(&mut self.run, &self.state.programs, pool.is_empty()).await?;
            self.state.not_ready.extend(pool);
        }
        Ok(())
    }

    /// With nothing to apply, Slurm must still have its nodes, and the portal's certificates may have been renewed.
    async fn services(&mut self) -> Result<()> {
        let run = &mut self.run;
        if self.state.has_work
            && let Some(programs) =
                apply::slurm(run, &self.late, self.roll.take(), self.task).await?
        {
            self.state.programs = programs;
        }
        let states = slurm::await_nodes(run).await?;
        self.state.not_ready.extend(
            states
                .into_iter()
                .map(|(host, state)| (host, format!("Slurm has it as {state}"))),
        );
        if self.state.has_work {
            if let Some(certificates) = Certificates::of(run) {
                certificates.restore(run).await?;
            }
            run.apply_portal().await?;
        }
        if let Some(certificates) = Certificates::of(run) {
            certificates.keep(run).await?;
        }
        if let Some(url) = muster_services::optional::portal::url(&run.values, &run.variables)
            .filter(|_| run.selection.has("portal"))
        {
            dialogue::show(&format!("The portal is at {url}"))?;
        }
        let digests = run.keep_manifests().await;
        run.need_control()?;
        away::tell_control(run, &self.late, digests).await?;
        // Control's agent, and the nodes that wait to catch up, go on from here.
        self.record(true).await
    }

    pub async fn record(&self, succeeded: bool) -> Result<()> {
        let (run, hooks) = (&self.run, &self.around.hooks);
        if run.progress.generation.is_none() || self.is_guest {
            return Ok(());
        }
        history::add(
            run,
            // Tags may have left the hooks out.
            run.selection.retires.then_some(hooks),
            succeeded && run.progress.failures.is_empty(),
        )
        .await
    }

    fn take_failures_of_hooks(&mut self) -> Result<()> {
        let failures = &mut self.run.progress.failures;
        let failed =
            self.around.failed.iter().filter(|(host, _)| {
                self.stage.from.is_some() && self.run.nodes.contains_key(*host)
            });
        let mut is_stopped = false;
        for (host, why) in failed {
            // A task that runs once fails for every host, though the fault is none of theirs.
            is_stopped |= why.is_empty() && !failures.contains_key(host);
            if !why.is_empty() {
                failures.entry(host.clone()).or_insert(why.clone());
            }
        }
        self.run.need_control()?;
        ensure!(!is_stopped, "{}", self.around.stopped_by);
        Ok(())
    }

    /// Makes a plan, and takes it as the work to do. A node that refuses it is left out.
    async fn plan(&mut self, hook_follows: bool) -> Result<plan::Planned> {
        let call = Call {
            check_mode: true,
            diff: self.around.diff,
        };
        let mut planned =
            plan::make(&mut self.run, &self.late, hook_follows, call, self.task).await?;
        let (run, plan) = (&mut self.run, &planned.plan);
        self.state.has_work = plan.has_work() || self.roll.is_some();
        self.state.programs = std::mem::take(&mut planned.programs);
        run.progress.changing = plan
            .nodes
            .iter()
            .filter(|(_, node)| node.has_work())
            .map(|(host, _)| host.clone())
            .collect();
        if self.state.has_work {
            // What it does may follow from the others' changes.
            run.progress.changing.insert(run.control().to_owned());
        }
        // A hook, or a makers' role, may change what the check has seen.
        let is_certain = |host: &String| !hook_follows && plan.nodes[host].unknown.is_empty();
        run.progress.settled.clear();
        for (host, outcomes) in &planned.outcomes {
            if self.task.check_mode || (!hook_follows && !run.progress.changing.contains(host)) {
                run.note_warnings(host, outcomes);
            } else if let Some(settled) = planned.settled.remove(host).filter(|_| is_certain(host))
            {
                run.note_warnings(host, &settled.warned);
                run.progress.settled.insert(host.clone(), settled.phases);
            }
        }
        let refusals = plan
            .nodes
            .iter()
            .filter_map(|(host, node)| Some((host.clone(), node.refusal.clone()?)));
        run.progress.failures.extend(refusals);
        Ok(planned)
    }

    async fn plan_and_claim(&mut self) -> Result<()> {
        let record = history::read(&self.run).await?;
        let other_run = record
            .lease
            .as_ref()
            .filter(|_| !self.is_guest)
            .map(|text| Terms::parse(text));
        if let Some(other) = other_run.as_ref().filter(|_| !self.task.check_mode) {
            bail!(other.refusal());
        }
        let hook_follows = self.stage.until == Some(Pause::PreHook);
        let plan::Planned {
            mut plan, bundle, ..
        } = self.plan(hook_follows).await?;
        self.run.need_control()?;
        let (run, last) = (&mut self.run, record.last.as_ref());
        let hooks = self.around.hooks.iter().filter(|_| run.selection.is_site);
        plan.hooks = hooks
            .map(|name| (name.clone(), last.is_none_or(|it| !it.hooks.contains(name))))
            .collect();
        let mut fixed = run.nodes.values().filter(|node| !node.by_control);
        plan.is_partial =
            !run.selection.is_everything() || fixed.any(|node| !run.targets.contains(&node.name));
        if run.selection.is_site {
            let tags = [&self.around.tags, &self.around.skipped_tags];
            let unknown = tags.into_iter().flat_map(|it| Selection::unknown_tags(it));
            plan.warnings.extend(unknown.map(|tag| {
                format!("No role is named {tag}, so that tag can choose only tasks of your own.")
            }));
        }
        plan.warnings
            .extend(last.and_then(|it| history::warning(it, &run.cluster.environment.folder)));
        plan.warnings.extend(other_run.map(|other| {
            format!(
                "Another run is changing the cluster ({}), so this plan is out of date.",
                other.holder
            )
        }));
        dialogue::show(&format!(
            "\n{}\n",
            plan.render(&run.values.name, self.around.diff)
        ))?;
        let (consent, harms) = (plan.guard(&run.cluster.spec), harms_by_host(&plan));
        let is_certain = !plan.cluster.is_empty()
            || plan
                .nodes
                .values()
                .any(|it| it.has_work() && !(it.changes.is_empty() && it.set_up.is_empty()));
        self.plan = Some(plan);
        if self.task.check_mode {
            is_certain.then(|| self.task.change());
            return Ok(());
        }
        confirm(consent, &run.values.name)?;
        run.progress.permitted = Some(harms);
        run.progress.is_unattended = consent_to_destroy(&run.cluster.spec) == Consent::Nothing;
        if self.state.has_work || (run.selection.is_site && self.around.has_hooks()) {
            let highest = run
                .fleet
                .facts
                .values()
                .map(|it| it.generation)
                .chain(last.map(|it| it.generation))
                .max();
            self.claim(highest.unwrap_or_default() + 1).await?;
        }
        self.start_agent(bundle.filter(|_| !hook_follows)).await
    }

    /// A bundle that has not changed is not installed again, but its agent and its credential must work.
    async fn start_agent(&mut self, bundle: Option<bundle::Prepared>) -> Result<()> {
        match bundle.filter(|_| !self.state.has_work) {
            Some(bundle) => bundle.install(&self.run, self.task).await,
            None => Ok(()),
        }
    }

    /// Takes the lease, unless the cluster has changed since control's facts were read.
    async fn claim(&mut self, generation: u64) -> Result<()> {
        let (control, run) = (self.run.control().to_owned(), &mut self.run);
        if let Some(terms) = self.lease.terms() {
            run.progress.generation = Some(terms.generation).filter(|it| *it > 0);
            return Ok(());
        }
        let terms = Terms {
            holder: run.cluster.holder(),
            generation,
        };
        if let Attempt::NoAnswer(why) =
            self.lease
                .take(&run.fleet.routes[&control], &terms, self.around.process)?
        {
            bail!("{control} gives no lease: {why}");
        }
        let seen = run.fleet.facts[&control].generation;
        let now = run.fleet.refresh_control(&control).await?.generation;
        ensure!(now == seen && now <= generation, STALE);
        run.progress.generation = Some(generation);
        let request = node_converge::Args {
            generation: Some(generation),
            ..Default::default()
        };
        run.fleet
            .converge(&control, &request, Call::REAL)
            .await
            .map(drop)
            .context(control)
    }

    async fn resume(&mut self, pause: Pause) -> Result<()> {
        // A hook may have rebooted control, which ends the lease.
        if let Some(generation) = self.run.progress.generation {
            self.claim(generation).await?;
        }
        if pause != Pause::PreHook {
            let outcome = secrets::read(&mut self.run, |_| {}).await?;
            outcome
                .failure
                .map_or(Ok(()), |failure| Err(anyhow!(failure.message)))?;
            return variables::complete(&mut self.run, &self.late, true);
        }
        let planned = self.plan(false).await?;
        self.run.need_control()?;
        let permitted = self.run.progress.permitted.clone().unwrap_or_default();
        let mut news = BTreeMap::<&Change, Vec<&str>>::new();
        for (host, harm) in planned.plan.harms() {
            if !permitted.get(host).is_some_and(|own| own.contains(harm)) {
                news.entry(harm).or_default().push(host);
            }
        }
        let news = Vec::from_iter(
            news.iter()
                .map(|(harm, hosts)| format!("{harm} on {}", hostlist::fold(hosts))),
        );
        ensure!(
            news.is_empty(),
            "After hooks/pre.yml the run would also {}, which was not confirmed. It stopped before that.",
            news.join(", and ")
        );
        // The hook may have set what these read.
        if self.state.has_work {
            self.run.apply(Phase::Prepare).await?;
        }
        self.start_agent(planned.bundle).await
    }
}

fn harms_by_host(plan: &Plan) -> BTreeMap<String, Vec<Change>> {
    let nodes = plan
        .nodes
        .iter()
        .map(|(host, node)| (host.clone(), Vec::from_iter(node.harms().cloned())));
    nodes.filter(|(_, harms)| !harms.is_empty()).collect()
}

//! Jobs come first: asking Slurm what a plan would end, and draining until it ends nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::future::ready;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use muster_inventory::spec::Spec;
use muster_planner::guard::waits_for_jobs;
use muster_planner::observed::Server;
use muster_planner::plan::{Interruption, Jobs};
use muster_slurm::drain::{self, CONTROL_IS_CHANGING, NODE_IS_CHANGING, SINFO};
use muster_slurm::hostlist;
use muster_slurm::jobs::{self, Job, SQUEUE};
use muster_slurm::state::{NodeChange, NodeFlag};

use crate::shell::{AT_ONCE, Shell};
use crate::show::Show;

const POLL: Duration = Duration::from_secs(2);
const REMINDER: Duration = Duration::from_secs(30);
const HAS_NO_PROCESS: &str = r#"! cat /proc/[0-9]*/comm 2>/dev/null | grep -qx "$1""#;

pub struct Slurm<'a> {
    pub shell: &'a Shell<'a>,
    pub interruption: &'a Interruption,
    pub show: Show,
}

impl Slurm<'_> {
    fn controller(&self) -> Result<&Server> {
        let controller = self
            .shell
            .owned
            .controller()
            .context("the cluster has no control node")?;
        if !controller.is_running() {
            bail!("{} is not running", controller.host);
        }
        Ok(controller)
    }

    async fn run(&self, command: &[&str]) -> Result<String> {
        self.shell.run(self.controller()?, command).await
    }

    async fn change(&self, command: Vec<String>) -> Result<()> {
        let command = Vec::from_iter(command.iter().map(String::as_str));
        self.run(&command).await.map(drop)
    }

    async fn jobs_in_the_way(&self) -> Result<Vec<Job>> {
        let mut jobs = jobs::parse(&self.run(&SQUEUE).await?)?;
        jobs.retain(|job| self.interruption.would_end(job));
        Ok(jobs)
    }

    pub async fn jobs(&self) -> Jobs {
        match self.jobs_in_the_way().await {
            Ok(jobs) => Jobs::Known(jobs),
            Err(_) if self.is_at_rest().await => Jobs::Known(Vec::new()),
            Err(error) => Jobs::Unknown(format!("{error:#}")),
        }
    }

    /// Whether control runs no Slurm, and the nodes themselves say that they have no job. A cluster
    /// whose creation or reimaging was cut off is so, and could otherwise never be finished.
    async fn is_at_rest(&self) -> bool {
        let has_no = async |server: &Server, process: &str| {
            let script = ["sh", "-c", HAS_NO_PROCESS, "sh", process];
            self.shell.run(server, &script).await.is_ok()
        };
        let Ok(controller) = self.controller() else {
            return false;
        };
        let Interruption {
            hosts,
            stops_all_jobs,
            ..
        } = self.interruption;
        let servers = self.shell.owned.servers.values();
        let at_stake = servers
            .filter(|it| it.is_in_service() && (*stops_all_jobs || hosts.contains(&it.host)));
        let answers = stream::iter(at_stake).map(|server| has_no(server, "slurmstepd"));
        has_no(controller, "slurmctld").await && answers.buffer_unordered(AT_ONCE).all(ready).await
    }

    /// The nodes stay drained until `site.yml` has configured them again.
    pub async fn clear_the_way(&self, spec: &Spec) -> Result<()> {
        if spec.is_absent() || self.is_at_rest().await {
            return Ok(());
        }
        if !waits_for_jobs(spec) {
            if let Err(error) = self.end_jobs().await {
                (self.show)(&format!("Warning: going on without Slurm: {error:#}"))?;
            }
            return Ok(());
        }
        let mut drained = BTreeSet::new();
        let limit = Duration::from_secs(spec.vars.cluster_drain_timeout.into());
        let outcome = self.wait_for_jobs(limit, &mut drained).await;
        if outcome.is_err() && !drained.is_empty() {
            self.change(NodeChange::Undrain.command(&drained, None))
                .await
                .ok();
        }
        outcome
    }

    async fn wait_for_jobs(&self, limit: Duration, drained: &mut BTreeSet<String>) -> Result<()> {
        let started = Instant::now();
        let mut reminded: Option<Instant> = None;
        loop {
            // Each time, since a `site.yml` that runs meanwhile resumes them.
            drained.extend(self.drain().await?);
            let jobs: Vec<_> = self
                .jobs_in_the_way()
                .await?
                .iter()
                .map(Job::to_string)
                .collect();
            if jobs.is_empty() {
                return Ok(());
            }
            if started.elapsed() >= limit {
                bail!(
                    "Nothing was changed: after {} s (cluster_drain_timeout) these jobs still run:\n  {}\n\
                     Run again when they have ended, or cancel them with scancel first. \
                     An admin can end them with -e cluster_end_jobs=true",
                    limit.as_secs(),
                    jobs.join("\n  ")
                );
            }
            if reminded.is_none_or(|at| at.elapsed() > REMINDER) {
                (self.show)(&format!("Waiting for {}", jobs.join("; ")))?;
                reminded = Some(Instant::now());
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn end_jobs(&self) -> Result<()> {
        self.drain().await?;
        let jobs = self.jobs_in_the_way().await?;
        if !jobs.is_empty() {
            let ids = jobs.iter().map(|job| &*job.id);
            self.run(&Vec::from_iter(["scancel"].into_iter().chain(ids)))
                .await?;
        }
        self.wait_for_jobs(REMINDER, &mut BTreeSet::new()).await
    }

    /// Returns the nodes that were not drained before. An admin's own drain keeps its reason.
    async fn drain(&self) -> Result<Vec<String>> {
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut newly = Vec::new();
        let states = drain::parse(&self.run(&SINFO).await?)?;
        let given = self.interruption.reason.as_deref();
        let is_changing = given.map_or(NODE_IS_CHANGING.into(), |it| {
            drain::reason(it, NODE_IS_CHANGING)
        });
        for (name, state) in &states {
            let reason = match self.interruption.hosts.contains(name) {
                true => &is_changing,
                false if self.interruption.stops_all_jobs => CONTROL_IS_CHANGING,
                false => continue,
            };
            let is_drained = state.has(NodeFlag::Drain);
            // Control keeps its own reason, and a node that is launching is drained once it is up.
            let is_left_to_control =
                state.is_launching() || (reason == CONTROL_IS_CHANGING && is_drained);
            if !state.is_held_by_admin()
                && !is_left_to_control
                && (!is_drained
                    || (state.reason != reason && !state.reason.contains(NODE_IS_CHANGING)))
            {
                by_reason.entry(reason).or_default().push(name);
                newly.extend((!is_drained).then(|| name.clone()));
            }
        }
        for (reason, nodes) in by_reason {
            (self.show)(&format!("Draining {}", hostlist::fold(&nodes)))?;
            self.change(NodeChange::Drain.command(nodes, Some(reason)))
                .await?;
        }
        Ok(newly)
    }
}

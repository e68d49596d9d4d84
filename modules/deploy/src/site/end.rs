//! The end of each stage of a run: what it hands over, or how it sums the run up.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use muster_converge::nodes::Run;
use muster_services::base::slurm::daemons::ceiling;
use muster_services::context::Context as Node;
use muster_slurm::hostlist;
use serde_json::json;

use super::driver::{Driver, STATE};
use super::handover::{Handover, HostOutcome};
use crate::dialogue::{self};
use crate::variables::{self};

impl Driver<'_, '_> {
    /// Hands over to the tasks that follow, or sums the run up.
    pub async fn end(&mut self, outcome: Result<()>, handover: &Handover) -> Result<()> {
        for (warning, hosts) in std::mem::take(&mut self.run.warnings) {
            self.task
                .warn(format!("{}: {warning}", hostlist::fold(hosts)));
        }
        if !self.run.progress.applied.is_empty() {
            self.task.change();
        }
        let is_last = self.stage.until.is_none();
        if outcome.is_err() && self.lease.terms().is_some() {
            self.record(false).await.ok();
        }
        if (is_last || outcome.is_err()) && !self.is_guest {
            self.lease.release();
        }
        let has_run_hooks = self.stage.from.is_some() && !self.task.check_mode;
        let has_begun = has_run_hooks || !self.run.progress.applied.is_empty();
        let mut problems = self.run.progress.failures.clone();
        for (_, why) in problems
            .iter_mut()
            .filter(|(host, _)| !self.run.targets.contains(*host) && *host != self.run.control())
        {
            *why = format!(
                "it is outside --limit, and what it knows of the other nodes is out of date: {why}"
            );
        }
        problems.extend(self.state.not_ready.clone());
        if let Err(error) = outcome {
            return Err(stopped(error, problems, self.run.control(), has_begun));
        }
        if !is_last || !self.run.selection.is_site {
            hand_over(
                &self.run,
                handover,
                if is_last {
                    &problems
                } else {
                    &self.run.progress.failures
                },
            )?;
            if !is_last {
                self.state.progress = std::mem::take(&mut self.run.progress);
                handover.put(STATE, &self.state)?;
            }
            return Ok(());
        }
        if !self.run.progress.applied.is_empty() {
            dialogue::show(&format!(
                "Changed {}.",
                hostlist::fold(self.run.progress.applied.keys())
            ))?;
        }
        let verb = if self.task.check_mode {
            "can be"
        } else {
            "are"
        };
        ensure!(
            problems.is_empty(),
            "The other nodes {verb} configured, but these are not ready:{}\nMend this, and run again.",
            listed(problems)
        );
        Ok(())
    }
}

/// Hosts with the same problem are one line.
fn listed(problems: BTreeMap<String, String>) -> String {
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    problems
        .into_iter()
        .for_each(|(host, why)| hosts.entry(why).or_default().push(host));
    String::from_iter(
        hosts
            .iter()
            .map(|(why, hosts)| format!("\n  {}: {why}", hostlist::fold(hosts))),
    )
}

/// The cause, with the nodes that had failed by themselves.
fn stopped(
    cause: anyhow::Error,
    mut problems: BTreeMap<String, String>,
    control: &str,
    has_begun: bool,
) -> anyhow::Error {
    let is_controls = problems.remove(control).is_some();
    let cause = format!("{cause:#}");
    match (has_begun, is_controls) {
        (true, _) => anyhow!(
            "The run did not finish, and the cluster may not work:\n  {}{}\nMend this, and run again.",
            cause.replace(
                "Nothing was changed, because of this:",
                "The inventory has faults:"
            ),
            listed(problems)
        ),
        (false, true) => anyhow!(
            "Nothing was changed, because of this:\n  {cause}{}",
            listed(problems)
        ),
        (false, false) => anyhow!(cause),
    }
}

/// Leaves each host's outcome, and the secrets, for the tasks that follow.
pub fn hand_over(
    run: &Run,
    handover: &Handover,
    problems: &BTreeMap<String, String>,
) -> Result<()> {
    for host in &run.targets {
        let mut facts = variables::facts_of(run, host)
            .and_then(|it| it.as_object().cloned())
            .unwrap_or_default();
        if !facts.is_empty() {
            facts.insert(
                "role_variables".into(),
                json!(run.manifest(host).role_variables),
            );
            facts.insert(
                "slurm_ceiling".into(),
                json!(
                    ceiling(&Node {
                        site: &run.site(),
                        node: &run.nodes[host]
                    })
                    .ok()
                ),
            );
        }
        let outcome = HostOutcome {
            changed: run.progress.applied.contains_key(host),
            failure: problems.get(host).cloned(),
            facts,
        };
        handover.put(&format!("outcomes/{host}"), &outcome)?;
    }
    run.secrets
        .iter()
        .filter(|_| run.selection.is_site || run.selection.has("secrets"))
        .try_for_each(|secrets| handover.put("secrets", secrets))
}

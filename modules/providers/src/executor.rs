//! Runs a plan's steps, as many at once as their order and the bound allow.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::{Result, bail};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use muster_cluster::plan::{Op, Plan, Step, StepId};
use muster_cluster::render;

/// A step that fails holds back only the steps that depend on it. When `report` fails nobody is
/// watching any more, and the run ends there.
pub async fn apply(
    plan: &Plan,
    parallelism: usize,
    run: impl AsyncFn(&Op) -> Result<()>,
    report: impl Fn(&str) -> Result<()>,
) -> Result<()> {
    let mut subjects = BTreeMap::new();
    for change in &plan.changes {
        let subject = render::subject(&plan.cluster.cluster_name, &change.subject);
        subjects.extend(change.steps.iter().map(|step| (step.id, subject.clone())));
    }
    let mut queue = Queue::new(plan.steps());
    let mut running = FuturesUnordered::new();
    let (mut done, mut failures) = (BTreeSet::new(), Vec::new());
    loop {
        while running.len() < parallelism
            && let Some(step) = queue.next_ready()
        {
            report(&format!(
                "{}: {}...",
                subjects[&step.id],
                render::verbs(&step.op).0
            ))?;
            let (started, run) = (Instant::now(), &run);
            running.push(async move { (step, run(&step.op).await, started.elapsed()) });
        }
        let Some((step, outcome, took)) = running.next().await else {
            break;
        };
        let (subject, (doing, did)) = (&subjects[&step.id], render::verbs(&step.op));
        match outcome {
            Ok(()) => {
                report(&format!(
                    "{subject}: {did} after {:.1} s",
                    took.as_secs_f32()
                ))?;
                done.insert(step.id);
                queue.succeeded(step.id);
            }
            Err(error) => {
                report(&format!("{subject}: failed"))?;
                failures.push(format!("{subject}: {doing} failed: {error:#}"));
            }
        }
    }
    if failures.is_empty() {
        return Ok(());
    }
    let unfinished: BTreeSet<_> = subjects
        .iter()
        .filter(|(id, _)| !done.contains(id))
        .map(|(_, it)| &**it)
        .collect();
    bail!(
        "{} of {} steps are done; the next run goes on from there.\n  - {}\nNot finished: {}",
        done.len(),
        subjects.len(),
        failures.join("\n  - "),
        Vec::from_iter(unfinished).join(", ")
    )
}

struct Queue<'a> {
    ready: BTreeMap<StepId, &'a Step>,
    /// How many steps each step still waits for.
    waiting: BTreeMap<StepId, usize>,
    dependants: BTreeMap<StepId, Vec<&'a Step>>,
}

impl<'a> Queue<'a> {
    fn new(steps: impl Iterator<Item = &'a Step>) -> Self {
        let mut queue = Self {
            ready: BTreeMap::new(),
            waiting: BTreeMap::new(),
            dependants: BTreeMap::new(),
        };
        for step in steps {
            queue.waiting.insert(step.id, step.after.len());
            for earlier in &step.after {
                queue.dependants.entry(*earlier).or_default().push(step);
            }
            if step.after.is_empty() {
                queue.ready.insert(step.id, step);
            }
        }
        queue
    }

    fn next_ready(&mut self) -> Option<&'a Step> {
        self.ready.pop_first().map(|(_, step)| step)
    }

    fn succeeded(&mut self, id: StepId) {
        for step in self.dependants.remove(&id).unwrap_or_default() {
            let waiting = self
                .waiting
                .entry(step.id)
                .and_modify(|count| *count -= 1)
                .or_default();
            if *waiting == 0 {
                self.ready.insert(step.id, step);
            }
        }
    }
}

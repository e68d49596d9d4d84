//! Runs a plan's steps, as many at once as their order and the bound allow.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use muster_planner::plan::{Op, Plan, Step, StepId, Subject};
use muster_planner::render;
use tokio::time::{Instant, timeout};

/// After so long with no news, a line says what is under way.
const QUIET_FOR: Duration = Duration::from_secs(30);

/// A step that fails holds back only the steps that depend on it. When `report` fails nobody is
/// watching any more, and the run ends there.
pub async fn apply(
    plan: &Plan,
    parallelism: usize,
    run: impl AsyncFn(&Op) -> Result<()>,
    report: impl Fn(&str) -> Result<()>,
) -> Result<()> {
    let cluster = &plan.cluster.cluster_name;
    let mut unfinished = BTreeMap::new();
    for change in &plan.changes {
        unfinished.extend(change.steps.iter().map(|step| (step.id, &change.subject)));
    }
    let mut queue = Queue::new(plan.steps());
    let (mut running, mut under_way) = (FuturesUnordered::new(), BTreeMap::new());
    // A quota or an outage fails hundreds of steps with the same words.
    let mut failures: BTreeMap<String, Vec<&Subject>> = BTreeMap::new();
    loop {
        while running.len() < parallelism.max(1)
            && let Some(step) = queue.next_ready()
        {
            report(&format!(
                "{}: {}...",
                render::subject(cluster, unfinished[&step.id]),
                render::verbs(&step.op).0
            ))?;
            under_way.insert(step.id, Instant::now());
            let run = &run;
            running.push(async move { (step, run(&step.op).await) });
        }
        let Ok(next) = timeout(QUIET_FOR, running.next()).await else {
            let longest = under_way.values().map(Instant::elapsed).max();
            report(&format!(
                "Still working on {} ({} s)...",
                render::subjects(cluster, under_way.keys().map(|id| unfinished[id])),
                longest.unwrap_or_default().as_secs()
            ))?;
            continue;
        };
        let Some((step, outcome)) = next else {
            break;
        };
        let took = under_way[&step.id].elapsed();
        under_way.remove(&step.id);
        let subject = render::subject(cluster, unfinished[&step.id]);
        let did = render::verbs(&step.op).1;
        match outcome {
            Ok(()) => {
                report(&format!(
                    "{subject}: {did} after {:.1} s",
                    took.as_secs_f32()
                ))?;
                unfinished.remove(&step.id);
                queue.succeeded(step.id);
            }
            Err(error) => {
                report(&format!("{subject}: failed"))?;
                let alike = failures.entry(format!("could not be {did}: {error:#}"));
                alike.or_default().push(unfinished[&step.id]);
            }
        }
    }
    if unfinished.is_empty() {
        return Ok(());
    }
    let failures = failures.into_iter().map(|(failure, subjects)| {
        format!("\n  - {} {failure}", render::subjects(cluster, subjects))
    });
    let steps = plan.steps().count();
    bail!(
        "{} of {steps} steps are done; the next run goes on from there.{}\nNot finished: {}",
        steps - unfinished.len(),
        String::from_iter(failures),
        render::subjects(cluster, unfinished.into_values())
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

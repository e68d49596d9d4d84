//! Bringing every job of a restored queue to rest.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster_slurm::drain::{self, SINFO};
use muster_slurm::hostlist;
use muster_slurm::state::{JobState, NodeChange, NodeFlag};

use super::controller::Controller;

const SETTLE_LIMIT: Duration = Duration::from_secs(120);
/// How many jobs go into one command line.
const AT_ONCE: usize = 500;

#[derive(Debug, PartialEq)]
pub struct Job {
    /// Such as `7`, `8_2`, `8_[3-9%2]` or `9+1`.
    id: String,
    user: String,
    state: State,
    nodes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Held,
    Queued,
    /// It runs, is suspended, or waits for its nodes to boot.
    Started,
    /// It has ended or been requeued, and keeps its cores until its nodes say that it is gone.
    Completing,
}

pub struct Outcome {
    pub held: Vec<Job>,
    pub cancelled: Vec<Job>,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {} of {}", self.id, self.user)
    }
}

impl Job {
    fn parse(line: &str) -> Result<Self> {
        let [id, user, state, priority, nodes] = Vec::from_iter(line.trim().split('|'))
            .try_into()
            .ok()
            .with_context(|| format!("squeue printed a line that is not a job: {line}"))?;
        let state = match (JobState::from(state), priority) {
            (JobState::Completing, _) => State::Completing,
            (
                JobState::Running
                | JobState::Suspended
                | JobState::Configuring
                | JobState::Stopped
                | JobState::Signaling
                | JobState::Resizing,
                _,
            ) => State::Started,
            (_, "0") => State::Held,
            _ => State::Queued,
        };
        Ok(Self {
            id: id.to_owned(),
            user: user.to_owned(),
            state,
            nodes: match nodes {
                "" => Vec::new(),
                nodes => hostlist::expand(nodes)?,
            },
        })
    }

    /// What `scontrol` takes. An array's own id would also requeue the tasks that have finished, so it stands only
    /// for those that wait together.
    fn target(&self) -> &str {
        let id = self.id.split("_[").next().unwrap_or_default();
        id.split('+').next().unwrap_or_default()
    }
}

fn list(controller: &Controller) -> Result<Vec<Job>> {
    let format = "--Format=JobArrayId:0|,UserName:0|,State:0|,PriorityLong:0|,NodeList:0";
    let squeue = controller.command("squeue").env("SLURM_BITSTR_LEN", "0");
    let printed = squeue.args(["--all", "--noheader", format]).run()?;
    printed.lines().map(Job::parse).collect()
}

/// Holds what can be held, as its owner would, and cancels the rest.
pub fn hold_all(controller: &Controller) -> Result<Outcome> {
    let (started, mut cancelled) = (Instant::now(), Vec::new());
    loop {
        let jobs = list(controller)?;
        let restless = Vec::from_iter(jobs.iter().filter(|job| job.state != State::Held));
        if restless.is_empty() {
            return Ok(Outcome {
                held: jobs,
                cancelled,
            });
        }
        ensure!(
            started.elapsed() < SETTLE_LIMIT,
            "these jobs can be neither held nor cancelled: {}",
            Vec::from_iter(restless.iter().map(|job| &*job.id)).join(", ")
        );
        cancelled.extend(hold_or_cancel(controller, State::Started, "requeuehold")?);
        free_nodes(controller)?;
        cancelled.extend(hold_or_cancel(controller, State::Queued, "uhold")?);
        sleep(Duration::from_millis(200));
    }
}

/// Slurm refuses to requeue an interactive job or one with `--no-requeue`, and to hold one of `scrontab`.
/// Returns the jobs that it has cancelled.
fn hold_or_cancel(controller: &Controller, state: State, verb: &str) -> Result<Vec<Job>> {
    let left = || {
        let jobs = list(controller)?.into_iter();
        anyhow::Ok(Vec::from_iter(jobs.filter(|job| job.state == state)))
    };
    // Before anything is cancelled, each is tried alone.
    for at_once in [AT_ONCE, 1] {
        for jobs in left()?.chunks(at_once) {
            let ids = Vec::from_iter(jobs.iter().map(Job::target)).join(",");
            controller.command("scontrol").args([verb, &ids]).output()?;
        }
    }
    let refused = left()?;
    for jobs in refused.chunks(AT_ONCE) {
        let scancel = controller.command("scancel").arg("--cron");
        scancel.args(jobs.iter().map(Job::target)).output()?;
    }
    Ok(refused)
}

/// Slurm waits for no word from a node that is down. An admin's drain stays.
fn free_nodes(controller: &Controller) -> Result<()> {
    let completing = list(controller)?
        .into_iter()
        .filter(|job| job.state == State::Completing);
    let busy = BTreeSet::from_iter(completing.flat_map(|job| job.nodes));
    let states = drain::parse(&controller.command(SINFO[0]).args(&SINFO[1..]).run()?)?;
    let mut by_drain: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, state) in states.iter().filter(|(name, _)| busy.contains(*name)) {
        let reason = state.has(NodeFlag::Drain).then_some(&state.reason);
        by_drain.entry(reason).or_default().push(name);
    }
    for (drain, nodes) in by_drain {
        let update = |change: NodeChange, reason| {
            let command = change.command(&nodes, reason);
            controller.command(&command[0]).args(&command[1..]).run()
        };
        update(NodeChange::Down, Some("muster: restore"))?;
        update(NodeChange::Resume, None)?;
        if let Some(reason) = drain {
            update(NodeChange::Drain, Some(reason))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_task_is_requeued_without_its_array() {
        let read = |line| {
            Job::parse(line)
                .map(|job| (job.target().to_owned(), job.state))
                .unwrap()
        };
        assert_eq!(
            read("8_2|bob|RUNNING|1|cpu-0"),
            ("8_2".into(), State::Started)
        );
        assert_eq!(
            read("8_[3-9%2]|bob|PENDING|1|"),
            ("8".into(), State::Queued)
        );
        assert_eq!(
            read("9+1|bob|SUSPENDED|0|cpu-[0-1]"),
            ("9".into(), State::Started)
        );
        assert_eq!(read("7|bob|REQUEUE_HOLD|0|"), ("7".into(), State::Held));
    }
}

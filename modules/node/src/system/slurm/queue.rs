//! Slurm's queue, and the refusal of a change that would end some of its jobs. Each `change` completes "This would".

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use muster_protocol::Program;
use muster_protocol::failure::Failure;
use muster_slurm::jobs::{self, Job, SQUEUE};

const WAY_OUT: &str = "go on at their cost with -e cluster_end_jobs=true";

pub fn list(options: &[&str]) -> Result<Vec<Job>> {
    jobs::parse(
        &Program::new(SQUEUE[0])
            .args(&SQUEUE[1..])
            .args(options)
            .run()?,
    )
}

pub fn all(change: &str) -> Result<Vec<Job>> {
    list(&[]).with_context(|| {
        format!("This would {change}, and Slurm cannot say which jobs run. Start slurmctld, or {WAY_OUT}")
    })
}

pub fn running(change: &str) -> Result<Vec<Job>> {
    let mut jobs = all(change)?;
    jobs.retain(|job| !job.nodes.is_empty());
    Ok(jobs)
}

/// Fails unless `lost` is empty. `advice` is empty, or sentences that end in a space.
pub fn refuse(
    change: &str,
    lost: impl IntoIterator<Item = impl ToString>,
    advice: &str,
) -> Result<()> {
    let lost = String::from_iter(
        lost.into_iter()
            .map(|job| format!("\n  {}", job.to_string())),
    );
    if lost.is_empty() {
        return Ok(());
    }
    Err(Failure::input(format!(
        "This would {change} under these jobs, so it was not done:{lost}\n\
         {advice}Run again when they have ended, or {WAY_OUT}"
    )))
}

/// The ids of running and queued jobs. Without a Slurm that answers, as on a control that has just been rebuilt,
/// no job is known.
pub fn by_uid() -> HashMap<u32, BTreeSet<String>> {
    let squeue = Program::new("squeue").args(["--all", "--noheader", "--format=%U %A"]);
    let mut jobs: HashMap<_, BTreeSet<_>> = HashMap::new();
    for line in squeue.run().unwrap_or_default().lines() {
        if let Some((Ok(uid), job)) = line.split_once(' ').map(|(uid, job)| (uid.parse(), job)) {
            jobs.entry(uid).or_default().insert(job.to_owned());
        }
    }
    jobs
}

pub fn controller_runs() -> bool {
    let is_active = Program::new("systemctl").args(["is-active", "--quiet", "slurmctld"]);
    is_active.run().is_ok()
}

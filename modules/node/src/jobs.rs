//! The guard for jobs, for the modules that run on control.

use anyhow::{Context, Result, ensure};
use muster_protocol::Program;
use muster_slurm::jobs::{self, Job, SQUEUE};

const WAY_ON: &str = "let them end with -e cluster_end_jobs=true";

/// `change` says what needs to know, such as "a new munge key".
pub fn queue(change: &str) -> Result<Vec<Job>> {
    let printed = Program::new(SQUEUE[0]).args(&SQUEUE[1..]).run();
    jobs::parse(&printed.with_context(|| {
        format!("{change} could end jobs, and Slurm cannot say which; start slurmctld, or {WAY_ON}")
    })?)
}

pub fn running(change: &str) -> Result<Vec<Job>> {
    let mut jobs = queue(change)?;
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
    ensure!(
        lost.is_empty(),
        "{change} was not applied, since it could end these jobs:{lost}\n\
         {advice}Run again when they have ended, or {WAY_ON}"
    );
    Ok(())
}

pub fn controller_runs() -> bool {
    let is_active = Program::new("systemctl").args(["is-active", "--quiet", "slurmctld"]);
    is_active.run().is_ok()
}

//! The guard for a change that takes files away from running jobs.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_protocol::{Program, Task};

use crate::system::host::processes;
use crate::system::slurm::queue;

/// Muster's drop-in file, which only control has.
pub const CONTROLLER_UNIT: &str = "/etc/systemd/system/slurmctld.service.d/muster.conf";
/// Twice the time after which Slurm kills a job that ignores the first signal.
const END_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Guard {
    end_jobs: bool,
    covers_cluster: bool,
}

impl Guard {
    /// For what only this node's jobs use.
    pub fn of_node(end_jobs: bool) -> Self {
        Self {
            end_jobs,
            covers_cluster: false,
        }
    }

    /// For what control serves to every job. On another node, it is [`Self::of_node`].
    pub fn of_server(end_jobs: bool) -> Self {
        Self {
            end_jobs,
            covers_cluster: Path::new(CONTROLLER_UNIT).exists(),
        }
    }

    /// `change` completes "This would".
    pub fn check(self, change: &str) -> Result<()> {
        if self.end_jobs {
            return Ok(());
        }
        match self.covers_cluster {
            true => queue::refuse(change, queue::running(change)?, ""),
            false => queue::refuse(change, describe(&on_this_node()), ""),
        }
    }

    /// Ends this node's jobs, if the admin has said so. Every other node ends its own.
    pub fn clear_the_way(self, task: &mut Task) {
        let ids = on_this_node();
        if !self.end_jobs || ids.is_empty() || task.check_mode {
            return;
        }
        let names = describe(&ids).join("; ");
        let cancel = Program::new("scancel").arg("--quiet");
        if let Err(error) = cancel.args(ids.iter().map(u32::to_string)).run() {
            return task.warn(format!("Going on without ending {names}: {error:#}"));
        }
        task.warn(format!("Ended {names}."));
        let started = Instant::now();
        while !on_this_node().is_disjoint(&ids) && started.elapsed() < END_LIMIT {
            sleep(Duration::from_millis(200));
        }
    }
}

/// Each job has a `slurmstepd` on each of its nodes, so this needs no controller.
fn on_this_node() -> BTreeSet<u32> {
    let steps = processes::of_root().filter(|process| process.name() == "slurmstepd");
    steps
        .filter_map(|process| job_of_step(&process.read("cmdline")))
        .collect()
}

fn job_of_step(title: &str) -> Option<u32> {
    let (job, _step) = title.strip_prefix("slurmstepd: [")?.split_once('.')?;
    job.parse().ok()
}

fn describe(ids: &BTreeSet<u32>) -> Vec<String> {
    if ids.is_empty() {
        return Vec::new();
    }
    let listed = Vec::from_iter(ids.iter().map(u32::to_string)).join(",");
    match queue::list(&[&format!("--jobs={listed}")]) {
        Ok(jobs) if !jobs.is_empty() => jobs.iter().map(ToString::to_string).collect(),
        _ => ids.iter().map(|id| format!("job {id}")).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::job_of_step;

    #[test]
    fn only_a_steps_daemon_stands_for_a_job() {
        assert_eq!(job_of_step("slurmstepd: [12.extern]\0\0"), Some(12));
        assert_eq!(job_of_step("slurmstepd: [7.0]"), Some(7));
        // With cgroup v2, this one runs as long as the node does.
        assert_eq!(job_of_step("/usr/sbin/slurmstepd\0infinity\0"), None);
    }
}

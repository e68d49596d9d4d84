//! Ends a user's logins by uid, since compute nodes have no logind sessions to end.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use rustix::process::Signal;

use crate::system::host::processes::{self, Process};
use crate::system::slurm::queue;

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Leaver {
    pub name: String,
    pub uid: u32,
    pub ends_jobs: bool,
    /// The Slurm jobs that the account is kept for.
    pub waits_for: BTreeSet<String>,
}

fn job_of_process(process: &Process) -> Option<String> {
    process.read("cgroup").lines().find_map(job_of)
}

/// The job of a cgroup such as `.../slurmstepd.scope/job_7/step_0`. The extern step holds ssh
/// logins, and below `user@` the user chooses the names, so neither counts.
fn job_of(cgroup: &str) -> Option<String> {
    let parts: Vec<_> = cgroup.split('/').collect();
    let slurm = parts.iter().position(|part| part.contains("slurm"))?;
    let step = parts.iter().position(|part| part.starts_with("step_"))?;
    let delegated = parts.iter().any(|part| part.starts_with("user@"));
    (slurm + 1 < step && parts[step] != "step_extern" && !delegated)
        .then(|| parts[step - 1].trim_start_matches("job_").to_owned())
}

/// The Slurm jobs that run here, or that the queue has, by uid. A job needs its user's account on control and on any
/// node that it may start on, and their home.
pub fn jobs() -> Result<HashMap<u32, BTreeSet<String>>> {
    let mut jobs = queue::by_uid();
    for process in processes::all()? {
        if let Some(job) = job_of_process(&process)
            && let Some(uid) = process.uid()
        {
            jobs.entry(uid).or_default().insert(job);
        }
    }
    Ok(jobs)
}

/// Those of the users who are removed by force. Another node may have been first.
pub fn cancel_jobs(leaving: &[Leaver], jobs: &HashMap<u32, BTreeSet<String>>) {
    let forced = leaving.iter().filter(|leaver| leaver.ends_jobs);
    for ids in forced.filter_map(|leaver| jobs.get(&leaver.uid)) {
        Program::new("scancel")
            .arg("--quiet")
            .args(ids)
            .output()
            .ok();
    }
}

/// Kills until none is left, as they may fork meanwhile.
pub fn end(leaving: &[Leaver], task: &mut Task) -> Result<()> {
    if leaving.is_empty() {
        return Ok(());
    }
    let leavers: HashMap<_, _> = leaving.iter().map(|leaver| (leaver.uid, leaver)).collect();
    let leaver_of = |process: &Process| {
        let leaver = *leavers.get(&process.uid()?)?;
        (leaver.ends_jobs || job_of_process(process).is_none()).then_some(leaver)
    };
    let start = Instant::now();
    loop {
        let found = Vec::from_iter(processes::all()?.filter_map(|it| Some((leaver_of(&it)?, it))));
        for (leaver, _) in &found {
            task.record(Verb::End.of(format_args!("the processes of {}", leaver.name)));
        }
        let Some((leaver, first)) = found.first().filter(|_| !task.check_mode) else {
            return Ok(());
        };
        ensure!(
            start.elapsed() < PATIENCE,
            "process {} of the former user {} does not end; run again when it has",
            first.id(),
            leaver.name
        );
        for (_, process) in found {
            process.signal_if(Signal::KILL, |it| leaver_of(it).is_some());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(test)]
mod tests {
    use super::job_of;

    #[test]
    fn only_a_step_of_slurms_own_is_a_job() {
        for cgroup in [
            "0::/system.slice/slurmstepd.scope/job_7/step_batch/user/task_0",
            "0::/system.slice/cpu-0_slurmstepd.scope/job_7/step_0/user",
            "4:freezer:/slurm/uid_2001/job_7/step_0",
        ] {
            assert_eq!(job_of(cgroup).as_deref(), Some("7"), "{cgroup}");
        }
        for cgroup in [
            "0::/system.slice/ssh.service",
            "0::/system.slice/slurmstepd.scope/job_7/step_extern/user/task_special",
            "0::/user.slice/user-2001.slice/user@2001.service/slurm/job_7/step_0",
        ] {
            assert_eq!(job_of(cgroup), None, "{cgroup}");
        }
    }
}

//! Ends a user's logins by uid, since compute nodes have no logind sessions to end.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};

use super::plan::Leaver;
use crate::system::queue;

const PATIENCE: Duration = Duration::from_secs(10);

struct Process {
    pid: Pid,
    uid: u32,
    job: Option<String>,
}

impl Process {
    /// `None` when it has ended.
    fn read(pid: Pid) -> Option<Self> {
        // The process chooses its name, which need not be UTF-8.
        let read = |file| {
            let bytes = fs::read(format!("/proc/{}/{file}", pid.as_raw_nonzero())).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let status = read("status")?;
        let field = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()
        };
        if field("State:")? == "Z" && field("Threads:")? == "1" {
            return None;
        }
        Some(Self {
            pid,
            uid: field("Uid:")?.parse().ok()?,
            job: read("cgroup").and_then(|text| text.lines().find_map(job_of)),
        })
    }
}

fn all() -> Result<impl Iterator<Item = Process>> {
    let entries = fs::read_dir("/proc").context("cannot list the processes")?;
    Ok(entries.filter_map(|entry| {
        let pid = entry.ok()?.file_name().to_str()?.parse().ok()?;
        Process::read(Pid::from_raw(pid)?)
    }))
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
    for process in all()? {
        if let Some(job) = process.job {
            jobs.entry(process.uid).or_default().insert(job);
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
    let is_to_end = |process: &Process| {
        let leaver = leavers.get(&process.uid);
        leaver.is_some_and(|leaver| leaver.ends_jobs || process.job.is_none())
    };
    let start = Instant::now();
    loop {
        let found: Vec<_> = all()?.filter(is_to_end).collect();
        for process in &found {
            task.record(Verb::End.of(format_args!(
                "the processes of {}",
                leavers[&process.uid].name
            )));
        }
        if found.is_empty() || task.check_mode {
            return Ok(());
        }
        ensure!(
            start.elapsed() < PATIENCE,
            "process {} of the former user {} does not end; run again when it has",
            found[0].pid.as_raw_nonzero(),
            leavers[&found[0].uid].name
        );
        for Process { pid, .. } in found {
            // With the pidfd held, the pid cannot come to mean another process after the check.
            let handle = pidfd_open(pid, PidfdFlags::empty());
            if Process::read(pid).as_ref().is_some_and(is_to_end) {
                match handle {
                    Ok(handle) => pidfd_send_signal(handle, Signal::KILL).ok(),
                    Err(_) => kill_process(pid, Signal::KILL).ok(),
                };
            }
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

//! Holds the jobs of a backup that was restored, and gives its state to Slurm.
//!
//! A job that cannot be held is cancelled, and a warning lists both kinds. Job ids go on far above the backup's.

mod controller;
mod job_ids;
mod queue;

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};

use crate::system::slurm::written::Written;
use controller::Controller;
use job_ids::Saved;
use queue::{Job, Outcome};

/// Slurm's state as `cluster_restore` leaves it. It never changes, so a run that was killed starts again from it.
const RESTORED: &str = "slurm.restored";
const COPY: &str = "slurm.new";
const IN_USE: &str = "slurm";
/// In the state whose jobs are held.
const REPORT: &str = "restored-jobs.txt";
const DEFAULT_MAX_JOB_ID: u64 = 0x03ff_0000;

pub struct Args<'a> {
    /// Where the state volume is mounted.
    pub state_dir: &'a Path,
    /// What slurmctld is to run with.
    pub slurm_conf: &'a str,
    /// Each file of Slurm's folder, by name.
    pub files: &'a [(&'a str, &'a str)],
}

/// It must run before slurmctld starts, and does nothing unless `cluster_restore` has left a state.
pub fn finish(args: &Args, task: &mut Task) -> Result<()> {
    if args.state_dir.join(RESTORED).exists() {
        task.record(Verb::Update.of("Slurm's queue from the backup"));
        if !task.check_mode {
            restore(args, task).context(
                "The backup's jobs are not held, so Slurm stays stopped. Mend this, and run site.yml",
            )?;
        }
    }
    Ok(())
}

fn restore(args: &Args, task: &mut Task) -> Result<()> {
    let [restored, copy, in_use] = [RESTORED, COPY, IN_USE].map(|name| args.state_dir.join(name));
    // The state is in use already if a run was killed just before its end.
    if !in_use.join(REPORT).exists() {
        Controller::stop_any();
        fs::remove_dir_all(&copy).ok();
        Program::new("cp")
            .arg("--archive")
            .args([&restored, &copy])
            .run()?;
        let first_id = first_job_id(args, &restored)?;
        let controller = Controller::start(args.files, &copy, first_id)?;
        let outcome = queue::hold_all(&controller)?;
        let held_at = UNIX_EPOCH.elapsed()?.as_secs();
        // The file's time is in whole seconds.
        sleep(Duration::from_secs(1));
        controller.stop()?;
        ensure!(
            Saved::read(&copy).is_some_and(|saved| saved.time > held_at),
            "slurmctld has not saved its state; /var/log/slurm/slurmctld.log says why"
        );
        for name in ["part_state", "part_state.old"] {
            // They say that the partitions are down.
            fs::remove_file(copy.join(name)).ok();
        }
        fs::write(copy.join(REPORT), report(&outcome))?;
        Program::new("sync").arg("--file-system").arg(&copy).run()?;
        fs::rename(&copy, &in_use).with_context(|| format!("cannot make {}", in_use.display()))?;
    }
    let report = fs::read_to_string(in_use.join(REPORT))?;
    report.lines().for_each(|line| task.warn(line));
    Ok(fs::remove_dir_all(restored)?)
}

fn first_job_id(args: &Args, restored: &Path) -> Result<u64> {
    let saved = Saved::read(restored).context("the backup has no job_state that can be read")?;
    let folders = fs::read_dir(args.state_dir)?.flatten();
    let set_aside = folders.filter_map(|folder| Saved::read(&folder.path().join(IN_USE)));
    let known = set_aside
        .map(|saved| saved.next_id)
        .max()
        .unwrap_or_default();
    let highest = Written(args.slurm_conf)
        .values("MaxJobId")
        .into_iter()
        .find_map(|it| it.parse().ok());
    let now = UNIX_EPOCH.elapsed()?.as_secs();
    Ok(saved.first_unused(known, now, highest.unwrap_or(DEFAULT_MAX_JOB_ID)))
}

fn report(outcome: &Outcome) -> String {
    let kinds = [
        (
            "These jobs of the backup may have run since, and would overwrite their results, so they are held \
             until `scontrol release ID` or `scancel ID`",
            &outcome.held,
        ),
        (
            "These jobs of the backup cannot be held, so they are cancelled",
            &outcome.cancelled,
        ),
    ];
    let lines = kinds.into_iter().filter(|(_, jobs)| !jobs.is_empty());
    let lines = lines.map(|(what, jobs)| {
        let names = Vec::from_iter(jobs.iter().map(Job::to_string));
        format!("{what}: {}.\n", names.join(", "))
    });
    lines.collect()
}

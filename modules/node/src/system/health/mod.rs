//! Whether this node is fit for jobs. Whatever could hang runs in a process of its own, with a time limit.

pub mod disks;
pub mod fabric;
mod hardware;

use std::path::Path;
use std::thread;

use anyhow::{Context, Result};
use muster_protocol::Program;
use muster_requests::health::{Check, MOST_SKEW_SECONDS, SETTINGS, Settings};

use crate::system::files::file;
use crate::system::host::bounded::{self, Ending};

#[derive(Debug, PartialEq)]
pub struct Fault {
    /// Every user can read it.
    pub cause: String,
    pub mend: String,
}

impl Fault {
    fn new(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        let (cause, mend) = (cause.into(), mend.into());
        Self { cause, mend }
    }
}

/// A node that has none yet gets the checks that need none.
pub fn settings() -> Result<Settings> {
    let Some(found) = file::read(Path::new(SETTINGS))? else {
        return Ok(Settings::default());
    };
    serde_json::from_slice(&found.bytes)
        .with_context(|| format!("{SETTINGS} is damaged; run site.yml"))
}

/// The checks run at once, so that they take as long as the slowest.
pub fn faults(settings: &Settings) -> Vec<Fault> {
    let mounts = disks::watched();
    thread::scope(|scope| {
        let mut checks = Vec::new();
        for mount in &mounts {
            checks.push(
                scope.spawn(|| disks::fault(mount, settings.own_disks.contains(&mount.path))),
            );
        }
        checks.push(scope.spawn(|| hardware::memory(settings.memory_mib?)));
        checks.push(scope.spawn(|| hardware::gpus(settings.gpus)));
        checks.push(scope.spawn(|| fabric::fault(settings.needs_link)));
        checks.push(scope.spawn(clock));
        for check in &settings.checks {
            checks.push(scope.spawn(|| of_the_site(check)));
        }
        checks
            .into_iter()
            .filter_map(|check| check.join().ok()?)
            .collect()
    })
}

fn clock() -> Option<Fault> {
    let tracking = bounded::printed(Program::new("chronyc").args(["-c", "tracking"]), 5)?;
    let offset: f64 = tracking.split(',').nth(4)?.parse().ok()?;
    // The figure is left out, or the drain's reason would change at every check.
    (offset.abs() > MOST_SKEW_SECONDS as f64).then(|| {
        let cause = format!("its clock is more than {MOST_SKEW_SECONDS} s off");
        Fault::new(cause, "on {hosts}: sudo chronyc makestep")
    })
}

fn of_the_site(check: &Check) -> Option<Fault> {
    let shell = Program::new("sh").args(["-c", &check.command]);
    let words = match bounded::run(shell, check.timeout) {
        Ending::Succeeded(_) => return None,
        Ending::Failed(printed) => printed
            .trim()
            .lines()
            .next()
            .unwrap_or("it has failed")
            .to_owned(),
        Ending::Hung => format!("it takes longer than {} s", check.timeout),
    };
    let cause = format!("{}: {words}", check.name.trim());
    Some(Fault::new(
        cause,
        "it is one of health_checks; on {hosts}, `sudo muster health` runs it again",
    ))
}

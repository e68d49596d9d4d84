//! `muster health`: the node's check of itself, by hand and for slurmd.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use muster_slurm::drain::{self, UNHEALTHY};
use muster_slurm::state::{NodeChange, NodeFlag};

use crate::system::health::{faults, settings};
use crate::system::slurm::nodes;
use crate::system::systemd::systemctl;

/// While it is there, the node has no drain of its own to end, and need not ask the controller.
const HEALTHY: &str = "/run/muster-healthy";
const LAST_CHECK: &str = "/run/muster-health-checked";
/// The controller asks for the checks, so after such a gap the node may have been cut off, and have missed a run.
const SILENCE: Duration = Duration::from_secs(90);

pub fn show() -> Result<String> {
    let causes = Vec::from_iter(faults(&settings()?).into_iter().map(|it| it.cause));
    if !causes.is_empty() {
        fs::remove_file(HEALTHY).ok();
    }
    ensure!(causes.is_empty(), "{}", causes.join("\n"));
    Ok("This node is healthy.\n".into())
}

/// Drains the node while it has a fault, and ends only that drain.
pub fn tend() -> Result<String> {
    let silence = fs::metadata(LAST_CHECK)
        .and_then(|it| it.modified())
        .ok()
        .and_then(|it| it.elapsed().ok());
    fs::write(LAST_CHECK, "checked\n").ok();
    if silence.is_some_and(|it| it > SILENCE) {
        systemctl("start")
            .args(["--no-block", "muster-catch-up"])
            .run()
            .ok();
    }
    let settings = settings()?;
    let fault = faults(&settings).into_iter().next();
    if fault.is_none() && Path::new(HEALTHY).exists() {
        return Ok(String::new());
    }
    let node = &settings.node;
    let state = nodes::state_of(node)?;
    let is_own_drain = state.reason.ends_with(&format!("[{UNHEALTHY}]"));
    fs::remove_file(HEALTHY).ok();
    match fault.map(|it| drain::reason(&it.cause, UNHEALTHY)) {
        None => {
            if is_own_drain {
                nodes::resume(&[node])?;
            }
            fs::write(HEALTHY, "")?;
        }
        Some(reason) => {
            let takes_jobs = !state.has(NodeFlag::Drain) && !state.has(NodeFlag::Down);
            if takes_jobs || (is_own_drain && state.reason != reason) {
                nodes::update(&[node], NodeChange::Drain, Some(&reason))?;
            }
        }
    }
    Ok(String::new())
}

//! One call to the node. Within it, what was asked is remembered, and what can wait is done once, at its end.

use anyhow::Result;
use muster_protocol::Task;

use crate::system::files::file;
use crate::system::{packages, systemd};

/// Also what a module that fails has put off is done.
pub fn run<T>(task: &mut Task, work: impl FnOnce(&mut Task) -> Result<T>) -> Result<T> {
    // A session's earlier call may have ended in a panic.
    packages::forget();
    systemd::forget();
    let outcome = work(task);
    if let Err(error) = systemd::settle().and(file::sync_folders()) {
        task.fail(format!("{error:#}"));
    }
    outcome
}

//! The munge key changes only while no job runs: until all nodes have the new one, no step can start or report.

use std::fs;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_protocol::Secret;

use crate::system::slurm::queue;

const CHANGE: &str = "change the munge key";

pub fn check_no_job_runs() -> Result<()> {
    queue::refuse(CHANGE, queue::running(CHANGE)?, "")
}

/// The key that the controller runs with, when it is not `wanted`: after a rotation that was cut off, or
/// an edit of `secrets_munge_key`.
pub fn other_key_in_use(wanted: &Secret) -> Option<Secret> {
    let in_use = fs::read("/etc/munge/munge.key").ok()?;
    let wanted = String::from_iter(wanted.expose().split_whitespace());
    let differs = BASE64_STANDARD.decode(wanted).is_ok_and(|it| it != in_use);
    (differs && queue::controller_runs()).then(|| BASE64_STANDARD.encode(in_use).into())
}

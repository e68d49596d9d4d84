//! One piece of work on a host at a time, which a deploy host can wait for.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::Result;

use super::runtime::RUNTIME;

/// `None` while other work has the host.
pub fn take(host: &str) -> Result<Option<File>> {
    let folder = Path::new(RUNTIME).join("locks");
    fs::create_dir_all(&folder)?;
    let file = File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(folder.join(host))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

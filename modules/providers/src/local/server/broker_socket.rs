//! The socket on control's disk at which the broker listens.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::paths::{Paths, SEED};
use crate::local::host::process::{own_command, start_lasting, wait_until};
use crate::local::store::{ServerRecord, Store};

pub const SOCKET: &str = "provider";

const START_LIMIT: Duration = Duration::from_secs(30);

pub fn path_on_control() -> String {
    format!("{SEED}/{SOCKET}")
}

pub fn seed(store: &Store, control: &ServerRecord) -> PathBuf {
    Paths::of(store, &control.id)
        .disk(&control.disk_id)
        .join("seed")
}

pub fn socket(store: &Store, control: &ServerRecord) -> PathBuf {
    seed(store, control).join(SOCKET)
}

/// Starts the broker. One that was running ends when it finds its socket replaced.
pub fn start(store: &Store, control: &ServerRecord) -> Result<()> {
    let socket = socket(store, control);
    fs::remove_file(&socket).ok();
    start_lasting(
        &own_command(&["broker", &store.root().to_string_lossy(), &control.id.0])?,
        &[],
    )?;
    ensure!(
        wait_until(START_LIMIT, || socket.exists()),
        "the broker did not start"
    );
    Ok(())
}

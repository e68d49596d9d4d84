//! The number of the newest configuration that this node has been given.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::system::files::file;
use crate::system::files::stored::Stored;

#[derive(Default, Deserialize, Serialize)]
struct Record {
    generation: u64,
    /// The one that it had before.
    #[serde(default)]
    previous: u64,
}

fn file() -> Stored<'static> {
    Stored {
        path: Path::new("/etc/muster/generation"),
        format: 1,
        folder_mode: 0o755,
        mode: 0o644,
        way_out: "delete it",
    }
}

/// It is 0 on a node that has had none.
pub fn current() -> Result<u64> {
    Ok(file().read::<Record>()?.generation)
}

pub fn previous() -> Result<u64> {
    Ok(file().read::<Record>()?.previous)
}

/// A run and the node's own mending take turns.
pub fn lock() -> Result<File> {
    file::lock("/run/muster-converge.lock")
}

pub fn advance_to(generation: u64) -> Result<()> {
    let current = current()?;
    ensure!(
        current <= generation,
        "This node has had generation {current} of the configuration, and this run brings the older {generation}, \
         so nothing was changed. Another run has overtaken this one; run again"
    );
    match current == generation {
        true => Ok(()),
        false => file().write(&Record {
            generation,
            previous: current,
        }),
    }
}

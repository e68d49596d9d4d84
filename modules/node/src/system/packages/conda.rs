//! A folder of conda packages, for programs that no distribution has.

use anyhow::{Context, Result};
use muster_protocol::{Program, Task};
use muster_requests::node_service::Conda;

use super::folder;
use crate::system::host::proxy::with_proxy;

/// Returns whether any was missing.
pub fn install(conda: &Conda, task: &mut Task) -> Result<bool> {
    folder::install(&conda.path, &conda.packages, task, |wanted| {
        let cache = tempfile::tempdir_in("/var/tmp")?;
        with_proxy(Program::new(&conda.python))
            .args(["-I", "-"])
            .input(include_str!("conda.py"))
            .env("RATTLER_CACHE_DIR", cache.path())
            .env("CHANNEL", conda.channel.expose().trim())
            .arg(&conda.path)
            .args(wanted)
            .run()
            .map(drop)
            .context("cannot install the conda packages; give the node a way to their channel, or use an image that has them")
    })
}

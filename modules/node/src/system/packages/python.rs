//! A Python environment, for software that its makers publish only that way.

use std::fs;

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_service::Python;

use crate::system::host::proxy::with_proxy;

/// What was last installed, so that a run with nothing new needs no index.
const INSTALLED: &str = "muster-requirements.txt";

/// Returns whether any was missing.
pub fn install(python: &Python, task: &mut Task) -> Result<bool> {
    let wanted = Vec::from_iter(python.requirements.iter().map(|it| it.trim()));
    let installed = fs::read_to_string(python.path.join(INSTALLED)).unwrap_or_default();
    let missing = Vec::from_iter(
        wanted
            .iter()
            .filter(|it| !installed.lines().any(|line| line == **it)),
    );
    if missing.is_empty() {
        return Ok(false);
    }
    for requirement in missing {
        // The rest may be a URL with a password in it.
        let name = requirement
            .split([':', '@'])
            .next()
            .unwrap_or_default()
            .trim();
        task.record(Verb::Install.of(format_args!("{name} in {}", python.path.display())));
    }
    if task.check_mode {
        return Ok(true);
    }
    // Every user runs what is in it.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    if !python.path.join("bin/pip").exists() {
        Program::new(&python.interpreter)
            .args(["-m", "venv"])
            .arg(&python.path)
            .run()?;
    }
    let pip = with_proxy(Program::new(python.path.join("bin/pip"))).args([
        "install",
        "--quiet",
        "--no-cache-dir",
        "--no-input",
        "--",
    ]);
    pip.args(&wanted).run().context("cannot install the Python packages; give the node a way to its index, or use an image that has them")?;
    fs::write(python.path.join(INSTALLED), wanted.join("\n"))?;
    Ok(true)
}

//! A Python environment, for software that its makers publish only that way.

use std::fs;

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_service::Python;

use super::folder;
use crate::system::host::proxy::with_proxy;

/// In `pyvenv.cfg`. Python ties a user's own packages to this setting.
const SEES_OTHER_PACKAGES: &str = "include-system-site-packages = true";

/// Returns whether any was missing.
pub fn install(python: &Python, task: &mut Task) -> Result<bool> {
    let config = python.path.join("pyvenv.cfg");
    let is_open = || fs::read_to_string(&config).is_ok_and(|it| it.contains(SEES_OTHER_PACKAGES));
    let must_open = python.user_packages && !is_open();
    let was_missing = folder::install(&python.path, &python.requirements, task, |wanted| {
        // pip would count on the distribution's packages, if it saw them.
        if !python.path.join("bin/pip").exists() || is_open() {
            configure(python, &[])?;
        }
        let pip = with_proxy(Program::new(python.path.join("bin/pip"))).args([
            "install",
            "--quiet",
            "--no-cache-dir",
            "--no-input",
            "--disable-pip-version-check",
            "--",
        ]);
        pip.args(wanted).run().map(drop).context("cannot install the Python packages; give the node a way to its index, or use an image that has them")
    })?;
    if must_open {
        task.record(Verb::Write.of(config.display()));
    }
    if python.user_packages && !task.check_mode && !is_open() {
        configure(python, &["--system-site-packages", "--without-pip"])?;
    }
    Ok(was_missing)
}

/// An environment that exists keeps its packages.
fn configure(python: &Python, options: &[&str]) -> Result<()> {
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    let venv = Program::new(&python.interpreter).args(["-m", "venv"]);
    venv.args(options).arg(&python.path).run().map(drop)
}

//! The distribution's packages.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use muster_protocol::{Program, Task};

/// Returns whether any was missing.
pub fn install(wanted: &[String], task: &mut Task) -> Result<bool> {
    let missing = missing(wanted)?;
    if missing.is_empty() {
        return Ok(false);
    }
    task.change_text("packages", "", &(missing.join("\n") + "\n"));
    if !task.check_mode {
        apt_install(&missing).with_context(|| {
            format!(
                "cannot install {}; give the node a way to its package mirror, or use an image that has them",
                missing.join(", ")
            )
        })?;
    }
    Ok(true)
}

fn missing(wanted: &[String]) -> Result<Vec<&str>> {
    for name in wanted {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain),
            "packages: {name:?} is not a package's name; give names alone, one to an entry"
        );
    }
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    // It fails for a name that it has never seen, and still lists the others.
    let listing = Program::new("dpkg-query")
        .args(["--show", "--showformat=${db:Status-Status} ${Package}\n"])
        .args(wanted)
        .output()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let installed: BTreeSet<_> = (listing.lines())
        .filter_map(|line| line.strip_prefix("installed "))
        .collect();
    let names = wanted.iter().map(String::as_str);
    Ok(names.filter(|name| !installed.contains(name)).collect())
}

fn apt_install(names: &[&str]) -> Result<()> {
    // Offline, systemctl ignores a package's wish to start its daemon before it is configured.
    let unattended = |program| {
        Program::new(program)
            .env("DEBIAN_FRONTEND", "noninteractive")
            .env("SYSTEMD_OFFLINE", "1")
    };
    let apt = || unattended("apt-get").args(["--quiet", "--option=DPkg::Lock::Timeout=300"]);
    // Neither matters if the installation then works: one finishes a killed run, one finds the lists.
    (unattended("dpkg").args(["--force-confold", "--configure", "--pending"])).output()?;
    let update = apt().args(["update", "--error-on=any"]).run();
    let installed = apt()
        .args(["install", "--yes", "--no-install-recommends"])
        .arg("--option=Dpkg::Options::=--force-confold")
        .args(names)
        .run();
    match (installed, update) {
        (Err(error), Err(cause)) => Err(cause.context(error)),
        (installed, _) => installed.map(drop),
    }
}

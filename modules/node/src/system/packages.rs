//! The distribution's packages.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use muster_protocol::{Program, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use super::auto_updates;
use super::family::uses_rpm;
use crate::site_network::{dnf_options, with_proxy};

/// By package.
pub type Versions = BTreeMap<String, String>;

#[derive(Deserialize, JsonSchema)]
pub struct Ceiling {
    /// The package's name.
    package: String,
    /// The peer's version of it. Its first two numbers are the release. Without it there is no limit.
    version: Option<String>,
    /// The peer's name.
    peer: String,
}

impl Ceiling {
    pub fn check(&self, versions: &Versions) -> Result<()> {
        let Self { package, peer, .. } = self;
        if let Some((own, limit)) = versions.get(package).zip(self.version.as_ref()) {
            ensure!(
                release(own) <= release(limit),
                "{package} {own} is newer than {peer}'s {limit}, which cannot serve it; upgrade {peer} first"
            );
        }
        Ok(())
    }
}

fn release(version: &str) -> Vec<u64> {
    let without_epoch = version.split_once(':').map_or(version, |(_, rest)| rest);
    let numbers = without_epoch.split(|c: char| !c.is_ascii_digit());
    numbers.take(2).filter_map(|it| it.parse().ok()).collect()
}

/// Returns whether any was missing.
pub fn install(wanted: &[String], task: &mut Task) -> Result<bool> {
    install_beside(&versions(wanted)?, wanted, task)
}

/// For a caller that has asked for the versions already.
pub fn install_beside(installed: &Versions, wanted: &[String], task: &mut Task) -> Result<bool> {
    let missing = Vec::from_iter(
        wanted
            .iter()
            .map(String::as_str)
            .filter(|name| !installed.contains_key(*name)),
    );
    if missing.is_empty() {
        return Ok(false);
    }
    task.change_text("packages", "", &(missing.join("\n") + "\n"));
    if !task.check_mode {
        let _pause = auto_updates::pause();
        // The lists that it has may do.
        let refreshed = refresh();
        let installed = change(&["install"]).args(&missing).run();
        let outcome = match (installed, refreshed) {
            (Err(error), Err(cause)) => Err(cause.context(error)),
            (installed, _) => installed,
        };
        outcome.with_context(|| {
            format!("cannot install {}; give the node a repository that has them (site_network_repositories), or use an image that does", missing.join(", "))
        })?;
    }
    Ok(true)
}

/// Of those that are installed.
pub fn versions(names: &[String]) -> Result<Versions> {
    for name in names {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain),
            "packages: {name:?} is not a package's name; give names alone, one to an entry"
        );
    }
    if names.is_empty() {
        return Ok(Versions::new());
    }
    // It fails for a name that it has never seen, and still lists the others.
    let query = match uses_rpm() {
        true => Program::new("rpm").args([
            "--query",
            "--queryformat=installed %{NAME} %{VERSION}-%{RELEASE}\n",
        ]),
        false => Program::new("dpkg-query").args([
            "--show",
            "--showformat=${db:Status-Status} ${Package} ${Version}\n",
        ]),
    };
    let listing = query.args(names).output()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let installed = listing
        .lines()
        .filter_map(|line| line.strip_prefix("installed ")?.split_once(' '));
    Ok(installed
        .map(|(name, version)| (name.into(), version.into()))
        .collect())
}

/// It removes no package.
const APT_UPGRADE: [&str; 2] = ["upgrade", "--with-new-pkgs"];

/// What [`upgrade`] would install.
pub fn upgrades() -> Result<Versions> {
    let _pause = auto_updates::pause();
    refresh().context("cannot reach the package mirror")?;
    let listing = match uses_rpm() {
        // In the shape of apt's lines.
        true => manager().args([
            "repoquery",
            "--upgrades",
            "--latest-limit=1",
            "--queryformat=Inst %{name} (%{version}-%{release} )",
        ]),
        false => change(&APT_UPGRADE).arg("--simulate"),
    };
    let listing = listing.run()?;
    let upgrades = listing.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("Inst ")?.split_once(' ')?;
        Some((
            name.into(),
            rest.split_once('(')?.1.split(' ').next()?.into(),
        ))
    });
    Ok(upgrades.collect())
}

pub fn upgrade() -> Result<()> {
    let _pause = auto_updates::pause();
    change(if uses_rpm() {
        &["upgrade"]
    } else {
        &APT_UPGRADE
    })
    .run()
    .map(drop)
}

pub fn forget_downloads() -> Result<()> {
    let _pause = auto_updates::pause();
    manager()
        .arg("clean")
        .args(uses_rpm().then_some("all"))
        .run()
        .map(drop)
}

/// Offline, systemctl ignores a package's wish to start its daemon, which Muster does in its own order.
fn unattended(program: &str) -> Program {
    Program::new(program)
        .env("DEBIAN_FRONTEND", "noninteractive")
        .env("NEEDRESTART_SUSPEND", "1")
        .env("SYSTEMD_OFFLINE", "1")
}

fn manager() -> Program {
    match uses_rpm() {
        true => with_proxy(unattended("dnf"))
            .args(["--quiet", "--assumeyes"])
            .args(dnf_options()),
        false => unattended("apt-get").args(["--quiet", "--option=DPkg::Lock::Timeout=300"]),
    }
}

fn change(verb: &[&str]) -> Program {
    match uses_rpm() {
        true => manager().args(verb).arg("--setopt=install_weak_deps=False"),
        false => manager().args(verb).args([
            "--yes",
            "--no-install-recommends",
            "--option=Dpkg::Options::=--force-confold",
        ]),
    }
}

/// It also finishes a run that was killed.
fn refresh() -> Result<()> {
    if uses_rpm() {
        return manager().args(["makecache", "--refresh"]).run().map(drop);
    }
    unattended("dpkg")
        .args(["--force-confold", "--configure", "--pending"])
        .output()?;
    manager().args(["update", "--error-on=any"]).run().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_release_is_too_new() {
        let ceiling = Ceiling {
            package: "slurmd".into(),
            version: Some("24.11.5-4".into()),
            peer: "control".into(),
        };
        let fits = |version: &str| {
            ceiling
                .check(&[("slurmd".into(), version.into())].into())
                .is_ok()
        };
        assert!(fits("24.11.7-1") && fits("24.05.8") && fits("1:23.11.1"));
        assert!(!fits("25.05.0-1"));
    }
}

//! The distribution's packages.

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_service::{Versions, is_package_name};

use super::auto_updates;
use super::family::uses_rpm;
use crate::site_network::{dnf_options, with_proxy};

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
    missing
        .iter()
        .for_each(|name| task.record(Verb::Install.of(name)));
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
        ensure!(
            is_package_name(name),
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

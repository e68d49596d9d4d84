//! The distribution's packages.

pub mod auto_updates;
pub mod conda;
mod folder;
pub mod kernel;
pub mod npm;
mod offers;
pub mod python;
pub mod repositories;
mod sources;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_facts::Kin;
use muster_requests::node_service::{Versions, is_package_name};
use muster_requests::repositories::Repository;

use crate::system::host::family;
use crate::system::host::proxy::{dnf_options, with_proxy};
use crate::system::systemd;
use repositories::Candidates;

const DPKG_STATUS: &str = "/var/lib/dpkg/status";
const DPKG_JOURNAL: &str = "/var/lib/dpkg/updates";
/// `slurm-smd` has that library too, and does not say that the two conflict.
const WITHOUT_LIBSLURM: &str = "?and(?installed,?name(^libslurm[0-9]))-";

#[derive(Default)]
struct Known {
    /// `None` for one that is not installed.
    versions: BTreeMap<String, Option<String>>,
    /// They are asked about along with any other.
    expected: BTreeSet<String>,
}

thread_local!(static KNOWN: RefCell<Known> = RefCell::default());

/// Names packages that will be asked about, so that one question does for all.
pub fn expect<'a>(names: impl IntoIterator<Item = &'a str>) {
    let names = names.into_iter().filter(|it| is_package_name(it));
    KNOWN.with_borrow_mut(|known| known.expected.extend(names.map(String::from)));
}

pub fn forget() {
    KNOWN.take();
}

/// Returns whether any was missing.
pub fn install(wanted: &[String], task: &mut Task) -> Result<bool> {
    install_from(wanted, &[], task)
}

/// A package that no configured repository offers may come from one of `given`, or from its makers' public one.
pub fn install_from(wanted: &[String], given: &[Repository], task: &mut Task) -> Result<bool> {
    let installed = versions(wanted)?;
    let missing = Vec::from_iter(
        wanted
            .iter()
            .map(String::as_str)
            .filter(|name| !installed.contains_key(*name)),
    );
    if missing.is_empty() {
        return Ok(false);
    }
    let _replaced = (!task.check_mode).then(systemd::RunningServices::now);
    missing
        .iter()
        .for_each(|name| task.record(Verb::Install.of(name)));
    let candidates = Candidates::new(given);
    if task.check_mode {
        candidates.foresee(&missing, task);
    } else {
        let _pause = auto_updates::pause();
        let in_the_way = missing.contains(&"slurm-smd").then_some(WITHOUT_LIBSLURM);
        let install = || change(&["install"]).args(&missing).args(in_the_way).run();
        let outcome = match refresh_with(&candidates, task) {
            Ok(()) => candidates.provide(&missing, task).and_then(|()| install()),
            // The lists that it has may do.
            Err(cause) => install().map_err(|error| cause.context(error)),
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
    KNOWN.with_borrow_mut(|known| {
        if names.iter().any(|it| !known.versions.contains_key(it)) {
            let all = BTreeSet::from_iter(names.iter().chain(&known.expected));
            let mut found = query(&all)?;
            known
                .versions
                .extend(all.into_iter().map(|it| (it.clone(), found.remove(it))));
        }
        let installed = names
            .iter()
            .filter_map(|it| Some((it.clone(), known.versions[it].clone()?)));
        Ok(installed.collect())
    })
}

fn query(names: &BTreeSet<&String>) -> Result<Versions> {
    // While dpkg works, and after it was killed, the newest states are in its journal.
    let is_at_rest = fs::read_dir(DPKG_JOURNAL).is_ok_and(|mut entries| entries.next().is_none());

    // Each program fails for a name that it has never seen, and still lists the others.
    let query = match family::kin() {
        Kin::Debian if is_at_rest => {
            let status =
                fs::read(DPKG_STATUS).with_context(|| format!("cannot read {DPKG_STATUS}"))?;
            return Ok(installed_in(&String::from_utf8_lossy(&status), names));
        }
        Kin::Enterprise => Program::new("rpm").args([
            "--query",
            "--queryformat=installed %{NAME} %{VERSION}-%{RELEASE}\n",
        ]),
        Kin::Debian => Program::new("dpkg-query").args([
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

/// Reading dpkg's own file takes a fraction of the time that `dpkg-query` does.
fn installed_in(status: &str, names: &BTreeSet<&String>) -> Versions {
    let installed = status.split("\n\n").filter_map(|package| {
        let field = |key| package.lines().find_map(|line| line.strip_prefix(key));
        let name = field("Package: ")?.to_owned();
        let is_installed = names.contains(&name) && field("Status: ")?.ends_with(" installed");
        is_installed.then(|| Some((name, field("Version: ")?.to_owned())))?
    });
    installed.collect()
}

/// It removes no package.
const APT_UPGRADE: [&str; 2] = ["upgrade", "--with-new-pkgs"];

/// What [`upgrade`] would install.
pub fn upgrades(task: &Task) -> Result<Versions> {
    let _pause = auto_updates::pause();
    refresh_with(&Candidates::new(&[]), task).context("cannot reach the package mirror")?;
    let listing = match family::kin() {
        // In the shape of apt's lines.
        Kin::Enterprise => manager().args([
            "repoquery",
            "--upgrades",
            "--latest-limit=1",
            "--queryformat=Inst %{name} (%{version}-%{release} )",
        ]),
        Kin::Debian => change(&APT_UPGRADE).arg("--simulate"),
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
    change(match family::kin() {
        Kin::Enterprise => &["upgrade"],
        Kin::Debian => &APT_UPGRADE,
    })
    .run()
    .map(drop)
}

pub fn forget_downloads() -> Result<()> {
    let _pause = auto_updates::pause();
    let clean: &[&str] = match family::kin() {
        Kin::Enterprise => &["clean", "all"],
        Kin::Debian => &["clean"],
    };
    sources::forget();
    manager().args(clean).run().map(drop)
}

/// Offline, systemctl ignores a package's wish to start its daemon, which Muster does in its own order.
fn unattended(program: &str) -> Program {
    Program::new(program)
        .env("DEBIAN_FRONTEND", "noninteractive")
        .env("NEEDRESTART_SUSPEND", "1")
        .env("SYSTEMD_OFFLINE", "1")
}

fn manager() -> Program {
    match family::kin() {
        Kin::Enterprise => with_proxy(unattended("dnf"))
            .args(["--quiet", "--assumeyes"])
            .args(dnf_options()),
        Kin::Debian => unattended("apt-get").args(["--quiet", "--option=DPkg::Lock::Timeout=300"]),
    }
}

/// What is known of packages and units is dropped, since the caller runs it at once.
fn change(verb: &[&str]) -> Program {
    KNOWN.with_borrow_mut(|known| known.versions.clear());
    systemd::forget();
    match family::kin() {
        Kin::Enterprise => manager().args(verb).arg("--setopt=install_weak_deps=False"),
        Kin::Debian => manager().args(verb).args([
            "--yes",
            "--no-install-recommends",
            "--option=Dpkg::Options::=--force-confold",
        ]),
    }
}

/// The key of a repository that Muster has added may have expired.
fn refresh_with(candidates: &Candidates, task: &Task) -> Result<()> {
    match refresh() {
        Err(_) if !task.check_mode && candidates.renew_keys(task) => refresh(),
        outcome => outcome,
    }
}

/// It also finishes a run that was killed. One refresh serves a whole run, unless the sources change.
fn refresh() -> Result<()> {
    let sources = sources::Stamp::now();
    if sources.was_refreshed() {
        return Ok(());
    }
    let words = match family::kin() {
        Kin::Enterprise => ["makecache", "--refresh"],
        Kin::Debian => {
            unattended("dpkg")
                .args(["--force-confold", "--configure", "--pending"])
                .output()?;
            ["update", "--error-on=any"]
        }
    };
    manager().args(words).run()?;
    sources.note_refresh();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_that_is_wholly_installed_has_a_version() {
        let states = [
            "hold ok installed",
            "install ok half-installed",
            "deinstall ok config-files",
            "install ok installed",
        ];
        let status = String::from_iter(["a", "b", "c", "d"].iter().zip(states).map(|(name, state)| {
            format!("Package: {name}\nStatus: {state}\nDescription: x\n Version: 0\nVersion: 1:2-3\n\n")
        }));
        let names = ["a", "b", "c"].map(String::from);
        assert_eq!(
            installed_in(&status, &names.iter().collect()),
            [("a".into(), "1:2-3".into())].into()
        );
    }
}

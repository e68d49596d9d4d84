//! Adding a public repository for packages that no configured one offers.

mod files;
mod keys;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_protocol::Task;
use muster_protocol::change::{Change, Verb};
use muster_requests::node_facts::Kin;
use muster_requests::repositories::{Repository, of_makers};

use super::{manager, offers};
use crate::system::host::family;
use crate::system::host::proxy::OWN_SOURCES;
use files::Files;

/// Those that a node may add. For each package, the first that is for it counts.
pub struct Candidates(Vec<Repository>);

fn makers() -> Vec<Repository> {
    let uname = rustix::system::uname();
    // They have their packages only for the releases that Muster knows.
    let family = family::here().into_iter();
    family
        .flat_map(|family| of_makers(family, &uname.machine().to_string_lossy()))
        .collect()
}

/// The files of the makers' repositories that `text` defines too. apt refuses one repository with two keyrings.
pub fn replaced_by(text: &str) -> Vec<PathBuf> {
    let is_named = |url: &String| url.split_once("://").is_some_and(|it| text.contains(it.1));
    let makers = makers();
    let named = makers.iter().filter(|it| it.urls.iter().any(is_named));
    named
        .map(Files::of)
        .flat_map(|files| [files.definition, files.keys])
        .collect()
}

fn addition(repository: &Repository) -> Change {
    Verb::Create.of(format_args!(
        "the public package repository {}, unless another has its packages",
        repository.name
    ))
}

impl Candidates {
    pub fn new(given: &[Repository]) -> Self {
        Self([given, &makers()].concat())
    }

    /// Whether `site_network_only_these` lets the node have other repositories than the site's.
    fn may_add(task: &Task) -> bool {
        let mut own = ["list", "sources", "repo"].into_iter();
        !own.any(|kind| task.foreseen.exists(format!("{OWN_SOURCES}/muster.{kind}")))
    }

    /// Each with those of the packages that it is for.
    fn matching<'a>(&self, packages: &[&'a str]) -> Vec<(&Repository, Vec<&'a str>)> {
        let place = |name: &str| self.0.iter().position(|it| it.is_for(name));
        let all = self.0.iter().enumerate().map(|(index, repository)| {
            let own = packages.iter().filter(|name| place(name) == Some(index));
            (repository, Vec::from_iter(own.copied()))
        });
        all.filter(|(_, own)| !own.is_empty()).collect()
    }

    /// Check mode does not refresh the lists of packages, so it cannot tell what they offer.
    pub fn foresee(&self, missing: &[&str], task: &mut Task) {
        for (repository, _) in self.matching(missing) {
            if Self::may_add(task) && !Files::of(repository).definition.exists() {
                task.record(addition(repository));
            }
        }
    }

    /// The lists must be fresh: a mirror that is away is no reason to turn to a public repository.
    pub fn provide(&self, missing: &[&str], task: &mut Task) -> Result<()> {
        for (repository, packages) in self.matching(missing) {
            if Self::may_add(task) && !Files::of(repository).definition.exists() {
                let lacking = offers::lacking(&packages)?;
                if !lacking.is_empty() {
                    add(repository, &lacking, task).with_context(|| {
                        let name = &repository.name;
                        format!("the public repository {name} was not added")
                    })?;
                }
            }
            choose_stream(repository, &packages, task)?;
        }
        Ok(())
    }

    /// Makers extend a key's life under the same fingerprint, and the old copy then fails. Says whether any was fetched.
    pub fn renew_keys(&self, task: &Task) -> bool {
        let mut seen = Vec::new();
        let mut is_renewed = false;
        for repository in self.0.iter().filter(|_| Self::may_add(task)) {
            let files = Files::of(repository);
            if files.definition.exists() && !seen.contains(&&repository.name) {
                let keys = keys::fetch(&repository.keys);
                is_renewed |= keys.and_then(|keys| files.write(&keys)).is_ok();
            }
            seen.push(&repository.name);
        }
        is_renewed
    }
}

/// One that does not work, or lacks the packages, is taken away again.
fn add(repository: &Repository, packages: &[&str], task: &mut Task) -> Result<()> {
    // dnf depends on gpg, and apt does not.
    if family::kin() == Kin::Debian && super::versions(&["gpg".into()])?.is_empty() {
        task.record(Verb::Install.of("gpg"));
        super::change(&["install", "gpg"]).run()?;
    }
    let files = Files::of(repository);
    files.write(&keys::fetch(&repository.keys)?)?;
    let prove = || {
        super::refresh()?;
        let lacking = offers::lacking(packages)?;
        ensure!(lacking.is_empty(), "it has no {}", lacking.join(" and no "));
        Ok(())
    };
    prove().or_else(|error| files.remove().and(Err(error)))?;
    task.record(addition(repository));
    Ok(())
}

/// Also for a site's own mirror of the repository. A stream that somebody has chosen stays.
fn choose_stream(repository: &Repository, packages: &[&str], task: &mut Task) -> Result<()> {
    let Some(stream) = &repository.stream else {
        return Ok(());
    };
    let module = stream.split(':').next().unwrap_or_default();
    let is_chosen = Path::new(&format!("/etc/dnf/modules.d/{module}.module")).exists();
    if !is_chosen && offers::hides_some(packages)? {
        task.record(Verb::Enable.of(format_args!("the module stream {stream}")));
        manager().args(["module", "enable", stream]).run()?;
    }
    Ok(())
}

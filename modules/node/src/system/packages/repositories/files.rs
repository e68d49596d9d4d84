//! The two files of a repository that Muster has added: its definition, and its keys.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use muster_requests::node_facts::Kin;
use muster_requests::repositories::Repository;

use crate::system::files::file::{self, Access};
use crate::system::host::family;

const HEADER: &str =
    "# Added by Muster, since no other repository had a package that was needed.\n";

pub struct Files<'a> {
    repository: &'a Repository,
    pub definition: PathBuf,
    pub keys: PathBuf,
}

impl<'a> Files<'a> {
    pub fn of(repository: &'a Repository) -> Self {
        let name = &repository.name;
        let (definition, keys) = match family::kin() {
            Kin::Debian => (
                format!("/etc/apt/sources.list.d/muster-{name}.sources"),
                format!("/etc/apt/keyrings/muster-{name}.asc"),
            ),
            Kin::Enterprise => (
                format!("/etc/yum.repos.d/muster-{name}.repo"),
                format!("/etc/pki/rpm-gpg/muster-{name}.asc"),
            ),
        };
        Self {
            repository,
            definition: definition.into(),
            keys: keys.into(),
        }
    }

    /// The keys come first, so that a run that is cut off leaves no repository without them.
    pub fn write(&self, keys: &str) -> Result<()> {
        let definition = match family::kin() {
            Kin::Debian => for_apt(self.repository, &self.keys),
            Kin::Enterprise => for_dnf(self.repository, &self.keys),
        };
        for (path, text) in [(&self.keys, keys), (&self.definition, &definition)] {
            fs::create_dir_all(path.with_file_name(""))?;
            file::write(path, text.as_bytes(), Access::own(0o644))?;
        }
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        fs::remove_file(&self.definition)?;
        Ok(fs::remove_file(&self.keys)?)
    }
}

fn for_apt(repository: &Repository, keys: &Path) -> String {
    let suite = repository.suite.as_deref().unwrap_or("/");
    let suite = suite.replacen(' ', "\nComponents: ", 1);
    format!(
        "{HEADER}Types: deb\nURIs: {}\nSuites: {suite}\nSigned-By: {}\n",
        repository.urls.join(" "),
        keys.display()
    )
}

/// dnf would take several URLs in one section for mirrors of each other.
fn for_dnf(repository: &Repository, keys: &Path) -> String {
    let sections = (1..).zip(&repository.urls).map(|(number, url)| {
        format!(
            "[muster-{name}-{number}]\nname={name} {number}\nbaseurl={url}\ngpgcheck=1\ngpgkey=file://{}\n",
            keys.display(),
            name = repository.name
        )
    });
    HEADER.to_owned() + &Vec::from_iter(sections).join("\n")
}

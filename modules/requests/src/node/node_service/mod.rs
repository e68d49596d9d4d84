//! What the `node_service` module takes.

mod files;
mod software;
mod units;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::repositories::{self, Repository};
use crate::text::is_one_line;
pub use files::{Directory, FOR_EVERYONE, File, Line, Mode, Notify, Presence};
pub use software::{
    Ceiling, Conda, Npm, Python, Succession, Versions, is_package_name, is_requirement,
};
pub use units::{Unit, UnitState};

/// Make one service what it should be, in one call.
///
/// In this order: packages, accounts, mounts, directories, files, units. Every file is checked before the
/// first is installed. Units restart or reload only when a package or file changed, also when the run
/// that changed it was cut off. If a unit that was running fails with the new files, the old files
/// are put back.
///
/// A file that not everyone may read counts as secret: neither it, nor what its checker or its
/// service's log says, is shown.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The service's name, of letters, digits, `-` and `_`. It marks the service's lines in `/etc/fstab`.
    pub name: String,
    /// Packages to install when they are missing.
    #[serde(default)]
    pub packages: Vec<String>,
    /// Repositories with pinned keys. One is added only for a package that no configured repository offers, and never
    /// under `site_network_only_these`. It then stays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<Repository>,
    /// First install the headers of the kernel that runs and of the next boot's, for a package that builds a driver.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub kernel_headers: bool,
    /// Record its files, lines and units, so that `node_retire` can take them away.
    #[serde(default)]
    pub optional: bool,
    /// With `optional`, switching it on is a harmful change on a node that has Slurm's settings already.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_first: bool,
    /// With `optional`, a command that `node_retire` runs once the units are stopped, before it removes the files.
    #[serde(default)]
    pub on_retire: Vec<String>,
    /// With `optional`, keep what its files and lines replace, and put that back when they are dropped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_originals: bool,
    /// With `optional`, what other services have. It is not taken away when this one drops it.
    #[serde(default, skip_serializing_if = "Belongings::is_empty")]
    pub spared: Belongings,
    /// A Python environment, which is made after the packages.
    pub python: Option<Python>,
    /// A folder of Node.js packages, which is made after the packages.
    pub npm: Option<Npm>,
    /// A folder of conda packages, which is made after the Python environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conda: Option<Conda>,
    /// System accounts to make when they are missing.
    #[serde(default)]
    pub accounts: Vec<String>,
    /// A package that must be of no later release than its peer. When it is, the task fails before any file is written.
    pub no_newer_than: Option<Ceiling>,
    /// A package that must be able to read what an earlier Slurm has stored. When it is not, the task fails in the same way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub succeeds: Option<Succession>,
    /// All of the service's mounts: one that an earlier call made, and is no longer listed, is removed.
    #[serde(default)]
    pub mounts: Vec<Mount>,
    /// End this node's jobs if a mount is to go or change. Otherwise that is refused while they run.
    #[serde(default)]
    pub end_jobs: bool,
    /// Directories to make.
    #[serde(default)]
    pub directories: Vec<Directory>,
    /// Files to write or remove. Missing folders above them are made.
    #[serde(default)]
    pub files: Vec<File>,
    /// Lines that other packages' files must have. One that is missing is added at the end.
    #[serde(default)]
    pub lines: Vec<Line>,
    /// systemd units, in the order in which they start. Those that are to stop do so first.
    #[serde(default)]
    pub units: Vec<Unit>,
}

impl Request for Args {
    const MODULE: &str = "node_service";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Belongings {
    /// Paths of files.
    pub files: Vec<PathBuf>,
    /// Lines in other packages' files.
    pub lines: Vec<Line>,
    /// Names of units.
    pub units: Vec<String>,
}

impl Belongings {
    /// A unit that a service neither starts nor stops is not its own.
    pub fn of<'a>(services: impl IntoIterator<Item = &'a Args>) -> Self {
        let mut all = Self::default();
        for service in services {
            let units = service.units.iter();
            let units = units.filter(|it| it.state != UnitState::Unchanged);
            all.files
                .extend(service.files.iter().map(|it| it.path.clone()));
            all.lines.extend(service.lines.iter().cloned());
            all.units.extend(units.map(|it| it.name.clone()));
        }
        all
    }

    pub fn without(mut self, others: &Self) -> Self {
        self.files.retain(|it| !others.files.contains(it));
        self.lines.retain(|it| !others.lines.contains(it));
        self.units.retain(|it| !others.units.contains(it));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.lines.is_empty() && self.units.is_empty()
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Mount {
    /// The mount point.
    pub path: String,
    /// A share, folder or device.
    pub source: Option<String>,
    /// The id of a cloud volume, in place of `source`.
    pub volume_id: Option<String>,
    /// The type of file system.
    #[serde(rename = "type", default = "auto")]
    pub kind: String,
    /// Options for `mount`.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub options: Vec<String>,
}

impl Default for Mount {
    fn default() -> Self {
        Self {
            path: String::new(),
            source: None,
            volume_id: None,
            kind: auto(),
            options: Vec::new(),
        }
    }
}

fn auto() -> String {
    "auto".into()
}

pub fn check(args: &Args, faults: &mut Faults) {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !args.name.chars().all(is_plain) {
        faults.add("name", "use only letters, digits, - and _");
    }
    repositories::check(&args.repositories, faults);
    for (index, name) in args.packages.iter().enumerate() {
        if !is_package_name(name) {
            faults.add(
                format!("packages[{index}]"),
                format!("{name:?} is not a package's name; give names alone, one to an entry"),
            );
        }
    }
    for (index, text) in args
        .python
        .iter()
        .flat_map(|it| &it.requirements)
        .enumerate()
    {
        if !is_requirement(text) {
            faults.add(
                format!("python.requirements[{index}]"),
                format!("{text:?} is not a Python package; give one to an entry, such as numpy>=2"),
            );
        }
    }
    if let Some(npm) = &args.npm {
        if !npm.path.is_absolute() || npm.path.parent().is_none() {
            faults.add("npm.path", "give an absolute path below /");
        }
        if npm
            .packages
            .iter()
            .any(|it| it.trim().is_empty() || !is_one_line(it.trim()))
        {
            faults.add(
                "npm.packages",
                "give one package to an entry, such as prettier@3",
            );
        }
    }
    if (args.conda.iter()).any(|it| !it.path.is_absolute() || it.path.parent().is_none()) {
        faults.add("conda.path", "give an absolute path below /");
    }
    let lists: [(_, Vec<&Path>); 3] = [
        (
            "mounts",
            args.mounts.iter().map(|it| it.path.as_ref()).collect(),
        ),
        (
            "directories",
            args.directories.iter().map(|it| &*it.path).collect(),
        ),
        ("files", args.files.iter().map(|it| &*it.path).collect()),
    ];
    for (list, paths) in lists {
        let mut seen = BTreeSet::new();
        for (index, path) in paths.into_iter().enumerate() {
            let at = format!("{list}[{index}].path");
            if !path.is_absolute() || path.parent().is_none() {
                faults.add(at, "give an absolute path below /");
            } else if !seen.insert(path) {
                faults.add(at, "it is listed twice; keep one");
            }
        }
    }
    for (index, file) in args.files.iter().enumerate() {
        if let Err(problem) = file.bytes() {
            faults.add(format!("files[{index}]"), problem);
        }
        if !file.validate.is_empty() && !file.validate[1..].iter().any(|word| word.contains("%s")) {
            faults.add(
                format!("files[{index}].validate"),
                "give a list of words with %s for the file, such as [visudo, -cf, \"%s\"]",
            );
        }
    }
    for (index, mount) in args.mounts.iter().enumerate() {
        if mount.source.is_some() == mount.volume_id.is_some() {
            faults.add(
                format!("mounts[{index}]"),
                "give either `source` or `volume_id`",
            );
        }
    }
}

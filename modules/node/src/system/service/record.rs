//! What optional services have put on a node.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_requests::node_service::{self, Belongings, File, Line, Unit, UnitState};
use serde::{Deserialize, Serialize};

use crate::system::files::file::{self, Access};

const FOLDER: &str = "/etc/muster/services";
const FORMAT: u64 = 1;

#[derive(Deserialize, Serialize)]
pub struct Record {
    format: u64,
    pub files: Vec<PathBuf>,
    pub lines: Vec<Line>,
    pub units: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on_retire: Vec<String>,
}

pub fn recorded() -> Vec<String> {
    let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten();
    let names =
        entries.filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".json")?.to_owned()));
    BTreeSet::from_iter(names).into_iter().collect()
}

pub fn path_of(service: &str) -> PathBuf {
    Path::new(FOLDER).join(format!("{service}.json"))
}

impl Record {
    /// A unit that the service neither starts nor stops is not its own.
    pub(super) fn of(args: &node_service::Args) -> Self {
        let units = args
            .units
            .iter()
            .filter(|unit| unit.state != UnitState::Unchanged);
        Self {
            format: FORMAT,
            files: args.files.iter().map(|it| it.path.clone()).collect(),
            lines: args.lines.clone(),
            units: units.map(|it| it.name.clone()).collect(),
            on_retire: args.on_retire.clone(),
        }
    }
}

/// Has `args` take away the files and units that the service had and no longer lists. Returns such lines.
pub(super) fn add_leftovers(args: &mut node_service::Args) -> Result<Vec<Line>> {
    if !args.optional || !path_of(&args.name).exists() {
        return Ok(Vec::new());
    }
    let mut old = Record::read(&args.name)?.without(&args.spared);
    old.files
        .retain(|path| args.files.iter().all(|file| file.path != *path));
    old.units
        .retain(|name| args.units.iter().all(|unit| unit.name != *name));
    old.lines.retain(|line| !args.lines.contains(line));
    args.files.extend(old.files.into_iter().map(File::absent));
    args.units.extend(
        old.units
            .into_iter()
            .map(|name| Unit::new(name, UnitState::Stopped)),
    );
    Ok(old.lines)
}

pub(super) fn write(service: &str, record: &Record, task: &mut Task) -> Result<()> {
    let record = serde_json::to_vec(record)?;
    if fs::read(path_of(service)).is_ok_and(|it| it == record) {
        return Ok(());
    }
    task.record(Verb::Write.of(path_of(service).display()));
    if task.check_mode {
        return Ok(());
    }
    fs::create_dir_all(FOLDER)?;
    file::write(&path_of(service), &record, Access::own(0o644))
}

impl Record {
    pub fn read(service: &str) -> Result<Self> {
        let record = serde_json::from_slice(&fs::read(path_of(service))?).ok();
        record
            .filter(|it: &Self| it.format == FORMAT)
            .context("a newer Muster has configured this node; upgrade this one")
    }

    pub fn without(mut self, spared: &Belongings) -> Self {
        self.files.retain(|it| !spared.files.contains(it));
        self.lines.retain(|it| !spared.lines.contains(it));
        self.units.retain(|it| !spared.units.contains(it));
        self
    }

    pub fn mounts_shares(&self) -> bool {
        self.units.iter().any(|unit| unit == "autofs")
    }
}

//! What optional services have put on a node.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_requests::node_service::{self, Line};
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

pub(super) fn write(args: &node_service::Args, task: &mut Task) -> Result<()> {
    let record = serde_json::to_vec(&Record {
        format: FORMAT,
        files: args.files.iter().map(|it| it.path.clone()).collect(),
        lines: args.lines.clone(),
        units: args.units.iter().map(|it| it.name.clone()).collect(),
        on_retire: args.on_retire.clone(),
    })?;
    if fs::read(path_of(&args.name)).is_ok_and(|it| it == record) {
        return Ok(());
    }
    task.record(Verb::Write.of(path_of(&args.name).display()));
    if task.check_mode {
        return Ok(());
    }
    fs::create_dir_all(FOLDER)?;
    file::write(&path_of(&args.name), &record, Access::own(0o644))
}

impl Record {
    pub fn read(service: &str) -> Result<Self> {
        let record = serde_json::from_slice(&fs::read(path_of(service))?).ok();
        record
            .filter(|it: &Self| it.format == FORMAT)
            .context("a newer Muster has configured this node; upgrade this one")
    }

    pub fn mounts_shares(&self) -> bool {
        self.units.iter().any(|unit| unit == "autofs")
    }
}

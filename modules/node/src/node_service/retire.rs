//! What optional services have put on a node, and the `node_retire` module, which takes it away.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_retire::Args;
use serde::{Deserialize, Serialize};

use super::{NodeService, Prepared, Stops, lines};
use crate::system::file::{self, Access};
use crate::system::running_jobs::Guard;
use muster_requests::node_service::{self as service, File, Line, Unit, UnitState};

const FOLDER: &str = "/etc/muster/services";
const FORMAT: u64 = 1;

#[derive(Deserialize, Serialize)]
struct Record {
    format: u64,
    files: Vec<PathBuf>,
    lines: Vec<Line>,
    units: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    on_retire: Vec<String>,
}

pub fn recorded() -> Vec<String> {
    let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten();
    let names =
        entries.filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".json")?.to_owned()));
    BTreeSet::from_iter(names).into_iter().collect()
}

fn path_of(service: &str) -> PathBuf {
    Path::new(FOLDER).join(format!("{service}.json"))
}

pub(super) fn record(args: &service::Args, task: &mut Task) -> Result<()> {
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

pub struct NodeRetire;

impl Module for NodeRetire {
    const NAME: &str = "node_retire";
    const EXAMPLES: &str = r#"
- name: Switch off what the node has left
  muster.hpc.node_retire:
    keep: "{{ muster_node.services }}"
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let guard = Guard::of_node(args.end_jobs);
        let mut leaving = Vec::new();
        for name in recorded().into_iter().filter(|it| !args.keep.contains(it)) {
            let record = serde_json::from_slice(&fs::read(path_of(&name))?).ok();
            let record: Record = record
                .filter(|it: &Record| it.format == FORMAT)
                .context("a newer Muster has configured this node; upgrade this one")?;
            if record.mounts_shares() {
                guard.check(&format!("unmount the shares of {name}"))?;
            }
            task.permit(&Verb::SwitchOff.of(&name))?;
            leaving.push((name, record));
        }
        for (name, record) in leaving {
            if record.mounts_shares() {
                guard.clear_the_way(task);
            }
            task.record(Verb::SwitchOff.of(&name));
            switch_off(name, record, task)?;
        }
        Ok(Nothing {})
    }
}

impl Record {
    fn mounts_shares(&self) -> bool {
        self.units.iter().any(|unit| unit == "autofs")
    }
}

fn switch_off(name: String, record: Record, task: &mut Task) -> Result<()> {
    record
        .lines
        .iter()
        .try_for_each(|it| lines::set(it, false, task))?;
    // The units stop first, while systemd still knows how to stop them.
    let units = record.units.into_iter().rev();
    let stopped = service::Args {
        name: name.clone(),
        units: units.map(|it| Unit::new(it, UnitState::Stopped)).collect(),
        ..Default::default()
    };
    Prepared::new(stopped, Stops::AreHarmless, task)?.apply(task)?;
    if let [program, arguments @ ..] = &record.on_retire[..]
        && !task.check_mode
    {
        let command = Program::new(program).args(arguments);
        (command.run()).with_context(|| format!("cannot switch off {name}"))?;
    }
    let files = record.files.into_iter().chain([path_of(&name)]);
    let removed = service::Args {
        name,
        files: files.map(File::absent).collect(),
        ..Default::default()
    };
    NodeService::run(removed, task).map(drop)
}

//! The choices that `slurm.conf` keeps from run to run. They are on the state volume, so they outlive control's disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_requests::slurm_conf::Args;
use muster_requests::slurm_conf::defaults::TASK_PROLOG;
use muster_requests::slurm_conf::settings::Settings;
use muster_slurm::layout::{Node, Partition};
use serde::{Deserialize, Serialize};

use super::programs::PROGRAMS;
use crate::system::files::file;
use crate::system::slurm::written::Written;

const FORMAT: u64 = 1;

#[derive(Deserialize, Serialize)]
pub struct Memory {
    format: u64,
    pub default_partition: Option<String>,
    /// The paths that the nodes were seen to have, by setting.
    pub programs: BTreeMap<String, Vec<String>>,
}

/// What a cluster has to go by while it has no stored memory.
pub enum Past<'a> {
    InUse(Written<'a>),
    /// Control has a new disk, and Slurm has run before with the site's settings.
    Rebuilt(&'a Settings),
    /// Each node gets Muster's own programs before its slurmd starts.
    Nothing,
}

impl Memory {
    pub fn read(path: &Path, past: Past) -> Result<Self> {
        let Some(found) = file::read(path)? else {
            return Ok(Self::from(past));
        };
        let stored = serde_json::from_slice(&found.bytes).ok();
        stored
            .filter(|it: &Self| it.format == FORMAT)
            .with_context(|| {
                let path = path.display();
                format!("{path} is damaged, or a newer Muster's; upgrade this one, or delete it")
            })
    }

    /// The inventory's choice; or else the one in use; or else the first that has ordinary nodes.
    pub fn choose_default(&mut self, partitions: &[Partition], nodes: &[Node]) {
        let nodes = BTreeMap::from_iter(nodes.iter().map(|node| (&node.name, node)));
        let rank = |partition: &&Partition| {
            let members = partition.nodes.iter().filter_map(|name| nodes.get(name));
            let plainest = members.map(|node| (node.gpus > 0, node.pool)).min();
            (
                partition.default.is_none(),
                self.default_partition.as_ref() != Some(&partition.name),
                plainest.is_none(),
                plainest,
            )
        };
        let candidates = partitions.iter().filter(|it| it.default != Some(false));
        let chosen = candidates.min_by_key(rank);
        self.default_partition = chosen.map(|it| it.name.clone());
    }
}

impl From<Past<'_>> for Memory {
    fn from(past: Past) -> Self {
        let paths = |name: &str| match past {
            Past::InUse(file) => file.values(name).into_iter().map(String::from).collect(),
            Past::Rebuilt(config) => config.items(name),
            Past::Nothing if name == "TaskProlog" => vec![TASK_PROLOG.to_owned()],
            Past::Nothing => Vec::new(),
        };
        let default_partition = match past {
            Past::InUse(file) => (file.partitions().into_iter())
                .find(|(_, line)| {
                    line.get("Default")
                        .is_some_and(|it| it.eq_ignore_ascii_case("yes"))
                })
                .map(|(name, _)| name.to_owned()),
            Past::Rebuilt(_) | Past::Nothing => None,
        };
        Self {
            format: FORMAT,
            default_partition,
            programs: (PROGRAMS
                .iter()
                .map(|it| (it.setting.to_owned(), paths(it.setting))))
            .filter(|(_, paths)| !paths.is_empty())
            .collect(),
        }
    }
}

pub fn path(args: &Args) -> PathBuf {
    args.measurements_file.with_file_name("slurm.json")
}

//! What the agent must know across restarts, on the state volume.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;

use anyhow::{Context, Result};
use muster_inventory::spec::Pick;
use serde::{Deserialize, Serialize};

use super::bundle::Bundle;
use super::repairs::Repairs;

const FORMAT: u64 = 1;

pub const FILE: &str = "memory.json";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Memory {
    format: u64,
    /// The hosts that a deploy host is changing.
    pub held: BTreeSet<String>,
    /// The pool hosts that may have a server.
    pub servers: BTreeMap<String, Launched>,
    pub retries: BTreeMap<String, Retry>,
    /// Until when each pool host is kept on.
    pub awake: BTreeMap<String, u64>,
    pub roll: Roll,
    pub repairs: Repairs,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Launched {
    /// The version that it was last configured from; `None` until its launch has ended well.
    pub bundle: Option<String>,
    pub flavor: String,
    /// Why that version could not be applied while it ran.
    pub problem: Option<String>,
}

impl Launched {
    /// Whether it came up with another flavor than the inventory now gives it.
    pub fn has_other_flavor(&self, wanted: &Pick) -> bool {
        self.bundle.is_some() && self.flavor != wanted.to_string()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Retry {
    pub failures: u32,
    pub at: u64,
    pub why: String,
}

/// A rolling rebuild.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Roll {
    pub batch_size: usize,
    pub most_failures: usize,
    pub hosts: BTreeMap<String, Target>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Target {
    /// The id that the plan showed.
    pub image: String,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Waiting,
    Rebuilding,
    Done,
    Failed(String),
}

impl Roll {
    pub fn count(&self, is_at: impl Fn(&Stage) -> bool) -> usize {
        self.hosts.values().filter(|it| is_at(&it.stage)).count()
    }

    pub fn failures(&self) -> usize {
        self.count(|it| matches!(it, Stage::Failed(_)))
    }

    pub fn has_stopped(&self) -> bool {
        self.failures() >= self.most_failures.max(1)
    }

    /// Whether the agent has yet to finish with the host.
    pub fn is_open(&self, host: &str) -> bool {
        self.hosts
            .get(host)
            .is_some_and(|target| match target.stage {
                Stage::Waiting => !self.has_stopped(),
                Stage::Rebuilding => true,
                Stage::Done | Stage::Failed(_) => false,
            })
    }

    pub fn set(&mut self, host: &str, stage: Stage) {
        if let Some(target) = self.hosts.get_mut(host) {
            target.stage = stage;
        }
    }
}

impl Memory {
    /// An empty text is an agent that has done nothing.
    pub fn parse(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let memory = serde_json::from_str(text)
            .ok()
            .filter(|it: &Self| it.format == FORMAT);
        memory.with_context(|| {
            format!("muster/agent/{FILE} on the state volume cannot be read. If a newer Muster wrote it, use that version; otherwise it is damaged, so move it away")
        })
    }

    pub fn read(bundle: &Bundle) -> Result<Self> {
        match fs::read_to_string(bundle.own(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            text => Self::parse(&text?),
        }
    }

    /// The service and the commands both write it.
    pub fn update<T>(bundle: &Bundle, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let lock = File::open(bundle.own(""))?;
        lock.lock()?;
        let before = Self::read(bundle)?;
        let mut after = before.clone();
        let outcome = change(&mut after);
        if after != before {
            after.format = FORMAT;
            let staged = tempfile::NamedTempFile::new_in(bundle.own(""))?;
            fs::write(&staged, serde_json::to_vec_pretty(&after)?)?;
            staged.as_file().sync_all()?;
            staged.persist(bundle.own(FILE))?;
        }
        Ok(outcome)
    }
}

//! What the agent remembers of sick nodes, and of what it has tried on them.

use std::collections::BTreeMap;
use std::fmt;

use muster_inventory::vars::Repair;
use serde::{Deserialize, Serialize};

const LONGEST_HISTORY: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Repairs {
    /// By host, the nodes that are sick now.
    pub cases: BTreeMap<String, Case>,
    /// The oldest comes first.
    pub history: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Case {
    /// Times are in seconds since 1970.
    pub since: u64,
    /// As Slurm first had it.
    pub cause: String,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Waiting(Repair),
    UnderWay(Repair),
    /// This many nodes have the same fault.
    Halted(usize),
    GivenUp,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting(step) => write!(f, "control will {step} it"),
            Self::UnderWay(step) => write!(f, "control has begun to {step} it"),
            Self::Halted(count) => {
                write!(f, "control leaves it alone, since {count} nodes fail alike")
            }
            Self::GivenUp => {
                f.write_str("control has tried all that cluster_repair allows for today")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Attempt {
    pub host: String,
    pub ended: u64,
    pub step: Repair,
    pub cause: String,
    /// `None` when the node has returned to service.
    pub failure: Option<String>,
}

impl Repairs {
    pub fn add(&mut self, attempt: Attempt) {
        match attempt.failure {
            None => drop(self.cases.remove(&attempt.host)),
            Some(_) => self.set(&attempt.host, Stage::Waiting(attempt.step)),
        }
        self.history.push(attempt);
        self.history
            .drain(..self.history.len().saturating_sub(LONGEST_HISTORY));
    }

    pub fn set(&mut self, host: &str, stage: Stage) {
        if let Some(case) = self.cases.get_mut(host) {
            case.stage = stage;
        }
    }
}

//! A node's check of itself: its settings, and what it reports to control.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const SETTINGS: &str = "/etc/muster/drift.json";
/// On control. It has a file of one line for each node that has something to report.
pub const REPORTS: &str = "/var/lib/muster-reports";
/// Each boot makes it, and it goes once the node has caught up. Until then only the accounts that it lists log in,
/// and slurmd does not start.
pub const GATE: &str = "/run/muster-catching-up";
/// The name of the request that removes it.
pub const GATE_SERVICE: &str = "gate";
const MOST_IN_A_SUMMARY: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Report,
    Mend,
    Ignore,
}

#[derive(Deserialize, Serialize)]
pub struct Settings {
    pub host: String,
    pub mode: Mode,
    pub link: Link,
}

/// How a node reaches control.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    IsControl {
        state_dir: String,
    },
    Munge(SocketAddr),
    /// A node outside Slurm has no munge key to prove itself with.
    None,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Report {
    pub host: String,
    pub is_paused: bool,
    /// What is not as the last run left it, each as a phrase.
    pub differences: Vec<String>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        !self.is_paused && self.differences.is_empty()
    }

    fn summary(&self) -> String {
        let (first, rest) = self
            .differences
            .split_at(self.differences.len().min(MOST_IN_A_SUMMARY));
        let more = (!rest.is_empty()).then(|| format!("; and {} more", rest.len()));
        format!("{}{}", first.join("; "), more.unwrap_or_default())
    }
}

/// What `muster alerts` prints on control.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Alerts {
    /// By host, how it has drifted.
    pub drift: BTreeMap<String, String>,
    pub paused: Vec<String>,
    /// Why the scheduled backups cannot be relied on. Only root is told.
    pub backup: Option<String>,
}

impl Alerts {
    pub fn new(reports: Vec<Report>, backup: Option<String>) -> Self {
        let (paused, others): (Vec<_>, Vec<_>) = reports.into_iter().partition(|it| it.is_paused);
        Self {
            drift: others
                .iter()
                .map(|it| (it.host.clone(), it.summary()))
                .collect(),
            paused: paused.into_iter().map(|it| it.host).collect(),
            backup,
        }
    }
}

//! The `cluster_nodes` module, and what control keeps of the nodes between runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use muster_protocol::{Module, Task};
use muster_requests::cluster_nodes::{Args, Found, Known, Missed};
use muster_requests::drift::{REPORTS, Report};
use muster_requests::node_manifest::digest;
use muster_requests::text::is_plain;
use muster_requests::{Request, basic_users};
use muster_slurm::drain::{MISSED_A_RUN, NodeState};
use muster_slurm::state::{NodeChange, NodeFlag};
use serde::{Deserialize, Serialize};

use crate::system::files::file::{self, Access};
use crate::system::files::kept_manifest;
use crate::system::files::stored::Stored;
use crate::system::mounts;
use crate::system::slurm::nodes;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
struct Nodes {
    nodes: BTreeMap<String, Known>,
}

#[derive(Default, Deserialize, Serialize)]
struct Waiting {
    missed: Option<Missed>,
}

pub struct ClusterNodes;

impl Module for ClusterNodes {
    const NAME: &str = "cluster_nodes";
    const EXAMPLES: &str = r#"
- name: Ask for the last facts of a node that is away
  muster.hpc.cluster_nodes:
    state_dir: /var/lib/state
    hosts: "{{ groups.all }}"
    away: [cpu-0]
  register: known
"#;
    type Args = Args;
    type Output = Found;

    fn run(args: Args, task: &mut Task) -> Result<Found> {
        let Some(ledger) = Ledger::open(&args.state_dir)?.filter(|_| !task.check_mode) else {
            return Ok(Found::default());
        };
        let path = args.state_dir.join("muster/nodes.json");
        // It is only what the nodes said, so a damaged one starts again.
        let before: Nodes = stored(&path).read().unwrap_or_default();
        let mut known = before.clone();
        known.nodes.extend(args.reached);
        known.nodes.retain(|host, _| args.hosts.contains(host));
        if known != before {
            stored(&path).write(&known)?;
        }
        let is_over = |host: &String| args.settled.contains(host) || !args.hosts.contains(host);
        ledger.forget(&Vec::from_iter(
            hosts_in(&ledger.folder).into_iter().filter(is_over),
        ))?;
        for report in reports().into_iter().filter(|it| is_over(&it.host)) {
            let is_paused = report.is_paused && args.hosts.contains(&report.host);
            note(&Report {
                is_paused,
                differences: Vec::new(),
                ..report
            })?;
        }
        let mut to_drain = Vec::new();
        for (host, missed) in args.missed {
            let has_it = known
                .nodes
                .get(&host)
                .is_some_and(|it| it.digest == digest(&missed.manifest));
            if (!has_it || ledger.missed(&host)?.is_some()) && ledger.add(&host, missed)? {
                to_drain.push(host);
            }
        }
        drain(to_drain)?;
        known.nodes.retain(|host, _| args.away.contains(host));
        Ok(Found {
            facts: known
                .nodes
                .into_iter()
                .map(|(host, it)| (host, it.facts))
                .collect(),
            behind: hosts_in(&ledger.folder),
        })
    }
}

fn stored(path: &Path) -> Stored<'_> {
    Stored::private(path, "delete it, and run site.yml")
}

fn file_of(folder: &Path, host: &str) -> Result<PathBuf> {
    ensure!(is_plain(host, "-_."), "{host:?} is no host's name");
    Ok(folder.join(format!("{host}.json")))
}

fn hosts_in(folder: &Path) -> BTreeSet<String> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten();
    names
        .filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
        .collect()
}

/// A node that was only cut off comes back without a boot, and Slurm would give it jobs at once.
fn drain(mut hosts: Vec<String>) -> Result<()> {
    if hosts.is_empty() {
        return Ok(());
    }
    let states = nodes::states()?;
    let is_open = |state: &NodeState| !state.has(NodeFlag::Drain) && !state.is_held_by_admin();
    hosts.retain(|host| states.get(host).is_some_and(is_open));
    match hosts.is_empty() {
        true => Ok(()),
        false => nodes::update(&hosts, NodeChange::Drain, Some(MISSED_A_RUN)),
    }
}

/// The manifests that wait for their nodes. One process has it at a time.
pub struct Ledger {
    folder: PathBuf,
    _lock: File,
}

impl Ledger {
    /// `None` while the state volume is not mounted.
    pub fn open(state_dir: &Path) -> Result<Option<Self>> {
        if mounts::source_at(&state_dir.to_string_lossy())?.is_none()
            || !state_dir.join("muster").exists()
        {
            return Ok(None);
        }
        let lock = File::open(state_dir.join("muster"))?;
        lock.lock()?;
        Ok(Some(Self {
            folder: state_dir.join("muster/missed"),
            _lock: lock,
        }))
    }

    pub fn missed(&self, host: &str) -> Result<Option<Missed>> {
        Ok(stored(&file_of(&self.folder, host)?)
            .read::<Waiting>()?
            .missed)
    }

    /// It joins what the node has missed before. Returns whether that has the users.
    fn add(&self, host: &str, mut missed: Missed) -> Result<bool> {
        let mut manifest = kept_manifest::parse(&missed.manifest)?;
        if let Some(earlier) = self.missed(host)? {
            manifest = kept_manifest::parse(&earlier.manifest)?.then(manifest);
            missed.manifest = serde_json::to_string(&manifest)?;
            missed.permitted.extend(earlier.permitted);
        }
        stored(&file_of(&self.folder, host)?).write(&Waiting {
            missed: Some(missed),
        })?;
        Ok(manifest
            .steps
            .iter()
            .any(|it| it.entry.module == basic_users::Args::MODULE))
    }

    /// For nodes that have caught up. Their drains end first, so that a failure leaves something to try again.
    pub fn forget(&self, hosts: &[String]) -> Result<()> {
        if hosts.is_empty() {
            return Ok(());
        }
        let states = nodes::states()?;
        let is_drained = |host: &&String| {
            states
                .get(*host)
                .is_some_and(|it| it.reason.starts_with(MISSED_A_RUN))
        };
        nodes::resume(&Vec::from_iter(hosts.iter().filter(is_drained)))?;
        hosts
            .iter()
            .try_for_each(|host| Ok(fs::remove_file(file_of(&self.folder, host)?)?))
    }

    /// What control knows of the node is now of a manifest that it no longer has.
    pub fn note_caught_up(&self, host: &str, digest: String) -> Result<()> {
        let path = self.folder.with_file_name("nodes.json");
        let mut known: Nodes = stored(&path).read()?;
        known
            .nodes
            .entry(host.to_owned())
            .and_modify(|it| it.digest = digest);
        stored(&path).write(&known)?;
        self.forget(&[host.to_owned()])
    }
}

pub fn reports() -> Vec<Report> {
    let read = |host: String| {
        serde_json::from_slice(&fs::read(file_of(REPORTS.as_ref(), &host).ok()?).ok()?).ok()
    };
    hosts_in(REPORTS.as_ref())
        .into_iter()
        .filter_map(read)
        .collect()
}

pub fn note(report: &Report) -> Result<()> {
    let path = file_of(REPORTS.as_ref(), &report.host)?;
    if report.is_empty() {
        return match fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        };
    }
    fs::create_dir_all(REPORTS)?;
    file::write(
        &path,
        (serde_json::to_string(report)? + "\n").as_bytes(),
        Access::own(0o644),
    )
}

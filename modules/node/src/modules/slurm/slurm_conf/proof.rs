//! Shows that new settings work beyond the controller: slurmd starts with them, and `srun` runs a job.

use std::collections::{BTreeMap, BTreeSet};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use muster_protocol::Program;
use muster_requests::slurm_conf::{Args, Files};
use muster_slurm::drain::NodeState;
use muster_slurm::hostlist;
use muster_slurm::state::NodeFlag;

use crate::system::slurm::nodes::{self, states};
use crate::system::slurm::queue;
use crate::system::slurm::stage::Stage;
use crate::system::slurm::written::{Written, in_use};

const RESTART_LIMIT: Duration = Duration::from_secs(30);
const JOB_LIMIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(100);
/// Of one partition, before it is left without a witness.
const MOST_PROBES: usize = 3;
const ADVICE: &str =
    "Its slurmd.log says why. Mend slurm_config, slurm_cgroup_config or slurm_plugstack.";

/// One node of each partition that worked before the change.
#[derive(Default)]
pub struct Witnesses {
    /// When each one's slurmd last started.
    started: BTreeMap<String, String>,
    /// The partition of each.
    partitions: BTreeMap<String, String>,
    before: BTreeMap<String, NodeState>,
}

impl Witnesses {
    /// There are none while the controller or all nodes are off.
    pub fn choose(args: &Args) -> Self {
        let Some(before) = queue::controller_runs().then(states).and_then(Result::ok) else {
            return Self::default();
        };
        let old = in_use("slurm.conf");
        let port = Written(&old)
            .values("SlurmdPort")
            .first()
            .and_then(|it| it.parse().ok());
        let addresses = BTreeMap::from_iter(args.nodes.iter().map(|it| (&it.name, it.address)));
        // Slurm takes minutes to notice a node that has died.
        let answers = |name: &&String| {
            let address = addresses
                .get(*name)
                .map(|it| (*it, port.unwrap_or(6818)).into());
            address
                .is_some_and(|it| TcpStream::connect_timeout(&it, Duration::from_secs(1)).is_ok())
        };
        let mut partitions = BTreeMap::new();
        for partition in &args.partitions {
            let is_up = |name: &&String| before.get(*name).is_some_and(NodeState::is_up);
            let mut candidates = Vec::from_iter(partition.nodes.iter().filter(is_up));
            // A pool node may be powered off at any moment.
            let is_pool = |name: &String| args.nodes.iter().any(|it| it.pool && it.name == *name);
            candidates.sort_by_cached_key(|name| (!before[*name].is_free(), is_pool(name)));
            let witness = candidates.into_iter().take(MOST_PROBES).find(answers);
            partitions.extend(witness.map(|name| (name.clone(), partition.name.clone())));
        }
        let started = start_times(partitions.keys()).unwrap_or_default();
        // The times are in whole seconds, and the next must differ.
        if !started.is_empty() {
            sleep(Duration::from_secs(1));
        }
        Self {
            started,
            partitions,
            before,
        }
    }

    pub fn prove(&self, files: &Files) -> Result<()> {
        if self.started.is_empty() {
            return Ok(());
        }
        self.await_restarts()?;
        let now = states()?;
        let is_free = |name: &&String| now.get(*name).is_some_and(NodeState::is_free);
        match self.started.keys().find(is_free) {
            Some(node) => run_job(
                &Stage::temporary(&files.in_folder())?,
                node,
                &self.partitions[node],
            ),
            None => Ok(()),
        }
    }

    /// A slurmd that cannot start with the new files goes on with the old, until its next restart.
    fn await_restarts(&self) -> Result<()> {
        let deadline = Instant::now() + RESTART_LIMIT;
        loop {
            let (times, now) = (start_times(self.started.keys())?, states()?);
            let is_late = |name: &&String| {
                now.get(*name).is_some_and(|it| !it.is_off())
                    && times
                        .get(*name)
                        .is_none_or(|time| *time == self.started[*name])
            };
            let late = hostlist::fold(self.started.keys().filter(is_late));
            if late.is_empty() {
                return Ok(());
            }
            ensure!(
                Instant::now() < deadline,
                "slurmd on {late} does not start with the new settings. {ADVICE}"
            );
            sleep(POLL);
        }
    }

    /// The drains that Slurm began under settings that have been taken back.
    pub fn end_new_drains(&self) {
        let is_new = |(name, state): &(String, NodeState)| {
            state.is_drained_by_slurm()
                && self
                    .before
                    .get(name)
                    .is_some_and(|it| !it.has(NodeFlag::Drain))
        };
        let now = (!self.before.is_empty()).then(states).and_then(Result::ok);
        let drained = BTreeSet::from_iter(
            now.into_iter()
                .flatten()
                .filter(is_new)
                .map(|(name, _)| name),
        );
        nodes::resume(&Vec::from_iter(&drained)).ok();
    }
}

/// Of those that have registered since the controller started.
fn start_times<'a>(nodes: impl Iterator<Item = &'a String>) -> Result<BTreeMap<String, String>> {
    let nodes = hostlist::fold(nodes);
    if nodes.is_empty() {
        return Ok(BTreeMap::new());
    }
    let shown = Program::new("scontrol").args(["--all", "--oneliner", "show", "node", &nodes]);
    let shown = shown.run()?;
    let times = shown.lines().filter_map(|line| {
        let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name));
        let time = field("SlurmdStartTime=").filter(|it| *it != "None")?;
        Some((field("NodeName=")?.to_owned(), time.to_owned()))
    });
    Ok(times.collect())
}

/// A job that is refused or kept waiting shows nothing: the site's policy may have no place for root.
fn run_job(stage: &Stage, node: &str, partition: &str) -> Result<()> {
    let srun = stage
        .program("timeout")
        .args([&JOB_LIMIT.as_secs().to_string(), "srun"]);
    let srun = srun.args([
        "--job-name=muster-proof",
        "--immediate=5",
        "--time=1",
        "--chdir=/",
    ]);
    let place = [
        format!("--nodelist={node}"),
        format!("--partition={partition}"),
    ];
    let done = srun
        .args(["--prolog=none", "--epilog=none"])
        .args(place)
        .arg("/bin/true")
        .output()?;
    let said = String::from_utf8_lossy(&done.stderr);
    // The epilog runs after srun has ended.
    let deadline = Instant::now() + RESTART_LIMIT;
    let mut state = states()?.remove(node);
    while state
        .as_ref()
        .is_some_and(|it| it.has(NodeFlag::Completing))
        && Instant::now() < deadline
    {
        sleep(POLL);
        state = states()?.remove(node);
    }
    if let Some(state) = state.filter(NodeState::is_drained_by_slurm) {
        bail!(
            "With the new settings a job drains {node} ({}). {ADVICE}",
            state.reason
        );
    }
    let is_unproven =
        said.contains("Unable to allocate resources") || done.status.code() == Some(124);
    ensure!(
        done.status.success() || is_unproven,
        "With the new settings `srun true` fails on {node}:\n{}\n{ADVICE}",
        said.trim()
    );
    Ok(())
}

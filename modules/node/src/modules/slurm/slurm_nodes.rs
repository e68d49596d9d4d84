//! The `slurm_nodes` module.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Module, Task};
use muster_requests::slurm_nodes::{Args, Outcome};
use muster_slurm::drain::{AWAITS_REBUILD, CONTROL_IS_CHANGING, NodeState, REPAIRING};
use muster_slurm::hostlist;
use muster_slurm::state::NodeFlag;

use crate::system::slurm::nodes::{self, states};
use crate::system::slurm::queue;

pub struct SlurmNodes;

impl Module for SlurmNodes {
    const NAME: &str = "slurm_nodes";
    const EXAMPLES: &str = r#"
- name: Return the nodes to service
  muster.hpc.slurm_nodes:
    hosts: "{{ ansible_play_hosts }}"
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  register: slurm_service
"#;
    type Args = Args;
    type Output = Outcome;

    fn run(args: Args, task: &mut Task) -> Result<Outcome> {
        // The run that is being planned will start it, and ask then.
        if task.check_mode && !queue::controller_runs() {
            return Ok(Outcome::default());
        }
        let deadline = Instant::now() + Duration::from_secs(args.timeout.into());
        let mut resumed = BTreeSet::new();
        let states = loop {
            // Slurm may set a node down only when it registers.
            let states = states()?;
            let is_due = |(name, state): &(&String, &NodeState)| {
                returns(&args, name, state) && resumed.insert((*name).clone())
            };
            let due = Vec::from_iter(states.iter().filter(is_due).map(|(name, _)| name));
            resume(&due, task)?;
            if task.check_mode {
                break states
                    .into_iter()
                    .filter(|(name, _)| !resumed.contains(name))
                    .collect();
            }
            // A node that was resumed has to answer a ping first.
            if (due.is_empty() && not_ready(&args, &states).is_empty()) || Instant::now() > deadline
            {
                break states;
            }
            sleep(Duration::from_millis(200));
        };
        for (name, state) in &states {
            if args.hosts.contains(name)
                && (state.is_held_by_admin() || state.is_drained_by_slurm())
            {
                task.warn(format!(
                    "{name} stays out of service ({}). To return it: adhoc/resume.yml --limit {name}",
                    state.summary()
                ));
            }
        }
        // Check mode has started no slurmd, so it cannot tell.
        let not_ready = if task.check_mode {
            BTreeMap::new()
        } else {
            not_ready(&args, &states)
        };
        Ok(Outcome { not_ready })
    }
}

fn returns(args: &Args, name: &str, state: &NodeState) -> bool {
    match state.reason.starts_with(CONTROL_IS_CHANGING) {
        true => args.with_control,
        false if state.reason == AWAITS_REBUILD || state.reason.contains(REPAIRING) => {
            !args.control_acts
        }
        false if state.is_drained_by_slurm() && args.new.contains(name) => {
            !state.has(NodeFlag::InvalidRegistration)
        }
        false if state.awaits_resume() => args.hosts.contains(name),
        false => {
            state.is_drained_by_muster() && (args.hosts.contains(name) || args.pool.contains(name))
        }
    }
}

fn not_ready(args: &Args, states: &BTreeMap<String, NodeState>) -> BTreeMap<String, String> {
    let ours = states.iter().filter(|(name, _)| args.hosts.contains(*name));
    ours.filter(|(_, state)| !state.is_held_by_admin() && !state.has_registered())
        .map(|(name, state)| (name.clone(), state.summary()))
        .collect()
}

fn resume(nodes: &[&String], task: &mut Task) -> Result<()> {
    if nodes.is_empty() {
        return Ok(());
    }
    task.record(Verb::Resume.of(hostlist::fold(nodes)));
    if task.check_mode {
        return Ok(());
    }
    nodes::resume(nodes)
}

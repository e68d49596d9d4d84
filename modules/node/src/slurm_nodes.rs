//! The `slurm_nodes` module.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_protocol::{Module, Program, Task};
use muster_slurm::drain::{self, AWAITS_REBUILD, CONTROL_IS_CHANGING, NodeState, SINFO};
use muster_slurm::hostlist;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct SlurmNodes;

/// Return configured nodes to service, and wait until Slurm can use them.
///
/// It runs on control. It ends the drains that `cluster_provision` and `rebuild` began, and those that Slurm
/// set on a machine that has gone. Any other stays, with a warning.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The hosts that have just been configured. Those that are no compute nodes are ignored.
    hosts: BTreeSet<String>,
    /// The pool's hosts, which return too, and are not waited for.
    #[serde(default)]
    pool: BTreeSet<String>,
    /// The hosts that have a new system.
    #[serde(default)]
    new: BTreeSet<String>,
    /// Whether control rebuilds nodes. If not, those that wait for it return.
    #[serde(default)]
    control_acts: bool,
    /// Whether control is among them, so that the nodes that were drained for its sake return too.
    #[serde(default)]
    with_control: bool,
    /// How many seconds the nodes have to register.
    #[serde(default = "default_timeout")]
    timeout: u32,
}

fn default_timeout() -> u32 {
    120
}

#[derive(Serialize, JsonSchema)]
pub struct Outcome {
    /// The hosts that Slurm cannot use, each with its state.
    not_ready: BTreeMap<String, String>,
}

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
        let deadline = Instant::now() + Duration::from_secs(args.timeout.into());
        let mut resumed = BTreeSet::new();
        let states = loop {
            // Slurm may set a node down only when it registers.
            let states = states()?;
            let is_due = |(name, state): &(&String, &NodeState)| {
                args.returns(name, state) && resumed.insert((*name).clone())
            };
            let due = Vec::from_iter(states.iter().filter(is_due).map(|(name, _)| name));
            resume(&due, task)?;
            if task.check_mode {
                let not_ready = BTreeMap::new();
                return Ok(Outcome { not_ready });
            }
            // A node that was resumed has to answer a ping first.
            if (due.is_empty() && args.not_ready(&states).is_empty()) || Instant::now() > deadline {
                break states;
            }
            sleep(Duration::from_millis(200));
        };
        for (name, state) in &states {
            if args.hosts.contains(name)
                && (state.is_held_by_admin() || state.is_drained_by_slurm())
            {
                task.warn(format!(
                    "{name} stays out of service ({}). To return it: scontrol update NodeName={name} State=RESUME",
                    state.summary()
                ));
            }
        }
        let not_ready = args.not_ready(&states);
        Ok(Outcome { not_ready })
    }
}

impl Args {
    fn returns(&self, name: &str, state: &NodeState) -> bool {
        match state.reason.starts_with(CONTROL_IS_CHANGING) {
            true => self.with_control,
            false if state.reason == AWAITS_REBUILD => !self.control_acts,
            false if state.is_drained_by_slurm() && self.new.contains(name) => {
                !state.is("invalid_reg")
            }
            false if state.awaits_resume() => self.hosts.contains(name),
            false => {
                state.is_drained_by_muster()
                    && (self.hosts.contains(name) || self.pool.contains(name))
            }
        }
    }

    fn not_ready(&self, states: &BTreeMap<String, NodeState>) -> BTreeMap<String, String> {
        let ours = states.iter().filter(|(name, _)| self.hosts.contains(*name));
        ours.filter(|(_, state)| !state.is_held_by_admin() && !state.has_registered())
            .map(|(name, state)| (name.clone(), state.summary()))
            .collect()
    }
}

pub fn states() -> Result<BTreeMap<String, NodeState>> {
    drain::parse(&Program::new(SINFO[0]).args(&SINFO[1..]).run()?)
}

fn resume(nodes: &[&String], task: &mut Task) -> Result<()> {
    if nodes.is_empty() {
        return Ok(());
    }
    let folded = hostlist::fold(nodes);
    task.change_text("drained", &format!("{folded}\n"), "");
    if task.check_mode {
        return Ok(());
    }
    let update = Program::new("scontrol").args(["update", &format!("NodeName={folded}")]);
    if let Err(error) = update.arg("State=RESUME").run() {
        // A controller that has yet to hear from a node ends its drain, and reports an error all the same.
        let is_left =
            |(name, state): (&String, &NodeState)| nodes.contains(&name) && state.is("drain");
        if states()?.iter().any(is_left) {
            return Err(error);
        }
    }
    Ok(())
}

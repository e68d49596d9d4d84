//! The `hpctests` module.

mod args;
mod file_systems;
mod findings;
mod jobs;
mod measured;
mod plots;
mod queue;
mod report;
mod transport;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use muster_protocol::{Module, Program, Task};
use muster_slurm::hostlist;
use schemars::JsonSchema;
use serde::Serialize;

use args::Args;
use jobs::Bench;
use measured::{Group, Node};

/// More would not fit a page.
const MOST_IN_A_MATRIX: usize = 256;

/// In a state as `sinfo` prints it. A star marks a node that does not answer.
const DOWN: [&str; 4] = ["down", "fail", "inval", "*"];

type NodesByState = BTreeMap<String, BTreeSet<String>>;

pub struct Hpctests;

#[derive(Default, Serialize, JsonSchema)]
pub struct Outcome {
    /// The nodes that were tested.
    tested: BTreeSet<String>,
    /// The nodes that were not, by their state, each state as a sentence.
    left_out: Vec<String>,
    /// The nodes and links that are slower than their peers, each as a sentence.
    findings: Vec<String>,
    /// The jobs that failed and the nodes that are down, each as a sentence.
    failures: Vec<String>,
    /// What carried each partition's MPI messages, each as a sentence.
    transports: Vec<String>,
    /// A page of HTML that needs no other file.
    report: String,
}

impl Module for Hpctests {
    const NAME: &str = "hpctests";
    const EXAMPLES: &str = r#"
- name: Test the idle nodes
  muster.hpc.hpctests:
    cluster_name: hpc
    user: muster
    hpl_program: hpcc
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
  register: tests
"#;
    type Args = Args;
    type Output = Outcome;

    fn run(args: Args, task: &mut Task) -> Result<Outcome> {
        if task.check_mode {
            return Ok(Outcome::default());
        }
        let (mut groups, by_state) = choose(&args, &list_nodes()?)?;
        let is_down = |state: &str| DOWN.iter().any(|it| state.contains(it));
        let sentences = |down: bool| {
            let states = by_state.iter().filter(|(state, _)| is_down(state) == down);
            Vec::from_iter(states.map(|(state, nodes)| {
                format!(
                    "Not tested, as Slurm's state is {state}: {}.",
                    hostlist::fold(nodes)
                )
            }))
        };
        ensure!(
            !groups.is_empty(),
            "No node was tested, since none of the chosen hosts is an idle compute node. {}\
             Run again when one is idle; -e hpctests_wake=true starts pool nodes that are off (idle~).",
            String::from_iter(
                [sentences(true), sentences(false)]
                    .concat()
                    .iter()
                    .map(|it| format!("{it} "))
            )
        );
        let bench = Bench::new(&args)?;
        let mut failures = sentences(true);
        failures.extend(groups.iter_mut().flat_map(|group| bench.measure(group)));
        let mut measured = Vec::new();
        for path in &args.file_systems {
            match file_systems::measure(&bench, &groups[0], path) {
                Ok(file_system) => measured.push(file_system),
                Err(error) => failures.push(format!("fio failed in {path}: {error:#}")),
            }
        }
        let left_out = BTreeSet::from_iter(by_state.values().flatten().cloned());
        let findings = Vec::from_iter(groups.iter().flat_map(findings::of));
        Ok(Outcome {
            tested: groups
                .iter()
                .flat_map(|it| &it.nodes)
                .map(|it| it.name.clone())
                .collect(),
            report: report::page(
                &args.cluster_name,
                &groups,
                &measured,
                &findings,
                &failures,
                &left_out,
            ),
            transports: groups.iter().filter_map(report::transport).collect(),
            left_out: sentences(false),
            findings,
            failures,
        })
    }
}

fn list_nodes() -> Result<String> {
    let sinfo = Program::new("sinfo").args(["--all", "--Node", "--noheader"]);
    sinfo.arg("--format=%R %a %T %N %X %Y").run()
}

/// A node is tested with the first partition that has it. Also returns the nodes that cannot be.
fn choose(args: &Args, listing: &str) -> Result<(Vec<Group>, NodesByState)> {
    let mut by_partition = BTreeMap::<_, Vec<_>>::new();
    let (mut seen, mut left_out) = (BTreeSet::new(), BTreeMap::new());
    for line in listing.lines() {
        let [partition, availability, state, name, sockets, cores] =
            Vec::from_iter(line.split_whitespace())[..]
        else {
            continue;
        };
        if args.hosts.iter().any(|hosts| !hosts.contains(name)) || seen.contains(name) {
            continue;
        }
        if availability == "up" && (state == "idle" || (args.wake && state == "idle~")) {
            let cores = sockets.parse::<u32>()? * cores.parse::<u32>()?;
            by_partition.entry(partition).or_default().push(Node {
                name: name.into(),
                cores,
            });
            seen.insert(name);
        } else {
            let is_open = availability == "up" || state != "idle";
            left_out.insert(
                name,
                if is_open {
                    state
                } else {
                    "idle, in a closed partition"
                },
            );
        }
    }
    let mut by_state = NodesByState::new();
    for (name, state) in left_out
        .into_iter()
        .filter(|(name, _)| !seen.contains(name))
    {
        by_state
            .entry(state.into())
            .or_default()
            .insert(name.into());
    }
    let groups = by_partition.iter().flat_map(|(partition, nodes)| {
        nodes.chunks(MOST_IN_A_MATRIX).map(|nodes| Group {
            partition: partition.to_string(),
            nodes: nodes.to_vec(),
            ..Group::default()
        })
    });
    Ok((groups.collect(), by_state))
}

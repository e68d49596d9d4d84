//! Which sick nodes get their next step of repair.

use std::collections::BTreeMap;

use muster_converge::agent::memory::Memory;
use muster_converge::agent::repairs::{Attempt, Case, Stage};
use muster_inventory::vars::Repair;
use muster_slurm::drain::{
    AWAITS_REBUILD, CONTROL_IS_CHANGING, NODE_IS_CHANGING, NodeState, REBUILD_FAILED,
    REPAIR_FAILED, REPAIRING, UNHEALTHY,
};
use muster_slurm::state::NodeFlag;

use super::{Decisions, View};

const DAY: u64 = 86_400;
const LONGEST_WAIT_FACTOR: u64 = 10;
/// A step that had to be repeated this often in a day does not cure the node.
const MOST_RELAPSES: usize = 3;
const AT_ONCE: usize = 10;

/// A node that somebody else has in hand is not control's to judge.
pub fn is_sick(state: &NodeState) -> bool {
    let says = |marks: &[&str]| marks.iter().any(|it| state.reason.contains(it));
    if state.is_held_by_admin()
        || says(&[
            NODE_IS_CHANGING,
            CONTROL_IS_CHANGING,
            AWAITS_REBUILD,
            REBUILD_FAILED,
        ])
    {
        return false;
    }
    state.has(NodeFlag::Down)
        || state.has(NodeFlag::NotResponding)
        || state.is_drained_by_slurm()
        || says(&[UNHEALTHY, REPAIRING, REPAIR_FAILED])
}

pub(super) fn decide(view: &View, memory: &mut Memory, decisions: &mut Decisions) {
    note_cases(view, memory, decisions);
    let repairs = &mut memory.repairs;
    let mut alike = BTreeMap::<_, usize>::new();
    repairs
        .cases
        .values()
        .for_each(|case| *alike.entry(kind_of(case)).or_default() += 1);
    let all = view
        .spec
        .nodes
        .keys()
        .filter(|it| view.spec.repair_of(it) != Repair::None)
        .count();
    let mut room = AT_ONCE.saturating_sub(
        repairs
            .cases
            .keys()
            .filter(|it| view.busy.contains(*it))
            .count(),
    );
    for (host, case) in repairs
        .cases
        .iter_mut()
        .filter(|(host, _)| !view.busy.contains(*host))
    {
        let is_recent = |it: &&Attempt| it.host == *host && it.ended + DAY > view.now;
        let recent = Vec::from_iter(repairs.history.iter().filter(is_recent));
        let (count, most) = (alike[&kind_of(case)], view.spec.repair_of(host));
        case.stage = match (case.stage, next_step(case, &recent, most)) {
            // A restart has cut it off.
            (Stage::UnderWay(step), _) if step <= most => Stage::UnderWay(step),
            (_, None) => Stage::GivenUp,
            _ if are_many(count, all) => Stage::Halted(count),
            (_, Some(step)) => Stage::Waiting(step),
        };
        let factor = 2_u64
            .saturating_pow(recent.len() as u32)
            .min(LONGEST_WAIT_FACTOR);
        let last = recent.last().map_or(0, |it| it.ended).max(case.since);
        let step = match case.stage {
            Stage::UnderWay(step) => step,
            Stage::Waiting(step)
                if view.now >= last + factor * u64::from(view.spec.vars.cluster_repair_wait) =>
            {
                step
            }
            _ => continue,
        };
        if room > 0 && view.nodes[host].is_drained() {
            room -= 1;
            decisions.repair.insert(host.clone(), step);
        }
    }
}

fn note_cases(view: &View, memory: &mut Memory, decisions: &mut Decisions) {
    let mut cases = std::mem::take(&mut memory.repairs.cases);
    for (host, state) in view.nodes {
        let is_allowed = view.spec.repair_of(host) != Repair::None;
        let case = match cases.remove(host) {
            case if view.busy.contains(host) => case,
            _ if !is_allowed => {
                decisions
                    .resume
                    .extend(state.reason.contains(REPAIRING).then(|| host.clone()));
                None
            }
            _ if !is_sick(state) || memory.held.contains(host) || memory.roll.is_open(host) => None,
            case => case.or(Some(Case {
                since: view.now,
                cause: if state.reason == "none" {
                    "Not responding"
                } else {
                    state.cause()
                }
                .into(),
                stage: Stage::Waiting(Repair::Reboot),
            })),
        };
        memory
            .repairs
            .cases
            .extend(case.map(|it| (host.clone(), it)));
    }
}

/// Causes that differ only in their numbers are alike.
fn kind_of(case: &Case) -> String {
    case.cause.replace(|c: char| c.is_ascii_digit(), "")
}

/// Then the fault is likely to be the cluster's, and no node's.
fn are_many(alike: usize, all: usize) -> bool {
    (alike >= 3 && 5 * alike > all) || (alike == all && all > 1)
}

fn next_step(case: &Case, recent: &[&Attempt], most: Repair) -> Option<Repair> {
    let has_failed = |step| {
        recent
            .iter()
            .any(|it| it.step >= step && it.failure.is_some() && it.ended >= case.since)
    };
    let relapses = |step| {
        recent
            .iter()
            .filter(|it| it.step == step && it.failure.is_none())
            .count()
    };
    let mut steps = [Repair::Reboot, Repair::Rebuild, Repair::Replace].into_iter();
    steps.find(|step| *step <= most && !has_failed(*step) && relapses(*step) < MOST_RELAPSES)
}

#[cfg(test)]
mod tests {
    use muster_slurm::drain;
    use serde_json::json;

    use super::super::tests::{hosts, spec_with};
    use super::*;

    const SICK: &str = "cpu-0|idle+drain|/ is full [muster: health]";

    fn repairs(most: &str, sinfo: &[&str], now: u64, memory: &mut Memory) -> Vec<(String, Repair)> {
        let view = View {
            spec: &spec_with(json!({"cluster_repair": most, "cluster_repair_wait": 10})),
            bundle: "now",
            nodes: &drain::parse(&sinfo.join("\n")).unwrap(),
            busy: &hosts(&[]),
            now,
        };
        super::super::decide(&view, memory)
            .repair
            .into_iter()
            .collect()
    }

    /// Each step with its time, while every one ends in the same way and the node is sick again at once.
    fn steps(most: &str, failure: Option<&str>, seconds: u64) -> Vec<(u64, Repair)> {
        let (mut memory, mut steps) = (Memory::default(), Vec::new());
        for now in (0..seconds).step_by(10) {
            for (host, step) in repairs(most, &[SICK], now, &mut memory) {
                let (cause, failure) = (String::new(), failure.map(String::from));
                memory.repairs.add(Attempt {
                    host,
                    ended: now,
                    step,
                    cause,
                    failure,
                });
                steps.push((now, step));
            }
        }
        steps
    }

    #[test]
    fn it_goes_as_far_as_it_may_and_waits_longer_each_time() {
        let ladder = [
            (10, Repair::Reboot),
            (30, Repair::Rebuild),
            (70, Repair::Replace),
        ];
        assert_eq!(steps("replace", Some("no"), 500), ladder);
        assert_eq!(steps("rebuild", Some("no"), 500), ladder[..2]);
        assert_eq!(steps("none", Some("no"), 500), []);
    }

    #[test]
    fn a_step_that_does_not_last_is_given_up() {
        let taken = Vec::from_iter(
            steps("rebuild", None, 1000)
                .into_iter()
                .map(|(_, step)| step),
        );
        assert_eq!(taken, [[Repair::Reboot; 3], [Repair::Rebuild; 3]].concat());
    }

    #[test]
    fn only_a_sick_node_without_jobs_that_nobody_has_in_hand_is_repaired() {
        for (line, is_repaired) in [
            (SICK, true),
            ("cpu-0|down+not_responding|Not responding", true),
            ("cpu-0|idle+drain|Prolog error", true),
            ("cpu-0|mixed+drain|/ is full [muster: health]", false),
            ("cpu-0|idle+drain+completing|Kill task failed", false),
            ("cpu-0|idle+not_responding|none", false),
            (
                "cpu-0|down+drain+not_responding|bad fan : Not responding",
                false,
            ),
            (
                "cpu-0|down+drain|muster: this node is changing : Not responding",
                false,
            ),
            ("cpu-0|idle+drain|muster: it has missed a run", false),
            ("gpu-0|down|Not responding", false),
        ] {
            let mut memory = Memory::default();
            assert_eq!(repairs("replace", &[line], 0, &mut memory), []);
            assert_eq!(
                repairs("replace", &[line], 10, &mut memory).len(),
                usize::from(is_repaired),
                "{line}"
            );
        }
    }

    #[test]
    fn it_stops_while_many_nodes_fail_alike() {
        let line =
            |node, cause| format!("cpu-{node}|idle+drain|GPU {node} {cause} [muster: health]");
        let lines = [
            line(0, "is missing"),
            line(1, "is missing"),
            line(2, "is missing"),
            line(3, "is hot"),
        ];
        let (lines, mut memory) = (lines.each_ref().map(String::as_str), Memory::default());
        repairs("reboot", &lines, 0, &mut memory);
        assert_eq!(
            repairs("reboot", &lines, 10, &mut memory),
            [("cpu-3".to_owned(), Repair::Reboot)]
        );
        assert_eq!(memory.repairs.cases["cpu-0"].stage, Stage::Halted(3));
        assert_eq!(repairs("reboot", &lines[..2], 10, &mut memory).len(), 2);
    }

    #[test]
    fn a_step_that_a_restart_cut_off_is_taken_again_at_once() {
        let mut memory = Memory::default();
        repairs("replace", &[SICK], 0, &mut memory);
        memory
            .repairs
            .set("cpu-0", Stage::UnderWay(Repair::Rebuild));
        let line = "cpu-0|idle+drain|/ is full [muster: repairing]";
        assert_eq!(
            repairs("replace", &[line], 1, &mut memory),
            [("cpu-0".to_owned(), Repair::Rebuild)]
        );
    }
}

//! Slurm's daemons, nodes, partitions and waiting jobs.

use std::collections::BTreeMap;

use muster_protocol::Program;
use muster_protocol::faults::some_of;
use muster_requests::node_diagnosis::{Finding, RUN_SITE, Weight};
use muster_slurm::drain::{self, NodeState, SINFO, UNHEALTHY};
use muster_slurm::state::NodeFlag;
use muster_slurm::state_volume::{self, Condition};

use crate::system::host::bounded;
use crate::system::systemd::systemctl;

const PATIENCE_SECONDS: u32 = 8;
const RESUME: &str = "adhoc/resume.yml --limit {hosts}";
/// Each unit, with a question that it must answer. Each needs those before it.
const DAEMONS: [(&str, &[&str]); 4] = [
    ("munge", &["munge", "--no-input"]),
    ("mariadb", &["mariadb", "--execute=SELECT 1"]),
    ("slurmdbd", &["sacctmgr", "show", "cluster"]),
    ("slurmctld", &["sinfo", "--summarize"]),
];

fn ask(words: &[&str]) -> Option<String> {
    bounded::printed(Program::new(words[0]).args(&words[1..]), PATIENCE_SECONDS)
}

fn runs(unit: &str) -> bool {
    systemctl("is-active").arg(unit).run().is_ok()
}

fn silent(host: &str, unit: &str) -> Finding {
    let cause = format!("{unit} runs, but does not answer");
    Finding::new(
        host,
        Weight::Fault,
        cause,
        format!("on {{hosts}}: sudo systemctl restart {unit}"),
    )
}

/// The first of control's daemons that is stuck. One that has stopped is drift, and is found as that.
pub fn silent_daemons(host: &str) -> Vec<Finding> {
    let mut running = DAEMONS.iter().take_while(|(unit, _)| runs(unit));
    let stuck = running.find(|(_, question)| ask(question).is_none());
    Vec::from_iter(stuck.map(|(unit, _)| silent(host, unit)))
}

/// For a node whose files and units are as they should be.
pub fn of_node(host: &str, is_control: bool) -> Option<Finding> {
    if is_control {
        return None;
    }
    if ask(DAEMONS[0].1).is_none() {
        return Some(silent(host, "munge"));
    }
    if runs("slurmd") && ask(&["scontrol", "show", "slurmd"]).is_none() {
        return Some(Finding {
            weight: Weight::Symptom,
            ..silent(host, "slurmd")
        });
    }
    // Unlike a ping, it needs the controller to accept this node's credential.
    ask(DAEMONS[3].1).is_none().then(|| {
        let cause = "it gets no answer from slurmctld, so a firewall is in the way or munge runs with another key";
        Finding::new(host, Weight::Symptom, cause, "on {hosts}: sudo nft list ruleset; sudo systemctl restart munge")
    })
}

pub fn of_cluster(control: &str, state_dir: &str) -> Vec<Finding> {
    let condition =
        ask(&state_volume::measure(state_dir)).and_then(|it| Condition::parse(&it).ok());
    let problem = condition.and_then(|it| it.problem(control, state_dir));
    let mut findings = Vec::from_iter(problem.map(|problem| {
        let (cause, mend) = problem.rsplit_once(". ").unwrap_or((&problem, RUN_SITE));
        Finding::new(control, Weight::Fault, cause, mend)
    }));
    let Some(states) = runs("slurmctld")
        .then(|| drain::parse(&ask(&SINFO)?).ok())
        .flatten()
    else {
        return findings;
    };
    findings.extend(
        states
            .iter()
            .filter_map(|(host, state)| of_state(host, state)),
    );
    let table = |words: &[&str]| ask(words).unwrap_or_default();
    let own_version = table(&["sinfo", "--version"]);
    let versions = table(&["sinfo", "--all", "--Node", "--noheader", "--format=%N|%v"]);
    findings.extend(pairs(&versions).filter_map(|(host, version)| {
        of_version(host, version, own_version.split_whitespace().last()?)
    }));
    let partitions = table(&[
        "sinfo",
        "--all",
        "--summarize",
        "--noheader",
        "--format=%R|%a",
    ]);
    findings.extend(
        pairs(&partitions)
            .filter(|(_, state)| *state != "up")
            .map(|(name, state)| {
                let mend =
                    format!("on {{hosts}}: sudo scontrol update PartitionName={name} State=UP");
                Finding::new(
                    control,
                    Weight::Fault,
                    format!("the partition {name} is not up, but {state}"),
                    mend,
                )
            }),
    );
    findings.extend(of_waiting_jobs(
        control,
        &table(&[
            "squeue",
            "--all",
            "--noheader",
            "--states=PENDING",
            "--format=%i|%r",
        ]),
    ));
    findings
}

fn pairs(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().filter_map(|line| line.split_once('|'))
}

fn of_state(host: &str, state: &NodeState) -> Option<Finding> {
    let reason = &state.reason;
    let is_out = [
        NodeFlag::Drain,
        NodeFlag::Down,
        NodeFlag::InvalidRegistration,
    ]
    .into_iter()
    .any(|it| state.has(it));
    let is_silent = state.has(NodeFlag::NotResponding) && !state.is_off() && !state.is_launching();
    let (weight, cause, mend) = match () {
        _ if state.is_held_by_admin() => (
            Weight::Note,
            format!("an admin has drained it: {reason}"),
            RESUME,
        ),
        _ if reason == "POWER_DOWN_ASAP" => return None,
        _ if reason.contains(UNHEALTHY) => (
            Weight::Symptom,
            format!("its health check has drained it: {reason}"),
            "it returns by itself once `sudo muster health` passes there",
        ),
        _ if state.is_drained_by_slurm() => (
            Weight::Symptom,
            format!("Slurm has drained it: {reason}"),
            "/var/log/slurm/slurmd.log there says more; then adhoc/resume.yml --limit {hosts}",
        ),
        _ if is_out && state.is_off() => (
            Weight::Symptom,
            format!("it is out of service: {reason}"),
            "control tries again by itself; adhoc/status.yml says more",
        ),
        _ if is_out => (
            Weight::Symptom,
            format!("it is out of service: {reason}"),
            RUN_SITE,
        ),
        _ if is_silent => (
            Weight::Symptom,
            "it does not answer slurmctld".into(),
            "adhoc/restart_slurm.yml --limit {hosts}",
        ),
        _ => return None,
    };
    Some(Finding::new(host, weight, cause, mend))
}

/// A node that has yet to register has no version.
fn of_version(host: &str, version: &str, controls: &str) -> Option<Finding> {
    let release = |text: &str| {
        let mut numbers = text.split('.').map(|it| it.parse::<u32>().ok());
        Some((numbers.next()??, numbers.next()??))
    };
    let (own, wanted) = (release(version)?, release(controls)?);
    let weight = if own > wanted {
        Weight::Fault
    } else {
        Weight::Note
    };
    let cause = format!("it runs Slurm {version}, and control has {controls}");
    (own != wanted).then(|| Finding::new(host, weight, cause, "adhoc/update_packages.yml"))
}

fn of_waiting_jobs(control: &str, table: &str) -> Vec<Finding> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    pairs(table).for_each(|(job, reason)| by_reason.entry(meaning(reason)).or_default().push(job));
    let finding = |((why, mend), jobs): ((String, &str), Vec<&str>)| {
        let count = if jobs.len() == 1 {
            "1 job waits".into()
        } else {
            format!("{} jobs wait", jobs.len())
        };
        Finding::new(
            control,
            Weight::Note,
            format!("{count} ({}), since {why}", some_of(jobs)),
            mend,
        )
    };
    by_reason.into_iter().map(finding).collect()
}

/// Slurm's reason in plain words, and what lets the job start.
fn meaning(reason: &str) -> (String, &'static str) {
    let has = |part| reason.contains(part);
    let (why, mend) = match reason {
        "Resources" | "Priority" | "None" => (
            "the nodes are busy",
            "`squeue --start` shows when they may start",
        ),
        "BeginTime" | "Dependency" | "JobArrayTaskLimit" => (
            "their owners asked for a later start",
            "`scontrol show job ID` shows what for",
        ),
        "DependencyNeverSatisfied" => ("a job that they depend on has failed", "scancel ID"),
        "PartitionDown" | "PartitionInactive" => (
            "their partition is not up",
            "sudo scontrol update PartitionName=NAME State=UP",
        ),
        _ if has("Held") || has("held") => ("they are held", "sudo scontrol release ID"),
        _ if has("Partition") || has("BadConstraints") => (
            "they ask for more than their partition has",
            "scancel ID, and ask for less",
        ),
        _ if has("NodeNotAvail") || has("Nodes required") || has("Reservation") => (
            "their nodes are drained, down or reserved",
            "`sinfo --list-reasons` and `scontrol show reservation` show which",
        ),
        _ if has("Minutes") => (
            "their budget is used up",
            "raise `budget` in slurm_accounts, and run site.yml",
        ),
        _ if has("QOS") || has("Assoc") || has("Max") => (
            "they are at a limit",
            "`muster limits` shows it to their owner; it is in slurm_accounts or slurm_qos",
        ),
        _ => return (format!("Slurm says {reason}"), "scontrol show job ID"),
    };
    (why.into(), mend)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_node_that_is_newer_than_control_is_a_fault() {
        let weight = |version| of_version("a", version, "24.11.5").map(|it| it.weight);
        let weights = ["25.05.1", "24.05.9", "24.11.7", "N/A"].map(weight);
        assert_eq!(
            weights,
            [Some(Weight::Fault), Some(Weight::Note), None, None]
        );
    }
}

//! Slurm's commands, on control itself.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use muster_slurm::drain::{self, NodeState, SINFO};
use muster_slurm::hostlist;
use muster_slurm::jobs::{self, Job, SQUEUE};
use muster_slurm::state::NodeChange;
use tokio::process::Command;
use tracing::info;

pub type Nodes = BTreeMap<String, NodeState>;

pub async fn run(command: &[&str]) -> Result<String> {
    let output = Command::new(command[0])
        .args(&command[1..])
        .output()
        .await?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}: {}", command[0], said.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub async fn nodes() -> Result<Nodes> {
    drain::parse(&run(&SINFO).await?)
}

pub async fn state_of(host: &str) -> Result<NodeState> {
    nodes()
        .await?
        .remove(host)
        .context("Slurm no longer has it")
}

pub async fn jobs() -> Result<Vec<Job>> {
    jobs::parse(&run(&SQUEUE).await?)
}

pub async fn set_state(
    hosts: &BTreeSet<String>,
    change: NodeChange,
    reason: Option<&str>,
) -> Result<()> {
    if hosts.is_empty() {
        return Ok(());
    }
    info!(
        "{}: {change} {}",
        hostlist::fold(hosts),
        reason.unwrap_or_default()
    );
    let command = change.command(hosts, reason);
    run(&Vec::from_iter(command.iter().map(String::as_str)))
        .await
        .map(drop)
}

/// The nodes that Slurm does not let go when they are idle.
pub async fn kept_on() -> Result<BTreeSet<String>> {
    let config = run(&["scontrol", "show", "config"]).await?;
    let mut values = config
        .lines()
        .filter_map(|it| it.strip_prefix("SuspendExcNodes")?.split_once("= "));
    match values.next().map(|(_, value)| value.trim()) {
        None | Some("(null)" | "") => Ok(BTreeSet::new()),
        Some(list) => Ok(hostlist::expand(list)?.into_iter().collect()),
    }
}

pub async fn keep_on(hosts: &BTreeSet<String>, is_kept: bool) -> Result<()> {
    if hosts.is_empty() {
        return Ok(());
    }
    let setting = format!(
        "SuspendExcNodes{}={}",
        if is_kept { '+' } else { '-' },
        hostlist::fold(hosts)
    );
    run(&["scontrol", "update", &setting]).await.map(drop)
}

/// Drains the node, unless an admin has.
pub async fn keep_out(host: &str, cause: &str, mark: &str) -> Result<()> {
    if state_of(host).await?.is_held_by_admin() {
        return Ok(());
    }
    set_state(
        &[host.to_owned()].into(),
        NodeChange::Drain,
        Some(&drain::reason(cause, mark)),
    )
    .await
}

/// When the node's slurmd last started, in Slurm's words. A controller that has yet to hear from it does not know.
pub async fn slurmd_start(host: &str) -> Result<Option<String>> {
    let shown = run(&["scontrol", "--all", "show", "node", host]).await?;
    let time = shown
        .split_whitespace()
        .find_map(|it| it.strip_prefix("SlurmdStartTime="));
    Ok(time.filter(|it| *it != "None").map(String::from))
}

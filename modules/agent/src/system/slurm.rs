//! Slurm's commands, on control itself.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use muster_slurm::drain::{self, NodeState, SINFO};
use muster_slurm::hostlist;
use muster_slurm::jobs::{self, Job, SQUEUE};
use muster_slurm::state::NodeChange;
use tokio::process::Command;
use tracing::info;

const LONGEST_CAUSE: usize = 240;

pub type Nodes = BTreeMap<String, NodeState>;

async fn run(command: &[&str]) -> Result<String> {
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

/// The cause comes first, since `sinfo -R` shows twenty characters.
pub fn reason(cause: &str, mark: &str) -> String {
    let line = Vec::from_iter(cause.split_whitespace())
        .join(" ")
        .replace('"', "'");
    let line = match line.split_once(": ") {
        Some((who, what)) if who.contains(" answered ") => format!("{what} ({who})"),
        _ => line,
    };
    format!(
        "{} [{mark}]",
        String::from_iter(line.chars().take(LONGEST_CAUSE))
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reason_is_one_line_that_starts_with_the_cause() {
        let reason = super::reason(
            "Nova answered 403 Forbidden: Quota\n exceeded for \"ram\"",
            "mark",
        );
        assert_eq!(
            reason,
            "Quota exceeded for 'ram' (Nova answered 403 Forbidden) [mark]"
        );
    }
}

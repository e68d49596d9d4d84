//! The test that a repaired node must pass: a job of root's, which runs the node's health check.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use muster_requests::node_command::COMMAND;
use muster_slurm::drain::{REPAIRING, UNHEALTHY};
use muster_slurm::state::{NodeChange, NodeFlag};
use tokio::time::sleep;
use tracing::warn;

use super::registration::REGISTER_LIMIT;
use crate::system::slurm;

const DELETE_TRIES: u32 = 30;
/// By then slurmd has run the health check by itself.
const NEXT_CHECK: Duration = Duration::from_secs(40);
/// Through systemd the check leaves the job, which sees no GPU and has its own `/tmp`.
const CHECK: &str =
    r#"systemd-run --quiet --pipe --wait --collect "$0" health 2>&1 >/dev/null | cat"#;

/// A reservation keeps users' jobs off the node meanwhile; one that is left behind expires.
/// Returns the fault that keeps the node drained. Its own check ends that drain.
pub async fn return_to_service(host: &str) -> Result<Option<String>> {
    let reservation = format!("muster-repair-{host}");
    let (name, nodes) = (
        format!("ReservationName={reservation}"),
        format!("Nodes={host}"),
    );
    let delete = async || slurm::run(&["scontrol", "delete", &name]).await.is_ok();
    delete().await;
    slurm::run(&[
        "scontrol",
        "create",
        &name,
        &nodes,
        "StartTime=now",
        "Duration=10",
        "Users=root",
        "Flags=MAINT",
    ])
    .await?;
    let outcome = find_fault(host, &reservation).await;
    match &outcome {
        Ok(None) => {}
        Ok(Some(fault)) => slurm::keep_out(host, fault, UNHEALTHY).await?,
        Err(_) => slurm::keep_out(host, "its test has failed", REPAIRING).await?,
    }
    // Slurm keeps a reservation until its job has quite ended.
    for _ in 0..DELETE_TRIES {
        if delete().await {
            break;
        }
        sleep(Duration::from_secs(1)).await;
    }
    outcome
}

/// The node's own check may drain it again at any moment, and the job then does not start.
async fn find_fault(host: &str, reservation: &str) -> Result<Option<String>> {
    resume(host).await?;
    let said = run_job(host, reservation).await;
    let state = slurm::state_of(host).await?;
    if state.reason.contains(UNHEALTHY) {
        return Ok(Some(state.cause().to_owned()));
    }
    if state.has(NodeFlag::Drain) {
        bail!("it is drained again: {}", state.reason);
    }
    Ok(said?
        .lines()
        .next()
        .map(|it| it.trim_start_matches("muster: ").to_owned()))
}

/// Slurm gives the node no job until it has answered a ping.
async fn resume(host: &str) -> Result<()> {
    // A controller that has yet to hear from the node ends its drain, and reports an error all the same.
    slurm::set_state(&[host.to_owned()].into(), NodeChange::Resume, None)
        .await
        .ok();
    let started = Instant::now();
    while !slurm::state_of(host).await?.has_registered() {
        ensure!(
            started.elapsed() < REGISTER_LIMIT,
            "slurmd does not register with the controller"
        );
        sleep(Duration::from_millis(500)).await;
    }
    Ok(())
}

/// Returns what the health check says is wrong.
async fn run_job(host: &str, reservation: &str) -> Result<String> {
    let partitions = slurm::run(&[
        "sinfo",
        "--all",
        "--noheader",
        "--format=%R",
        "--Node",
        "--nodes",
        host,
    ])
    .await?;
    let partitions = Vec::from_iter(partitions.lines()).join(",");
    let srun = [
        "timeout",
        "180",
        "srun",
        "--job-name=muster-repair",
        "--time=2",
        "--immediate=30",
        "--chdir=/",
        "--input=none",
        "--partition",
        &partitions,
        "--nodelist",
        host,
        "--reservation",
        reservation,
    ];
    // A site's job_submit.lua, or a partition that is down, says nothing about the node.
    if let Err(error) = slurm::run(&[&srun[..], &["--test-only", "true"]].concat()).await {
        if slurm::state_of(host).await?.has(NodeFlag::Drain) {
            return Ok(String::new());
        }
        warn!("{host}: it gets no test job, since Slurm refuses one: {error:#}");
        sleep(NEXT_CHECK).await;
        return Ok(String::new());
    }
    let said = slurm::run(&[&srun[..], &["sh", "-c", CHECK, COMMAND]].concat()).await;
    said.context("a test job fails on it")
}

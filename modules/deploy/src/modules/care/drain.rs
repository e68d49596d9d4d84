use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use muster_converge::cluster::{Cluster, block_on};
use muster_converge::shell::Shell;
use muster_planner::guard::Consent;
use muster_protocol::{Module, Task};
use muster_slurm::drain::{self, LOST, NodeState, REPAIR_FAILED, SINFO, UNHEALTHY};
use muster_slurm::hostlist;
use muster_slurm::jobs::{self, SQUEUE};
use muster_slurm::state::{NodeChange, NodeFlag};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::maintenance::{self, on_control};
use crate::provision::confirm;
use crate::{connect, dialogue};

type States = BTreeMap<String, NodeState>;

pub struct ClusterDrain;

/// Take the compute nodes that `--limit` leaves out of service, or return them.
///
/// It shows a plan and asks. Jobs that run go on. Neither `site.yml` nor control ends such a drain, and control does not
/// repair the node. A node returns only if it passes its health check.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// What the nodes are to be.
    state: State,
    /// Why they are drained. Every user can read it.
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Drained,
    Resumed,
}

#[derive(Serialize, JsonSchema)]
pub struct Changed {
    /// The hosts that were drained, or returned.
    hosts: BTreeSet<String>,
}

impl Module for ClusterDrain {
    const NAME: &str = "cluster_drain";
    const EXAMPLES: &str = "
- name: Drain the nodes of --limit
  muster.hpc.cluster_drain:
    state: drained
    reason: new firmware
  run_once: true
  delegate_to: localhost
";
    type Args = Args;
    type Output = Changed;

    fn run(args: Args, task: &mut Task) -> Result<Changed> {
        block_on(async {
            let reason = match args.state {
                State::Drained => Some(maintenance::reason("drain_reason", &args.reason)?),
                State::Resumed => None,
            };
            let (cluster, observed) = connect::observed().await?;
            cluster.spec.need_slurm("draining or resuming a node")?;
            let shell = &Shell {
                owned: &observed.owned_by(&cluster.spec.mark),
                access: &cluster.access,
            };
            let states = states(&cluster, shell).await?;
            let hosts = match reason {
                Some(reason) => drain(&cluster, shell, states, &reason, task).await?,
                None => resume(&cluster, shell, states, task).await?,
            };
            Ok(Changed { hosts })
        })
    }
}

/// Of the hosts that the run is for.
async fn states(cluster: &Cluster, shell: &Shell<'_>) -> Result<States> {
    let mut states = drain::parse(&on_control(shell, &SINFO).await?)?;
    states.retain(|host, _| {
        cluster.spec.nodes.contains_key(host) && cluster.limit.iter().all(|it| it.contains(host))
    });
    ensure!(
        !states.is_empty(),
        "Slurm has none of these hosts as a compute node; check --limit."
    );
    Ok(states)
}

/// Shows the plan, and asks. Returns whether it is to be applied.
fn present(cluster: &Cluster, lines: &[String], is_empty: bool, task: &mut Task) -> Result<bool> {
    let end = if is_empty { "No changes.\n" } else { "" };
    dialogue::show(&format!(
        "\n{}{end}",
        String::from_iter(lines.iter().map(|it| format!("{it}\n")))
    ))?;
    if !is_empty {
        task.change();
    }
    if is_empty || task.check_mode {
        return Ok(false);
    }
    let consent = if cluster.spec.vars.cluster_auto_approve {
        Consent::Nothing
    } else {
        Consent::Yes
    };
    confirm(consent, cluster.spec.name()).map(|()| true)
}

fn refuse_launching(states: &States) -> Result<()> {
    let launching = hostlist::fold(
        states
            .iter()
            .filter(|(_, it)| it.is_launching())
            .map(|(host, _)| host),
    );
    ensure!(
        launching.is_empty(),
        "Nothing was changed: {launching} is being launched, and a drain would end the job that waits for it. Run again when it is up."
    );
    Ok(())
}

async fn drain(
    cluster: &Cluster,
    shell: &Shell<'_>,
    mut states: States,
    reason: &str,
    task: &mut Task,
) -> Result<BTreeSet<String>> {
    refuse_launching(&states)?;
    states.retain(|_, state| {
        !state.has(NodeFlag::Drain) || state.reason.split(" : ").next() != Some(reason)
    });
    let hosts = BTreeSet::from_iter(states.keys().cloned());
    let mut lines = Vec::from_iter(
        (!hosts.is_empty()).then(|| format!("  ~ drain {}: {reason}", hostlist::fold(&hosts))),
    );
    for (host, state) in states.iter().filter(|(_, it)| it.reason != "none") {
        lines.push(format!(
            "      that replaces the reason of {host}: {}",
            state.reason
        ));
    }
    let jobs = jobs::parse(&on_control(shell, &SQUEUE).await?)?;
    let running = jobs
        .iter()
        .filter(|job| job.nodes.iter().any(|it| hosts.contains(it)));
    lines.extend(running.map(|job| format!("      it runs to its end: {job}")));
    if present(cluster, &lines, hosts.is_empty(), task)? {
        refuse_launching(&self::states(cluster, shell).await?)?;
        on_control(shell, &NodeChange::Drain.command(&hosts, Some(reason))).await?;
    }
    Ok(hosts)
}

/// The other drains of Muster's mean that the node is not configured, or is being worked on.
fn may_end(state: &NodeState) -> bool {
    !state.reason.contains("muster: ")
        || [UNHEALTHY, REPAIR_FAILED, LOST]
            .iter()
            .any(|it| state.reason.contains(it))
}

async fn resume(
    cluster: &Cluster,
    shell: &Shell<'_>,
    mut states: States,
    task: &mut Task,
) -> Result<BTreeSet<String>> {
    states.retain(|_, it| {
        (it.has(NodeFlag::Drain) || it.has(NodeFlag::Down)) && it.reason != "POWER_DOWN_ASAP"
    });
    let (wanted, others): (States, States) = states.into_iter().partition(|(_, it)| may_end(it));
    let mut staying = maintenance::unfit(cluster, shell, &wanted.keys().cloned().collect()).await;
    staying.extend(others.into_iter().map(|(host, it)| {
        (
            host,
            format!("site.yml or control returns it ({})", it.reason),
        )
    }));
    let hosts = BTreeSet::from_iter(
        wanted
            .keys()
            .filter(|it| !staying.contains_key(*it))
            .cloned(),
    );
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    hosts.iter().for_each(|host| {
        by_reason
            .entry(&wanted[host].reason)
            .or_default()
            .push(host)
    });
    let lines = by_reason.into_iter().map(|(reason, hosts)| {
        format!(
            "  ~ resume {}, which is out for: {reason}",
            hostlist::fold(hosts)
        )
    });
    if present(cluster, &Vec::from_iter(lines), hosts.is_empty(), task)? {
        let is_unchanged = |(host, state): (&String, &NodeState)| {
            !hosts.contains(host) || state.reason == wanted[host].reason
        };
        ensure!(
            self::states(cluster, shell).await?.iter().all(is_unchanged),
            "Nothing was changed, since Slurm's nodes have changed meanwhile. Run again for a new plan."
        );
        on_control(shell, &NodeChange::Resume.command(&hosts, None)).await?;
        let lasting = hosts
            .iter()
            .filter(|it| !cluster.spec.is_in_pool(it))
            .cloned()
            .collect();
        staying.extend(maintenance::return_to_service(cluster, lasting, false).await?);
    }
    maintenance::fail_for(staying).map(|()| hosts)
}

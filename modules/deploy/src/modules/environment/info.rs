use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::DateTime;
use muster_converge::agent::memory::{Memory, Roll, Stage};
use muster_converge::agent::repairs::Attempt;
use muster_converge::cluster::{Cluster, block_on};
use muster_converge::shell::Shell;
use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_planner::observed::{Observed, Server};
use muster_planner::resolved;
use muster_planner::status::{self, NodeStatus};
use muster_protocol::{Module, Task};
use muster_requests::drift::Alerts;
use muster_requests::node_command::COMMAND;
use muster_slurm::drain::{self, NodeState, SINFO};
use muster_slurm::hostlist;
use muster_slurm::state_volume::{self, Condition};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::control::Control;
use crate::{connect, credential, dialogue};

const REPAIRS_SHOWN: usize = 10;

pub struct ClusterInfo;

/// Show each node's state in the cloud and in Slurm, its addresses and its image.
///
/// It changes nothing, and works while another run holds the cluster or control is away.
#[derive(Deserialize, JsonSchema)]
pub struct Args {}

#[derive(Serialize, JsonSchema)]
pub struct Info {
    /// By host: `cloud_state`, `slurm_state`, `addresses`, `public_address`, `flavor`, `is_spot`, `image`, `wanted_image` and `note`.
    #[schemars(with = "Map<String, Value>")]
    status: BTreeMap<String, NodeStatus>,
    /// How far the last rolling rebuild has come.
    rolling_rebuild: Option<String>,
    /// Control's last 200 steps of repair, oldest first: `host`, `ended`, `step`, `cause`, and any `failure`.
    #[schemars(with = "Vec<Map<String, Value>>")]
    repairs: Vec<Attempt>,
    /// Why the state volume is not fit for Slurm, and the way out.
    state_volume_problem: Option<String>,
    /// Why control cannot start, rebuild or delete nodes, and the way out.
    credential_problem: Option<String>,
    /// Why the cloud was not asked which servers run.
    cloud_problem: Option<String>,
}

impl Module for ClusterInfo {
    const NAME: &str = "cluster_info";
    const EXAMPLES: &str = "
- name: Show the nodes
  muster.hpc.cluster_info:
  run_once: true
  delegate_to: localhost
  register: info
";
    type Args = Args;
    type Output = Info;

    fn run(_: Args, task: &mut Task) -> Result<Info> {
        block_on(async {
            let cluster = connect::from_inventory().await?;
            let (spec, (observed, cloud_problem)) = (&cluster.spec, observe(&cluster).await?);
            cluster.check_is_ours(&observed)?;
            let shell = Shell {
                owned: &observed.owned_by(&spec.mark),
                access: &cluster.access,
            };
            let slurm = slurm_states(&shell, spec).await.unwrap_or_else(|error| {
                task.warn(format!("Slurm cannot be asked: {error:#}"));
                BTreeMap::new()
            });
            let mut status = status::of(spec, &observed, &slurm);
            status.retain(|host, _| {
                cluster
                    .limit
                    .as_ref()
                    .is_none_or(|limit| limit.contains(host))
            });
            for (_, node) in (status.iter_mut())
                .filter(|(host, _)| cloud_problem.is_some() && !spec.is_in_pool(host))
            {
                node.doubt_cloud_state();
            }
            let (memory, credential_problem) = match Control::new(&cluster, shell.owned) {
                Ok(control) => credential::of_agent(&cluster, &control, shell.owned).await,
                Err(_) => Default::default(),
            };
            if let Some(node) = status
                .get_mut(&spec.control)
                .filter(|_| credential_problem.is_some())
            {
                node.add_notes(["cannot use the cloud".to_owned()]);
            }
            for (host, node) in &mut status {
                if let Some(problem) = problem_of(host, &memory) {
                    node.note = Some(problem.clone());
                }
                node.add_notes(
                    memory
                        .repairs
                        .cases
                        .get(host)
                        .map(|it| it.stage.to_string()),
                );
            }
            let mut state_volume_problem = None;
            if let Some(server) = shell.owned.controller().filter(|it| it.is_in_service()) {
                let file_server = shell.owned.servers.get(&*spec.file_server).copied();
                let file_server = file_server.filter(|it| it.is_in_service() && it.id != server.id);
                for server in [server].into_iter().chain(file_server) {
                    match disks(&shell, server, spec).await {
                        Ok(disks) => {
                            if let Some(node) = status.get_mut(&server.host) {
                                node.add_notes(disks.notes);
                            }
                            state_volume_problem =
                                state_volume_problem.or(disks.state_volume_problem);
                        }
                        Err(error) => task.warn(format!(
                            "The disks of {} are unknown: {error:#}",
                            server.host
                        )),
                    }
                }
                add_alerts(&shell, server, &mut status).await;
            }
            let rolling_rebuild = progress(&memory.roll);
            let mut repairs = memory.repairs.history;
            repairs.retain(|it| status.contains_key(&it.host));
            let below = rolling_rebuild
                .clone()
                .into_iter()
                .chain(last_repairs(&repairs));
            let below = String::from_iter(below.map(|it| format!("\n{it}\n")));
            dialogue::show(&format!(
                "\n{}\n{below}",
                status::render(spec, &observed, &status)
            ))?;
            Ok(Info {
                status,
                rolling_rebuild,
                repairs,
                state_volume_problem,
                credential_problem,
                cloud_problem,
            })
        })
    }
}

/// OpenTofu asks the cloud only in a plan, which any mistake in the inventory can stop. Its state still has the servers.
async fn observe(cluster: &Cluster) -> Result<(Observed, Option<String>)> {
    match cluster.provider.observe_afresh().await {
        Err(error)
            if cluster.spec.vars.cluster_provider.is_commercial() && !error.is::<Faults>() =>
        {
            let problem = format!("The cloud was not asked which servers run. {error:#}");
            Ok((cluster.provider.observe().await?, Some(problem)))
        }
        observed => Ok((observed?, None)),
    }
}

async fn slurm_states(shell: &Shell<'_>, spec: &Spec) -> Result<BTreeMap<String, NodeState>> {
    if !spec.has_slurm() {
        return Ok(BTreeMap::new());
    }
    let controller = shell.owned.controller().filter(|it| it.is_in_service());
    drain::parse(
        &shell
            .run(controller.context("control is not in service")?, &SINFO)
            .await?,
    )
}

/// What the nodes have reported to control. One that an earlier release has configured has no such command.
async fn add_alerts(
    shell: &Shell<'_>,
    control: &Server,
    status: &mut BTreeMap<String, NodeStatus>,
) {
    let printed = shell
        .run(control, &[COMMAND, "alerts"])
        .await
        .unwrap_or_default();
    let Alerts {
        drift,
        paused,
        backup,
    } = serde_json::from_str(&printed).unwrap_or_default();
    let drift = drift
        .into_iter()
        .map(|(host, how)| (host, format!("drift: {how}")));
    let paused = paused
        .into_iter()
        .map(|host| (host, "its checks for drift are paused".into()));
    for (host, note) in drift
        .chain(paused)
        .chain(backup.map(|it| (control.host.clone(), it)))
    {
        status.entry(host).and_modify(|node| node.add_notes([note]));
    }
}

fn last_repairs(history: &[Attempt]) -> Option<String> {
    let lines = history[history.len().saturating_sub(REPAIRS_SHOWN)..]
        .iter()
        .map(|it| {
            let time = DateTime::from_timestamp(it.ended as i64, 0)
                .unwrap_or_default()
                .format("%F %R UTC");
            let outcome = it
                .failure
                .as_ref()
                .map_or("back in service".into(), |why| format!("failed: {why}"));
            format!(
                "\n  {time}  {}  {} ({}): {outcome}",
                it.host, it.step, it.cause
            )
        });
    (!history.is_empty()).then(|| format!("The last repairs:{}", String::from_iter(lines)))
}

#[derive(Default)]
struct Disks {
    notes: Vec<String>,
    state_volume_problem: Option<String>,
}

/// The root disk and volumes of control or the file server, on which every job depends.
async fn disks(shell: &Shell<'_>, server: &Server, spec: &Spec) -> Result<Disks> {
    let volumes = spec
        .nodes
        .get(&server.host)
        .into_iter()
        .flat_map(|node| &node.volumes);
    let mut disks = Disks::default();
    for path in volumes.map(|volume| &*volume.mount_point).chain(["/"]) {
        let printed = shell.run(server, &state_volume::measure(path)).await?;
        let condition = Condition::parse(&printed)?;
        if path == resolved::state_dir(spec) {
            disks.state_volume_problem = condition.problem(&server.host, path);
            let note = || "check the state volume".to_owned();
            disks
                .notes
                .extend(disks.state_volume_problem.is_some().then(note));
        } else if matches!(condition, Condition::Usable(space) if space.has_no_room()) {
            disks.notes.push(format!("{path} is full"));
        }
    }
    Ok(disks)
}

/// In full, where Slurm's reason has only what every user may read.
fn problem_of<'a>(host: &str, memory: &'a Memory) -> Option<&'a String> {
    match memory.roll.hosts.get(host).map(|it| &it.stage) {
        Some(Stage::Failed(why)) => Some(why),
        _ => (memory.servers.get(host).and_then(|it| it.problem.as_ref()))
            .or(memory.retries.get(host).map(|it| &it.why)),
    }
}

pub fn progress(roll: &Roll) -> Option<String> {
    let mut by_stage: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (host, target) in &roll.hosts {
        let stage = match target.stage {
            Stage::Done => continue,
            Stage::Rebuilding => "rebuilding",
            Stage::Failed(_) => "failed",
            Stage::Waiting if roll.has_stopped() => {
                "it has stopped, and left in service as they were"
            }
            Stage::Waiting => "waiting",
        };
        by_stage.entry(stage).or_default().push(host);
    }
    let others = by_stage
        .into_iter()
        .map(|(stage, hosts)| format!("; {stage}: {}", hostlist::fold(hosts)));
    let (done, all) = (roll.count(|it| *it == Stage::Done), roll.hosts.len());
    (all > 0).then(|| {
        format!(
            "Rolling rebuild: {done} of {all} done{}",
            String::from_iter(others)
        )
    })
}

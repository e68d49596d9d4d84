use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use muster_converge::agent::bundle::Bundle;
use muster_converge::cluster::block_on;
use muster_converge::nodes::{Pause, Stage};
use muster_protocol::{Module, Task};
use muster_services::plan::Plan;
use muster_services::selection::Selection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::connect;
use crate::dialogue::{self, Surroundings};
use crate::modules::output::Resolved;
use crate::site::handover::{Handover, HostOutcome};
use crate::site::{self, Job};

pub struct ClusterConverge;

/// Make what runs on the nodes what the inventory says.
///
/// It checks every variable, reaches the nodes, compiles a manifest for each, and shows one plan. It asks when that has
/// a harmful change, takes the lease on control, and applies the plan. In check mode it stops after the plan.
///
/// The role `converge` runs it, on the deploy host. The `local` provider needs `become`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The roles to apply to the hosts that `host_converge` has noted. Default: those that the run's tags choose, on all
    /// nodes.
    services: Option<Vec<String>>,
    /// With `services`, the host whose outcome is returned.
    host: Option<String>,
    /// Go on after this pause of the same run.
    from: Option<Pause>,
    /// Stop at this pause, and keep the lease.
    until: Option<Pause>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Converged {
    /// The plan that was shown: the `changes` and what is `unknown` on each of its `nodes`, and those of the `cluster`.
    #[schemars(with = "Option<Map<String, Value>>")]
    plan: Option<Plan>,
    #[serde(flatten)]
    resolved: Option<Resolved>,
    /// With `host`, its facts.
    facts: Map<String, Value>,
}

impl Module for ClusterConverge {
    const NAME: &str = "cluster_converge";
    const EXAMPLES: &str = "
- name: Configure the cluster
  muster.hpc.cluster_converge:
  run_once: true
  delegate_to: localhost
  become: true
";
    type Args = Args;
    type Output = Converged;

    fn run(args: Args, task: &mut Task) -> Result<Converged> {
        let around = dialogue::surroundings()?;
        let (handover, stage) = (
            Handover::in_folder(&around.folder),
            Stage {
                from: args.from,
                until: args.until,
            },
        );
        if let Some(services) = &args.services {
            return block_on(alone(
                services,
                &args.host.unwrap_or_default(),
                &around,
                task,
            ));
        }
        if let Some(bundle) = Bundle::of_this_play()? {
            let resolved = Some(block_on(on_control(&bundle, stage, &around, &handover))?);
            return Ok(Converged {
                resolved,
                ..Default::default()
            });
        }
        let job = Job {
            selection: Selection::of_tags(&around.tags, &around.skipped_tags),
            stage,
            hosts: None,
            roll: None,
        };
        let (published, plan) = block_on(site::converge(job, &around, task))?;
        Ok(Converged {
            plan,
            resolved: Some(Resolved::of(published)?),
            facts: Map::new(),
        })
    }
}

pub fn selection_of(services: &[String]) -> Result<Selection> {
    Selection::of_roles(services).map_err(|name| anyhow!("services: Muster has no role {name}"))
}

/// Where `host_converge` notes the hosts that a role is for.
pub fn waiting_for(services: &[String]) -> String {
    format!("waiting-{}", services.join("-"))
}

/// The first host to come does the work of all that wait, and each then reports its own outcome.
async fn alone(
    services: &[String],
    host: &str,
    around: &Surroundings,
    task: &mut Task,
) -> Result<Converged> {
    let (selection, handover) = (selection_of(services)?, Handover::in_folder(&around.folder));
    let turn = handover.turn()?;
    let hosts = BTreeSet::from_iter(handover.take_all(&waiting_for(services)));
    if !hosts.is_empty() {
        // Until a better outcome replaces it.
        let leave = |failure: Option<String>| {
            let outcome = HostOutcome {
                failure,
                ..Default::default()
            };
            hosts
                .iter()
                .try_for_each(|host| handover.put(&format!("outcomes/{host}"), &outcome))
        };
        leave(None)?;
        let job = Job {
            selection,
            stage: Stage::default(),
            hosts: Some(hosts.clone()),
            roll: None,
        };
        let outcome = match Bundle::of_this_play()? {
            Some(_) => Err(anyhow!(
                "control has applied Muster's roles to this node; a hook cannot run them there again"
            )),
            None => site::converge(job, around, task).await,
        };
        if let Err(error) = outcome {
            leave(Some(format!("{error:#}")))?;
        }
    }
    drop(turn);
    let facts = outcome_of(&handover, host, task)?;
    Ok(Converged {
        facts,
        ..Default::default()
    })
}

pub fn outcome_of(handover: &Handover, host: &str, task: &mut Task) -> Result<Map<String, Value>> {
    let outcome: HostOutcome = handover
        .take(&format!("outcomes/{host}"))
        .unwrap_or_default();
    outcome.changed.then(|| task.change());
    match outcome.failure {
        Some(why) => bail!(why),
        None => Ok(outcome.facts),
    }
}

/// In the play that control's agent runs where there are hooks.
async fn on_control(
    bundle: &Bundle,
    stage: Stage,
    around: &Surroundings,
    handover: &Handover,
) -> Result<Resolved> {
    let cluster = connect::on_control(bundle, &around.environment).await?;
    let hosts = BTreeSet::from_iter(
        around
            .hosts
            .iter()
            .filter(|host| bundle.manifest.hosts.contains(host))
            .cloned(),
    );
    let progress = handover.take("progress").unwrap_or_default();
    let run =
        muster_agent::configure::stage(bundle, &cluster, hosts, (stage, progress), dialogue::show)
            .await?;
    site::hand_over(&run, handover, &run.progress.failures)?;
    handover.put("progress", &run.progress)?;
    Resolved::of(cluster.resolve(&run.observed))
}

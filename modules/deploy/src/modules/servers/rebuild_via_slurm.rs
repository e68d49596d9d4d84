use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use muster_converge::agent::memory::{Roll, Stage, Target};
use muster_converge::cluster::block_on;
use muster_converge::shell::Shell;
use muster_inventory::fault::Faults;
use muster_planner::control;
use muster_planner::plan::Scope;
use muster_protocol::{Module, Task};
use muster_services::selection::Selection;
use muster_slurm::drain::{self, REBUILD_FAILED, SINFO};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::rebuild::default_batch_size;
use crate::connect::{self, refuse_provider_none};
use crate::control::Control;
use crate::modules::output::Applied;
use crate::provision::plan_and_apply;
use crate::{dialogue, maintenance};

pub struct RebuildViaSlurm;

/// Plan the rebuild of every outdated compute node as its jobs end.
///
/// It shows a plan and asks, as `cluster_provision` does, and makes control's credential if there is none.
/// `cluster_bundle` then hands the returned `roll` to control, which does the rebuilding.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// How many nodes are rebuilt at once.
    #[serde(default = "default_batch_size")]
    batch_size: NonZeroUsize,
    /// After this many nodes have failed, the others return to service as they are.
    #[serde(default = "default_max_failures")]
    max_failures: NonZeroUsize,
}

fn default_max_failures() -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add(2)
}

#[derive(Serialize, JsonSchema)]
pub struct Planned {
    /// For `cluster_bundle`; null when there is nothing to start.
    #[schemars(with = "Option<Map<String, Value>>")]
    roll: Option<Roll>,
    #[serde(flatten)]
    applied: Applied,
}

impl Module for RebuildViaSlurm {
    const NAME: &str = "rebuild_via_slurm";
    const EXAMPLES: &str = "
- name: Plan a rolling rebuild
  muster.hpc.rebuild_via_slurm:
    batch_size: 20
  run_once: true
  delegate_to: localhost
  become: true
  register: planned
";
    type Args = Args;
    type Output = Planned;

    fn run(args: Args, task: &mut Task) -> Result<Planned> {
        block_on(plan(args, task))
    }
}

async fn plan(args: Args, task: &mut Task) -> Result<Planned> {
    let (cluster, _) = connect::with_services(&Selection::everything()).await?;
    cluster.spec.need_slurm("rebuild_via_slurm.yml")?;
    refuse_provider_none(
        &cluster.spec,
        "rebuild_via_slurm.yml",
        "use adhoc/rebuild.yml, which waits for jobs too",
    )?;
    cluster.provider.look_for_credential();
    let (spec, observed) = (&cluster.spec, cluster.provider.observe_afresh().await?);
    cluster.check_is_ours(&observed)?;
    let owned = &observed.owned_by(&spec.mark);
    let control = Control::new(&cluster, owned)?;
    let under_way = control.inspect().await?.memory.roll;
    let access = &cluster.access;
    let shell = Shell { owned, access };
    let slurm = drain::parse(&shell.run(control.server, &SINFO).await?)?;
    let failed = slurm
        .iter()
        .filter(|(_, state)| state.reason.contains(REBUILD_FAILED));
    let mut hosts =
        BTreeSet::from_iter(control::rebuildable(spec, owned).map(|(node, _)| node.name.clone()));
    hosts.extend(failed.map(|(host, _)| host.clone()));
    let pinned = control::pinned(spec, owned);
    let image_of = |host: &String| Some(pinned.nodes.get(host)?.image.to_string());
    hosts.retain(|host| {
        let is_in_hand = under_way.is_open(host)
            && image_of(host).as_ref() == Some(&under_way.hosts[host].image);
        let is_leaving = spec.is_in_pool(host)
            && slurm
                .get(host)
                .is_none_or(|it| it.is_off() || it.is_launching());
        image_of(host).is_some()
            && !is_in_hand
            && !is_leaving
            && cluster.limit.iter().all(|limit| limit.contains(host))
    });
    let mut faults = Faults::default();
    for host in hosts.iter().filter(|host| !slurm.contains_key(*host)) {
        faults.add_for(
            host,
            "hosts",
            "Slurm does not have it yet; run site.yml first",
        );
    }
    if !faults.is_empty() {
        bail!(faults);
    }
    let (plan, published) = plan_and_apply(&cluster, &Scope::ViaSlurm(hosts.clone()), task).await?;
    // Where control restarts to get its identity, the plan has drained every node, and no `site.yml` follows here.
    if let Some(restarted) = plan.interruption.as_ref().filter(|_| !task.check_mode) {
        shell.await_boot(control.server).await?;
        maintenance::finish_reboot(&cluster, &restarted.hosts).await?;
    }
    let applied = Applied::of((plan, published))?;
    if let Some(progress) =
        crate::modules::environment::progress(&under_way).filter(|_| hosts.is_empty())
    {
        dialogue::show(&progress)?;
    }
    let targets = hosts.iter().filter_map(|host| {
        let target = Target {
            image: image_of(host)?,
            stage: Stage::Waiting,
        };
        Some((host.clone(), target))
    });
    let roll = Roll {
        batch_size: args.batch_size.get(),
        most_failures: args.max_failures.get(),
        hosts: targets.collect(),
    };
    let roll = Some(roll).filter(|_| !hosts.is_empty() && !task.check_mode);
    Ok(Planned { roll, applied })
}

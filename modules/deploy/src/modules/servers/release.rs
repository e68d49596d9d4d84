use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use muster_converge::cluster::block_on;
use muster_converge::environment::Environment;
use muster_converge::nodes::{Builds, Call, Fleet, Route};
use muster_inventory::fault::Faults;
use muster_inventory::inventory::{Inventory, RELEASED};
use muster_inventory::spec::Spec;
use muster_planner::guard::consent_to_destroy;
use muster_planner::resolved::Reach;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::{node_release, node_takeover};
use muster_slurm::hostlist;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::provision::confirm;
use crate::{dialogue, machines};

pub struct ClusterRelease;

/// Take Muster off existing machines.
///
/// It acts on the hosts of the group `released`, and with `cluster_state: absent` on all of the cluster's too. Muster's
/// services and secrets go, and all data stays.
#[derive(Deserialize, JsonSchema)]
pub struct Args {}

impl Module for ClusterRelease {
    const NAME: &str = "cluster_release";
    const EXAMPLES: &str = "
- name: Release the machines that have left
  muster.hpc.cluster_release:
  run_once: true
  delegate_to: localhost
";
    type Args = Args;
    type Output = Nothing;

    fn run(_: Args, task: &mut Task) -> Result<Nothing> {
        block_on(release(task)).map(|()| Nothing {})
    }
}

fn leaving(spec: &Spec, inventory: &Inventory) -> Result<BTreeSet<String>, Faults> {
    let (group, mut faults) = (format!("group {RELEASED}"), Faults::default());
    let mut hosts = spec.released.clone();
    for host in hosts
        .iter()
        .filter(|it| spec.nodes.contains_key(*it) && !spec.is_absent())
    {
        faults.add_for(host, &group, "it is still the cluster's; take it out of the cluster's groups, and run site.yml first");
    }
    hosts.extend(
        spec.existing()
            .filter(|_| spec.is_absent())
            .map(|it| it.name.clone()),
    );
    if hosts.is_empty() {
        faults.add(&group, "it has no host; move existing machines there from the cluster's groups, or set cluster_state: absent for all");
    }
    if inventory.limit.is_some() {
        faults.add(
            "--limit",
            "the group says which machines are released; leave it out",
        );
    }
    faults.or(hosts)
}

async fn release(task: &mut Task) -> Result<()> {
    let (gathered, around) = (dialogue::gather()?, dialogue::surroundings()?);
    let spec = &Spec::from_inventory(&gathered.inventory)?;
    let hosts = leaving(spec, &gathered.inventory)?;
    let machines = machines::reach(
        spec,
        &Environment::at(&gathered.environment_folder),
        hosts.iter(),
    )?;
    let routes = machines
        .into_iter()
        .map(|(host, it)| (host, Route::default().with_login(Some(it.login))));
    let mut fleet = Fleet::new(
        routes.collect(),
        Builds::read(&around.builds)?,
        around.verbosity,
        dialogue::show,
    );
    let reach = Reach {
        problem: None,
        wait: 0,
        first_boot: false,
    };
    let targets = Vec::from_iter(hosts.iter().map(|host| (host, &reach)));
    let mut failures = fleet
        .reach(
            &targets,
            "",
            spec.vars.cluster_parallelism as usize,
            Call::CHECK,
        )
        .await;
    let held = fleet
        .facts
        .iter()
        .filter(|(_, facts)| facts.machine.as_ref().is_some_and(|it| it.is_taken_over));
    let mut held = Vec::from_iter(held.map(|(host, _)| host));
    // Control goes last, since the others have its shares mounted.
    held.sort_by_key(|host| spec.serves_all_jobs(host));
    let request = node_release::Args {
        cluster: node_takeover::cluster_title(spec.name(), &spec.mark.cluster_id),
        control: spec.control.clone(),
        end_jobs: spec.vars.cluster_end_jobs,
    };
    let each = async |call, failures: &mut BTreeMap<String, String>| {
        for host in &held {
            if let Err(error) = fleet
                .call::<_, serde::de::IgnoredAny>(host, &request, call)
                .await
            {
                failures.insert((*host).clone(), format!("{error:#}"));
            }
        }
    };
    let listed = |failures: &BTreeMap<String, String>| {
        String::from_iter(
            failures
                .iter()
                .map(|(host, why)| format!("\n  {host}: {why}")),
        )
    };
    each(Call::CHECK, &mut failures).await;
    ensure!(
        failures.is_empty(),
        "Nothing was changed, because of this:{}",
        listed(&failures)
    );
    if held.is_empty() {
        return dialogue::show(&format!(
            "No changes: Muster is on none of {}.",
            hostlist::fold(&hosts)
        ));
    }
    dialogue::show(&format!(
        "\nCluster {}\n  - {}: stop Slurm and Muster's services, unmount the shares, lock the users that the cluster has made, delete the secrets, \
         and give back what was taken over\nAll data stays where it is, disks stay mounted, and the packages stay too.\n",
        spec.name(),
        hostlist::fold(&held)
    ))?;
    task.change();
    if !task.check_mode {
        confirm(consent_to_destroy(spec), spec.name())?;
        each(Call::REAL, &mut failures).await;
    }
    ensure!(
        failures.is_empty(),
        "These are not released yet; mend this, and run again:{}",
        listed(&failures)
    );
    Ok(())
}

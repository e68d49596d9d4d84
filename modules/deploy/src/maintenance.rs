//! What `drain.yml`, `resume.yml` and `reboot.yml` share: an admin's reason, and returning nodes to service.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, stream};
use muster_converge::cluster::Cluster;
use muster_converge::nodes::Call;
use muster_converge::shell::Shell;
use muster_requests::slurm_nodes;
use muster_slurm::drain::{self, UNHEALTHY};
use muster_slurm::state::NodeChange;

use crate::{dialogue, site};

const LONGEST_REASON: usize = 200;
const AT_ONCE: usize = 20;

/// As one line, which Slurm keeps as it is.
pub fn reason(variable: &str, text: &str) -> Result<String> {
    let line = Vec::from_iter(text.split_whitespace())
        .join(" ")
        .replace('"', "'");
    ensure!(
        !line.is_empty(),
        "{variable}: say why, as in -e '{variable}=\"a new fan\"'"
    );
    ensure!(
        line.chars().count() <= LONGEST_REASON,
        "{variable}: use at most {LONGEST_REASON} characters"
    );
    ensure!(
        drain::is_an_admins(&line),
        "{variable}: it reads as one of Slurm's or Muster's own, so the drain could be ended for you; use other words"
    );
    Ok(line)
}

pub async fn on_control(shell: &Shell<'_>, command: &[impl AsRef<str>]) -> Result<String> {
    let Some(control) = shell.owned.controller().filter(|it| it.is_in_service()) else {
        bail!("Control is not in service; run provision.yml and site.yml");
    };
    shell
        .run(control, &Vec::from_iter(command.iter().map(AsRef::as_ref)))
        .await
}

/// By host, why it is not to get jobs. A pool node is launched anew, and is not asked.
pub async fn unfit(
    cluster: &Cluster,
    shell: &Shell<'_>,
    hosts: &BTreeSet<String>,
) -> BTreeMap<String, String> {
    let asked = hosts
        .iter()
        .filter(|host| cluster.spec.nodes[*host].roles.compute && !cluster.spec.is_in_pool(host));
    let answers = stream::iter(asked).map(async |host| {
        let fault = match shell
            .owned
            .servers
            .get(&**host)
            .filter(|it| it.is_in_service())
        {
            Some(server) => shell
                .health_fault(server)
                .await
                .unwrap_or_else(|error| Some(format!("it cannot be checked ({error:#})"))),
            None => Some("its server is not in service".into()),
        };
        Some((host.clone(), fault?))
    });
    answers
        .buffer_unordered(AT_ONCE)
        .filter_map(async |it| it)
        .collect()
        .await
}

/// Ends the drains of a reboot, and waits until Slurm can use these hosts. Returns why it cannot.
pub async fn return_to_service(
    cluster: &Cluster,
    hosts: BTreeSet<String>,
    with_control: bool,
) -> Result<BTreeMap<String, String>> {
    let observed = cluster.observe().await?;
    let published = cluster.publish(&observed)?;
    let mut run = site::opened(
        cluster,
        observed,
        &published,
        Default::default(),
        &dialogue::surroundings()?,
    )?;
    run.targets.clear();
    run.reach(&[], Call::REAL).await?;
    let request = slurm_nodes::Args {
        hosts,
        control_acts: run.values.control_acts,
        with_control,
        ..Default::default()
    };
    let outcome: slurm_nodes::Outcome = run.fleet.call(run.control(), &request, Call::REAL).await?;
    let not_ready = outcome
        .not_ready
        .into_iter()
        .map(|(host, state)| (host, format!("Slurm has it as {state}")));
    Ok(not_ready.collect())
}

/// After a reboot. A node that fails its health check stays drained, until that check passes.
pub async fn finish_reboot(cluster: &Cluster, hosts: &BTreeSet<String>) -> Result<()> {
    let observed = cluster.observe().await?;
    let shell = &Shell {
        owned: &observed.owned_by(&cluster.spec.mark),
        access: &cluster.access,
    };
    if !cluster.spec.has_slurm() {
        return fail_for(unfit(cluster, shell, hosts).await);
    }
    let await_slurm =
        "for try in $(seq 120); do ! sinfo >/dev/null 2>&1 || exit 0; sleep 1; done; sinfo";
    on_control(shell, &["sh", "-c", await_slurm]).await?;
    let mut unfit = unfit(cluster, shell, hosts).await;
    let states = drain::parse(&on_control(shell, &drain::SINFO).await?)?;
    for (host, fault) in unfit
        .iter()
        .filter(|(host, _)| states.get(*host).is_some_and(|it| !it.is_held_by_admin()))
    {
        on_control(
            shell,
            &NodeChange::Drain.command([host], Some(&drain::reason(fault, UNHEALTHY))),
        )
        .await?;
    }
    let fit = hosts
        .iter()
        .filter(|it| !unfit.contains_key(*it))
        .cloned()
        .collect();
    let with_control = hosts.iter().any(|host| cluster.spec.serves_all_jobs(host));
    unfit.extend(return_to_service(cluster, fit, with_control).await?);
    fail_for(unfit)
}

pub fn fail_for(problems: BTreeMap<String, String>) -> Result<()> {
    let lines = String::from_iter(
        problems
            .iter()
            .map(|(host, why)| format!("\n  {host}: {why}")),
    );
    ensure!(
        lines.is_empty(),
        "These nodes are not back in service:{lines}\nadhoc/doctor.yml says what mends them."
    );
    Ok(())
}

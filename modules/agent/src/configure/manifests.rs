//! Configuring the nodes that control has launched or rebuilt, from the bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_converge::agent::bundle::Bundle;
use muster_converge::cluster::Cluster;
use muster_converge::nodes::{Builds, Call, Fleet, Pause, Progress, Route, Run, Stage};
use muster_converge::show::Show;
use muster_planner::ssh;
use muster_services::base::munge;
use muster_services::manifest::Phase;
use muster_services::settings::Variables;

/// Does one stage for these hosts. What has become of each is in the run's progress.
pub async fn stage<'a>(
    bundle: &Bundle,
    cluster: &'a Cluster,
    hosts: BTreeSet<String>,
    (stage, progress): (Stage, Progress),
    show: Show,
) -> Result<Run<'a>> {
    let observed = cluster.observe().await?;
    let published = cluster.publish(&observed)?;
    let owned = observed.owned_by(&cluster.spec.mark);
    let servers = hosts.iter().filter_map(|host| owned.servers.get(&**host));
    let mut routes = BTreeMap::from_iter(servers.map(|server| {
        let cache = bundle.manifest.caches.get(&server.host).cloned();
        (
            server.host.clone(),
            Route::by_ssh(ssh::command(server, &owned, &cluster.access), cache),
        )
    }));
    routes.insert(cluster.spec.control.clone(), Route::default());
    let fleet = Fleet::new(routes, Builds::read(&bundle.builds()?)?, 0, show);
    let mut run = Run::new(cluster, observed, &published, fleet, show);
    run.progress = Progress {
        changing: hosts.clone(),
        ..progress
    };
    run.targets = hosts;
    run.reach(&[], Call::REAL).await?;
    unpack(bundle, &mut run)?;

    let mut phases = Vec::new();
    if stage.has(Some(Pause::PreHook)) {
        run.apply(Phase::Prepare).await?;
    }
    if stage.has(Some(Pause::Enrolment)) {
        run.apply(Phase::Volumes).await?;
        run.apply_access().await?;
        phases.extend([Phase::Exports, Phase::System]);
    }
    if stage.has(Some(Pause::PostHook)) {
        phases.extend([Phase::Users, Phase::Services, Phase::Daemons, Phase::Portal]);
    }
    if stage.has(None) {
        phases.extend([Phase::Programs, Phase::Admission]);
    }
    // Control is configured already, so these nodes need not wait for each other.
    run.apply_on(&run.changing(), |step| phases.contains(&step.phase))
        .await?;
    run.settle().await;
    if stage.has(None) {
        run.keep_manifests().await;
    }
    for (warning, hosts) in std::mem::take(&mut run.warnings) {
        show(&format!(
            "{}: {warning}",
            muster_slurm::hostlist::fold(hosts)
        ))?;
    }
    Ok(run)
}

/// Gives the run the bundle's variables and secrets. A node whose manifest they do not make whole fails.
fn unpack(bundle: &Bundle, run: &mut Run) -> Result<()> {
    let mut services = bundle.services()?;
    run.variables = std::mem::take(&mut services.variables);
    for (family, variables) in services.by_family {
        let is_its = |host: &str| {
            run.fleet
                .facts
                .get(host)
                .is_some_and(|facts| facts.family == family)
        };
        run.variables.update(Variables::of_hosts(variables, is_its));
    }
    // A new key may wait on the state volume for the next site.yml.
    services.secrets.munge_key = BASE64_STANDARD.encode(fs::read(munge::KEY_FILE)?).into();
    run.secrets = Some(services.secrets);
    run.cloud_shares = Ok(services.cloud_shares);
    for host in run.working_targets() {
        let manifest = run.manifest(&host);
        let lacking = manifest
            .lacking
            .iter()
            .map(|(role, lacks)| anyhow!("{role}: the bundle lacks {lacks}; run site.yml"));
        let faults = manifest
            .faults
            .iter()
            .map(|(variable, problem)| anyhow!("{variable}: {problem}"));
        if let Some(why) = lacking.chain(faults).next() {
            run.progress.failures.insert(host, why.to_string());
        }
    }
    Ok(())
}

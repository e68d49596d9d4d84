//! The deploy host's run between its pauses: the nodes' phases, and its own steps among them.

use anyhow::Result;
use muster_converge::agent::memory::Roll;
use muster_converge::nodes::{Call, Run};
use muster_protocol::Task;
use muster_requests::node_converge::Entry;
use muster_requests::node_folder::{self, Packed};
use muster_services::context::Lacks;
use muster_services::manifest::Phase;
use muster_services::optional::portal;

use super::handout::Handout;
use super::slurm::Programs;
use super::{dns, secrets};
use crate::bundle;
use crate::variables::{self, Late};

/// From `hooks/pre.yml` until the nodes can be enrolled in a directory.
pub async fn systems(run: &mut Run<'_>, late: &Late, task: &mut Task) -> Result<()> {
    run.apply(Phase::Volumes).await?;
    if run.selection.has("volumes") {
        run.cluster
            .record_formatted(&run.observed, &run.unrecorded_volumes(), task)
            .await?;
    }
    let waits = |host: &String| {
        run.manifest(host)
            .lacking
            .values()
            .any(|lacks| *lacks == Lacks::Variables)
    };
    let waiting = run.changing().into_iter().filter(waits).collect();
    if secrets::are_needed(run) {
        secrets::read_or_generate(run, |_| {}).await?;
    }
    variables::complete(run, late, true)?;
    // What prepares these nodes may have needed the secrets.
    run.apply_on(&waiting, |step| step.phase == Phase::Prepare)
        .await?;
    run.apply_access().await?;
    if run.selection.has("dns") && dns::is_due(&run.values) {
        dns::converge(
            run.cluster,
            &run.observed,
            &run.values,
            &run.variables,
            task,
        )
        .await?;
    }
    run.apply(Phase::Exports).await?;
    run.apply(Phase::System).await.map(drop)
}

/// From there until Slurm runs. Returns what its controller says of the site's programs, if that was configured.
pub async fn slurm(
    run: &mut Run<'_>,
    late: &Late,
    roll: Option<Roll>,
    task: &mut Task,
) -> Result<Option<Programs>> {
    run.apply(Phase::Users).await?;
    for handout in Handout::of(run)? {
        handout.write()?;
        task.change();
    }
    run.apply(Phase::Services).await?;
    let control = run.control().to_owned();
    run.fleet.refresh_control(&control).await?;
    if bundle::is_due(run) {
        bundle::prepare(run, late, roll)
            .await?
            .install(run, task)
            .await?;
    }
    let outcomes = run.apply(Phase::Controller).await?;
    run.apply(Phase::Daemons).await?;
    Ok(outcomes.get(&control).and_then(|own| Programs::of(own)))
}

/// The state volume keeps a copy of Caddy's certificates, so that a rebuilt portal has them again.
pub struct Certificates {
    host: String,
    kept: node_folder::Args,
    in_use: node_folder::Args,
}

impl Certificates {
    pub fn of(run: &Run) -> Option<Self> {
        let host = run
            .values
            .portal
            .as_ref()
            .map(|portal| portal.host.clone())?;
        let is_due = run.selection.has("portal")
            && run.nodes[&host].services.contains("portal")
            && run.working_targets().contains(&host);
        let folder = |path: String| node_folder::Args {
            path: path.into(),
            ..Default::default()
        };
        is_due.then(|| Self {
            kept: folder(format!("{}/portal/caddy", run.values.state_dir)),
            in_use: folder(portal::proxy::STORAGE.into()),
            host,
        })
    }

    pub async fn restore(&self, run: &mut Run<'_>) -> Result<()> {
        if run.fleet.facts[&self.host]
            .services
            .iter()
            .any(|service| service == "portal")
        {
            return Ok(());
        }
        let Packed { archive } = run
            .fleet
            .call(run.control(), &self.kept, Call::REAL)
            .await?;
        let request = archive.is_some().then(|| node_folder::Args {
            archive,
            ..self.in_use.clone()
        });
        let entries =
            |_: &Run, _: &str| Vec::from_iter(request.iter().map(|it| Entry::new("portal", it)));
        run.apply_entries(&[self.host.clone()].into(), entries)
            .await
            .map(drop)
    }

    pub async fn keep(&self, run: &Run<'_>) -> Result<()> {
        let Packed { archive } = run.fleet.call(&self.host, &self.in_use, Call::REAL).await?;
        if archive.is_some() {
            let request = node_folder::Args {
                archive,
                replace: true,
                ..self.kept.clone()
            };
            run.fleet
                .call::<_, Packed>(run.control(), &request, Call::REAL)
                .await?;
        }
        Ok(())
    }
}

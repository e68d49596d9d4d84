//! The inventory as a `Spec`, and its provider.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_planner::observed::{Observed, Provenance, Volume, VolumeNotes};
use muster_planner::ownership::{self, Location};
use muster_planner::resolved::{self, ClusterValues, HostVars};
use muster_planner::ssh::Access;
use muster_protocol::Task;
use muster_providers::engine::Engine;

use crate::agent::bundle::Bundle;
use crate::environment::Environment;
use crate::show::{self, Show};

pub struct Cluster {
    pub spec: Spec,
    pub limit: Option<BTreeSet<String>>,
    pub environment: Environment,
    pub access: Access,
    /// They are reported together with the plan's own.
    pub key_faults: Faults,
    pub provider: Box<dyn Engine>,
    pub show: Show,
}

pub struct Published {
    pub nodes: BTreeMap<String, HostVars>,
    pub cluster: ClusterValues,
    pub inventory_changed: bool,
}

impl Published {
    /// Adds what a run must still know of the cluster as it was before a plan was applied.
    pub fn since(mut self, before: Self) -> Self {
        self.inventory_changed |= before.inventory_changed;
        // The plan may have deleted the volumes that said where the records are.
        self.cluster.dns_location = self.cluster.dns_location.or(before.cluster.dns_location);
        self
    }
}

impl Cluster {
    pub async fn on_control(bundle: &Bundle, folder: &Path) -> Result<Self> {
        let (spec, environment) = (bundle.spec()?, Environment::at(folder));
        Ok(Self {
            provider: muster_providers::connect_from_control(
                &spec,
                (&bundle.credential()?, bundle.manifest.snapshot.as_ref()),
                show::in_log,
            )
            .await?,
            key_faults: Faults::default(),
            access: environment.access(&spec),
            limit: None,
            show: show::in_log,
            environment,
            spec,
        })
    }

    fn location(&self, observed: &Observed) -> Location {
        Location {
            mark: self.spec.mark.clone(),
            provider: self.spec.vars.cluster_provider,
            location: observed.location.clone(),
        }
    }

    /// Refuses a cluster that is not this environment's.
    pub async fn observe(&self) -> Result<Observed> {
        let observed = self.provider.observe().await?;
        self.check_is_ours(&observed).map(|()| observed)
    }

    pub fn check_is_ours(&self, observed: &Observed) -> Result<()> {
        ownership::check(&self.spec, observed)?;
        self.environment.check_unmoved(&self.location(observed))
    }

    /// How others are told of this run.
    pub fn holder(&self) -> String {
        format!(
            "{}, process {}, from {}",
            who(),
            std::process::id(),
            self.environment.folder.display()
        )
    }

    /// Does the work while no other run can change the cluster's resources.
    pub async fn claimed<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.provider.claim(&self.holder()).await?;
        let outcome = work.await;
        if let Err(error) = self.provider.release().await {
            (self.show)(&format!(
                "Warning: this run's claim stays until it expires: {error:#}"
            ))?;
        }
        outcome
    }

    /// Edits the notes of the cluster's own volumes, and takes the claim only if that changes one.
    pub async fn edit_volume_notes(
        &self,
        observed: &Observed,
        edit: impl Fn(&Volume, &mut VolumeNotes),
        task: &mut Task,
    ) -> Result<()> {
        if self.edited_notes(observed, &edit).is_empty() {
            return Ok(());
        }
        task.change();
        if task.check_mode {
            return Ok(());
        }
        self.claimed(async {
            let observed = self.observe().await?;
            let edited = self.edited_notes(&observed, &edit);
            self.provider.set_volume_notes(&edited).await?;
            self.publish(&self.observe().await?).map(drop)
        })
        .await
    }

    /// From then on these volumes are never formatted, whatever they read as.
    pub async fn record_formatted(
        &self,
        observed: &Observed,
        ids: &BTreeSet<String>,
        task: &mut Task,
    ) -> Result<()> {
        let record = |volume: &Volume, notes: &mut VolumeNotes| {
            if notes.is_empty_volume() && ids.contains(&volume.id.0) {
                notes.provenance = Some(Provenance::Formatted);
            }
        };
        self.edit_volume_notes(observed, record, task).await
    }

    fn edited_notes<'a>(
        &self,
        observed: &'a Observed,
        edit: impl Fn(&Volume, &mut VolumeNotes),
    ) -> Vec<(&'a Volume, VolumeNotes)> {
        let volumes = observed.owned_by(&self.spec.mark).volumes.into_values();
        let edited = volumes.filter_map(|volume| {
            let mut notes = volume.notes.clone();
            edit(volume, &mut notes);
            (notes != volume.notes).then_some((volume, notes))
        });
        edited.collect()
    }

    /// The values for roles, with no file written.
    pub fn resolve(&self, observed: &Observed) -> Published {
        let owned = observed.owned_by(&self.spec.mark);
        Published {
            nodes: resolved::hosts(&self.spec, &owned, &self.access),
            cluster: ClusterValues {
                environment_folder: self.environment.folder.display().to_string(),
                ..resolved::cluster(&self.spec, &owned, self.limit.as_ref())
            },
            inventory_changed: false,
        }
    }

    /// Also brings the environment's caches up to date.
    pub fn publish(&self, observed: &Observed) -> Result<Published> {
        let owned = observed.owned_by(&self.spec.mark);
        let mut published = self.resolve(observed);
        self.environment.write_ssh_files(&owned, &self.access)?;
        // Existing machines say themselves whose they are, and are there before a cluster is.
        let is_in_a_cloud = owned
            .servers
            .values()
            .any(|it| !it.is_existing() || !owned.ports.is_empty());
        let location = is_in_a_cloud.then(|| self.location(observed));
        published.inventory_changed = self
            .environment
            .write_generated(location.as_ref(), &published.nodes)?;
        Ok(published)
    }
}

/// The user and the machine of this process.
pub fn who() -> String {
    let user = std::env::var("USER")
        .unwrap_or_else(|_| format!("uid {}", rustix::process::getuid().as_raw()));
    format!(
        "{user} on {}",
        rustix::system::uname().nodename().to_string_lossy()
    )
}

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(work)
}

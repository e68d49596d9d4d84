//! Compute Engine.

mod api;
mod catalog;
mod disks;
mod errors;
mod instance;
mod pool;
mod sign_in;

use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures_util::future::try_join_all;
use tokio::sync::OnceCell;

use self::api::Api;
use self::catalog::Region;
use self::instance::Instance;
use crate::{Compute, Demand, Flavor, NewServer, Quota, Server, Settings};

/// Google says that a new role binding may take seven minutes to work.
const LONG_PATIENCE: Duration = Duration::from_secs(8 * 60);

/// It sends no request.
pub fn connect(settings: Settings) -> Result<Box<dyn Compute>> {
    let project = (settings.cloud.clone()).context("cluster_cloud: give the project's id")?;
    let api = Api::new(&settings)?;
    Ok(Box::new(ComputeEngine {
        patient: api.with_patience(LONG_PATIENCE),
        api,
        project: format!("projects/{project}"),
        settings,
        region: OnceCell::new(),
        templates: Default::default(),
    }))
}

struct ComputeEngine {
    api: Api,
    /// For what no job waits for.
    patient: Api,
    /// The start of the paths of the project's resources.
    project: String,
    settings: Settings,
    region: OnceCell<Region>,
    templates: pool::Templates,
}

#[async_trait(?Send)]
impl Compute for ComputeEngine {
    /// A list of all zones at once would fail whenever any zone in the world is down.
    async fn servers(&self) -> Result<Vec<Server>> {
        let name = &self.settings.cluster_name;
        let filter =
            format!(r#"(labels.muster_cluster = "{name}") OR (labels.muster_pool = "{name}")"#);
        let zones = self.zones().await?;
        let paths = Vec::from_iter(zones.iter().map(|zone| format!("{zone}/instances")));
        let lists = paths.iter().map(|it| self.api.list(it, &filter));
        let instances = try_join_all(lists).await?.into_iter().flatten();
        Ok(instances
            .map(Instance::into_server)
            .filter(|it| it.tags.get("muster_id") == Some(&self.settings.cluster_id))
            .collect())
    }

    async fn create(&self, new: &NewServer) -> Result<()> {
        self.launch(new).await
    }

    async fn rebuild(&self, old: &Server, new: &NewServer) -> Result<()> {
        match self.swap_root_disk(old, new).await {
            // The last operation of a rebuild that was cut off may have ended under this one.
            Err(error) if errors::has_status(&error, &[400, 409]) => {
                self.swap_root_disk(old, new).await
            }
            outcome => outcome,
        }
    }

    async fn delete(&self, server: &Server) -> Result<()> {
        match Instance::find(&self.patient, server).await? {
            Some(_) => self.patient.delete(&server.link).await,
            None => Ok(()),
        }
    }

    async fn set_tag(&self, server: &Server, name: &str, value: &str) -> Result<()> {
        instance::set_metadata(&self.api, server, &[(name, value)]).await
    }

    async fn flavor(&self, name: &str) -> Result<Option<Flavor>> {
        Ok(self.machine_type(name).await?.map(|it| it.size()))
    }

    async fn quotas(&self, demand: &Demand) -> Result<Vec<Quota>> {
        self.quotas_for(demand).await
    }

    async fn check_image_name(&self, name: &str) -> Result<(&'static str, String)> {
        self.check_free_image_name(name).await?;
        Ok(("node_image_name", name.into()))
    }

    async fn save_image(&self, server: &Server, name: &str) -> Result<()> {
        self.save_root_disk(server, name).await
    }
}

/// Whether Google takes it as the name of a resource.
fn is_name(name: &str) -> bool {
    name.len() <= 63
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && (name.chars()).all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

/// A link without its host and version, as `projects/...`.
fn path_of(link: &str) -> &str {
    link.find("projects/").map_or(link, |start| &link[start..])
}

fn last_part(link: &str) -> &str {
    link.rsplit('/').next().unwrap_or_default()
}

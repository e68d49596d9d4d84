//! EC2.

mod api;
mod endpoints;
mod images;
mod keys;
mod launch;
mod pace;
mod quotas;
mod rebuild;
mod refusal;
mod replies;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use tokio::sync::Mutex;

use crate::{Compute, Demand, Flavor, NewServer, Quota, Server, Settings};
use api::{Api, Query};
use replies::{Image, Instance};

/// It sends no request.
pub fn connect(settings: Settings) -> Result<Box<dyn Compute>> {
    Ok(Box::new(Ec2 {
        cluster_id: settings.cluster_id.clone(),
        api: Api::new(settings)?,
        last_look: Mutex::default(),
        images: Mutex::default(),
    }))
}

struct Ec2 {
    api: Api,
    cluster_id: String,
    last_look: Mutex<Option<watch::Look>>,
    /// By id.
    images: Mutex<BTreeMap<String, Image>>,
}

#[async_trait(?Send)]
impl Compute for Ec2 {
    async fn servers(&self) -> Result<Vec<Server>> {
        let instances = self.instances().await?;
        Ok(instances.iter().filter_map(Instance::server).collect())
    }

    async fn create(&self, new: &NewServer) -> Result<()> {
        self.launch(new).await
    }

    async fn rebuild(&self, old: &Server, new: &NewServer) -> Result<()> {
        self.rebuild_in_place(old, new).await
    }

    async fn delete(&self, server: &Server) -> Result<()> {
        self.terminate(&server.id).await
    }

    async fn set_tag(&self, server: &Server, name: &str, value: &str) -> Result<()> {
        let tags = BTreeMap::from([(name.to_owned(), value.to_owned())]);
        self.tag(&server.id, &tags).await
    }

    async fn flavor(&self, name: &str) -> Result<Option<Flavor>> {
        let query = Query::new("DescribeInstanceTypes").with("InstanceType.1", name);
        match self.api.ask::<replies::InstanceTypes>(&query).await {
            Ok(reply) => Ok(reply.instance_type_set.item.first().map(Into::into)),
            Err(refusal) if refusal.code == "InvalidInstanceType" => Ok(None),
            Err(refusal) => Err(refusal.failure.into()),
        }
    }

    async fn quotas(&self, demand: &Demand) -> Result<Vec<Quota>> {
        Ok(Vec::from_iter(quotas::of(&self.api, demand).await?))
    }

    async fn check_image_name(&self, name: &str) -> Result<(&'static str, String)> {
        self.check_name_is_free(name).await?;
        Ok(("node_image_name", name.to_owned()))
    }

    async fn save_image(&self, server: &Server, name: &str) -> Result<()> {
        self.make_image(&server.id, name).await
    }
}

impl Ec2 {
    async fn tag(&self, id: &str, tags: &BTreeMap<String, String>) -> Result<()> {
        let query = Query::new("CreateTags").with("ResourceId.1", id);
        Ok(self.api.tell(&query.with_tags("Tag", tags)).await?)
    }
}

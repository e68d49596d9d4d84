//! A zone of Designate.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use muster_planner::dns::Key;
use serde::Deserialize;
use serde_json::json;

use super::{Set, Zone, plain, quoted};
use crate::openstack::client::api::Api;
use crate::openstack::client::api::Service::Designate as Service;
use crate::openstack::client::config::Config;
use crate::openstack::client::identity::Identity;
use crate::openstack::client::lease::Lease;

pub struct Designate {
    api: Api,
    sets: String,
}

#[derive(Deserialize)]
struct RecordSet {
    id: String,
    ttl: Option<u32>,
    records: Vec<String>,
    action: String,
}

impl Designate {
    pub async fn connect(cloud: Option<&str>, region: Option<&str>, zone: &str) -> Result<Self> {
        let identity = Arc::new(Identity::sign_in(Config::find(cloud, region)?).await?);
        let api = Api {
            identity,
            lease: Lease::needless(),
        };
        let found = api
            .call(&Service.get(format!("/zones?name={zone}.")))
            .await?;
        let id = found["zones"][0]["id"]
            .as_str()
            .with_context(|| format!("dns_zone: the project has no zone {zone}; make it first"))?;
        Ok(Self {
            sets: format!("/zones/{id}/recordsets"),
            api,
        })
    }

    /// A deleted one stays listed until the name servers have followed.
    async fn find(&self, (name, kind): &Key) -> Result<Option<RecordSet>> {
        let call = Service.get(format!("{}?name={name}.&type={kind}", self.sets));
        Ok(self.api.list(&call, "recordsets").await?.into_iter().next())
    }
}

#[async_trait(?Send)]
impl Zone for Designate {
    async fn read(&self, key: &Key) -> Result<Option<Set>> {
        let found = self.find(key).await?.filter(|it| it.action != "DELETE");
        Ok(found.map(|set| Set {
            ttl: set.ttl.unwrap_or_default(),
            values: set
                .records
                .iter()
                .map(|value| plain(&key.1, value))
                .collect(),
        }))
    }

    async fn write(&self, key: &Key, set: &Set) -> Result<()> {
        let mut body = json!({"ttl": set.ttl, "records": Vec::from_iter(set.values.iter().map(|it| quoted(&key.1, it)))});
        match self
            .find(key)
            .await?
            .map(|it| format!("{}/{}", self.sets, it.id))
        {
            Some(path) if set.values.is_empty() => self
                .api
                .call_if_there(&Service.delete(path))
                .await
                .map(drop),
            Some(path) => self.api.call(&Service.put(path, body)).await.map(drop),
            None => {
                (body["name"], body["type"]) = (format!("{}.", key.0).into(), key.1.clone().into());
                let effect = async || Ok(self.find(key).await?.map(|_| json!({})));
                self.api
                    .once(&Service.post(&self.sets, body), effect)
                    .await
                    .map(drop)
            }
        }
    }
}

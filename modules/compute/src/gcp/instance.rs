//! An instance as Google reports it, and its metadata.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use super::errors::has_status;
use super::{last_part, path_of};
use crate::failure::{Class, Failure};
use crate::{Server, State};

pub const USER_DATA: &str = "user-data";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    id: String,
    pub name: String,
    self_link: String,
    pub zone: String,
    machine_type: String,
    status: String,
    creation_timestamp: DateTime<Utc>,
    last_start_timestamp: Option<DateTime<Utc>>,
    #[serde(default)]
    metadata: Metadata,
    #[serde(default)]
    disks: Vec<AttachedDisk>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachedDisk {
    boot: bool,
    r#type: String,
    pub source: String,
    pub device_name: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    fingerprint: String,
    items: Vec<Item>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Item {
    key: String,
    value: String,
}

impl Metadata {
    /// A request's items replace all that there are, so it has to repeat those that stay.
    pub fn items_with(&self, changes: &[(&str, &str)]) -> Value {
        let mut all = BTreeMap::from_iter(self.items.iter().map(|it| (&*it.key, &*it.value)));
        all.extend(changes.iter().copied());
        (all.iter())
            .map(|(key, value)| json!({"key": key, "value": value}))
            .collect()
    }
}

impl Instance {
    /// `None` also when the name has passed to another server.
    pub async fn find(api: &Api, server: &Server) -> Result<Option<Self>> {
        let found: Option<Self> = api.find(&server.link).await?;
        Ok(found.filter(|it| it.id == server.id))
    }

    pub async fn get(api: &Api, server: &Server) -> Result<Self> {
        let gone = || Failure::new(Class::NotFound, format!("{} is gone", server.name));
        Ok(Self::find(api, server).await?.ok_or_else(gone)?)
    }

    pub fn root_disk(&self) -> Option<&AttachedDisk> {
        self.disks.iter().find(|it| it.boot)
    }

    pub async fn stop(&self, api: &Api) -> Result<()> {
        if self.status == "TERMINATED" {
            return Ok(());
        }
        let has_local_disks = self.disks.iter().any(|it| it.r#type == "SCRATCH");
        let query = Vec::from_iter(has_local_disks.then_some(("discardLocalSsd", "true")));
        let path = format!("{}/stop", path_of(&self.self_link));
        (api.post(&path, &query, None).await).with_context(|| format!("stopping {}", self.name))
    }

    pub fn into_server(self) -> Server {
        let items = self.metadata.items.into_iter();
        Server {
            link: path_of(&self.self_link).into(),
            flavor: last_part(&self.machine_type).into(),
            state: match &*self.status {
                "RUNNING" => State::Running,
                "PENDING" | "PROVISIONING" | "STAGING" | "REPAIRING" => State::Starting,
                // Google has no state of its own for a server that is being deleted.
                _ => State::Stopped,
            },
            started: self.last_start_timestamp.or(Some(self.creation_timestamp)),
            // The user data holds a host key.
            tags: (items.filter(|it| it.key != USER_DATA))
                .map(|it| (it.key, it.value))
                .collect(),
            id: self.id,
            name: self.name,
        }
    }
}

pub async fn set_metadata(api: &Api, server: &Server, changes: &[(&str, &str)]) -> Result<()> {
    let (path, mut backoff) = (format!("{}/setMetadata", server.link), api.backoff());
    loop {
        let old = Instance::get(api, server).await?.metadata;
        let body = json!({"fingerprint": old.fingerprint, "items": old.items_with(changes)});
        match api.post(&path, &[], Some(&body)).await {
            // Somebody else has changed it meanwhile.
            Err(error) if has_status(&error, &[412]) => {
                let failure = Failure::new(Class::NotNow, error.to_string());
                backoff.after(failure).await?
            }
            outcome => return outcome,
        }
    }
}

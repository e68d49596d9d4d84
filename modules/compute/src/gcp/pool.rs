//! A pool host's server, made from its template.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;

use super::ComputeEngine;
use super::instance::{Metadata, USER_DATA};
use crate::NewServer;

/// By path. A template cannot be changed.
pub type Templates = RefCell<BTreeMap<String, Rc<OnceCell<Template>>>>;

#[derive(Deserialize)]
struct Launch {
    template: String,
    name: String,
    hostname: Option<String>,
    zone: String,
    subnet: String,
    address: String,
    disk_size: u32,
    flavors: BTreeMap<String, OfFlavor>,
}

/// What a fallback of another series may need otherwise than the template has it.
#[derive(Deserialize)]
struct OfFlavor {
    disk_type: String,
    on_host_maintenance: String,
}

#[derive(Deserialize)]
pub struct Template {
    properties: Properties,
}

#[derive(Clone, Deserialize)]
struct Properties {
    metadata: Metadata,
}

impl ComputeEngine {
    pub(super) async fn launch(&self, new: &NewServer<'_>) -> Result<()> {
        let outdated = || format!("the launch of {} is outdated; run provision.yml", new.host);
        let launch = Launch::deserialize(new.launch).with_context(outdated)?;
        let flavor = launch.flavors.get(new.flavor).with_context(outdated)?;
        let template = self.template(&launch.template).await?;
        let zone = format!("{}/zones/{}", self.project, launch.zone);
        // Google would boot an old disk of the same name in place of the image.
        let disk_name = format!("{:.54}-{:08x}", launch.name, fastrand::u32(..));
        let mut body = json!({
            "name": launch.name,
            "machineType": format!("{zone}/machineTypes/{}", new.flavor),
            "scheduling": {"onHostMaintenance": flavor.on_host_maintenance},
            "networkInterfaces": [{"subnetwork": launch.subnet, "networkIP": launch.address}],
            "metadata": {"items": template.metadata.items_with(&metadata_of(new))},
            "disks": [{
                "boot": true,
                "autoDelete": true,
                "initializeParams": {
                    "diskName": disk_name,
                    "sourceImage": self.image_path(new.image),
                    "diskSizeGb": launch.disk_size.to_string(),
                    "diskType": format!("{zone}/diskTypes/{}", flavor.disk_type),
                },
            }],
        });
        if let Some(hostname) = launch.hostname {
            body["hostname"] = hostname.into();
        }
        let query = [("sourceInstanceTemplate", &*launch.template)];
        (self
            .api
            .post(&format!("{zone}/instances"), &query, Some(&body)))
        .await
    }

    /// The launches of a large job ask only once.
    async fn template(&self, path: &str) -> Result<Properties> {
        let cell = Rc::clone(self.templates.borrow_mut().entry(path.into()).or_default());
        let template: &Template = cell.get_or_try_init(|| self.api.get(path)).await?;
        Ok(template.properties.clone())
    }
}

pub(super) fn metadata_of<'a>(new: &'a NewServer) -> Vec<(&'a str, &'a str)> {
    let tags = new.tags.iter().map(|(name, value)| (&**name, &**value));
    tags.chain([(USER_DATA, new.user_data)]).collect()
}

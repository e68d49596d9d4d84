//! Azure Resource Manager.

mod credentials;
mod errors;
mod images;
mod launch;
mod listing;
mod manager;
mod rebuild;
mod sign_in;
mod sizes;

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use crate::failure::{Class, Failure};
use crate::{Compute, Demand, Flavor, NewServer, Quota, Server, Settings};
use manager::{Call, Manager};

const SERVERS: &str = "api-version=2024-03-01";
const DISKS: &str = "api-version=2023-04-02";
const GALLERIES: &str = "api-version=2023-07-03";
const SIZES: &str = "api-version=2021-07-01";
const RESOURCES: &str = "api-version=2022-09-01";
/// Azure itself gives up on a server's first boot after 20 minutes.
const LIMIT: Duration = Duration::from_secs(30 * 60);

struct Azure {
    settings: Settings,
    manager: Manager,
    sizes: OnceCell<Vec<Value>>,
    usages: OnceCell<Vec<Value>>,
}

/// It sends no request.
pub fn connect(settings: Settings) -> Result<Box<dyn Compute>> {
    Ok(Box::new(Azure {
        manager: Manager::new(&settings)?,
        settings,
        sizes: OnceCell::new(),
        usages: OnceCell::new(),
    }))
}

fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    (value.pointer(pointer).and_then(Value::as_str)).unwrap_or_default()
}

fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    (value.pointer(pointer).and_then(Value::as_array)).map_or(&[], |it| it)
}

impl Azure {
    async fn subscription(&self) -> Result<String> {
        let id = self.manager.sign_in.subscription().await?;
        Ok(format!("/subscriptions/{id}"))
    }

    async fn group(&self, name: &str) -> Result<String> {
        Ok(format!(
            "{}/resourceGroups/{name}",
            self.subscription().await?
        ))
    }

    /// As the inventory may write it, `West Europe`, and as ids have it.
    fn region(&self) -> String {
        self.settings.region.to_lowercase().replace(' ', "")
    }

    async fn remove(&self, id: &str) -> Result<()> {
        let call = Call::new(Method::DELETE, format!("{id}?{SERVERS}"));
        match self.manager.run(&call, LIMIT).await {
            Err(error) if Failure::is(&error, Class::NotFound) => Ok(()),
            outcome => outcome,
        }
    }

    async fn act(&self, server: &str, action: &str) -> Result<()> {
        let call = Call::new(Method::POST, format!("{server}/{action}?{SERVERS}"));
        self.manager.run(&call, LIMIT).await
    }

    /// A server's own PATCH would replace all its tags.
    async fn add_tags(&self, id: &str, tags: Value) -> Result<()> {
        let target = format!("{id}/providers/Microsoft.Resources/tags/default?{RESOURCES}");
        let body = json!({"operation": "Merge", "properties": {"tags": tags}});
        let call = Call::new(Method::PATCH, target).with(&body);
        self.manager.run(&call, LIMIT).await
    }
}

#[async_trait(?Send)]
impl Compute for Azure {
    async fn servers(&self) -> Result<Vec<Server>> {
        self.list_servers().await
    }

    async fn create(&self, new: &NewServer) -> Result<()> {
        self.launch(new).await
    }

    async fn rebuild(&self, old: &Server, new: &NewServer) -> Result<()> {
        self.swap_root_disk(old, new).await
    }

    async fn delete(&self, server: &Server) -> Result<()> {
        self.remove(&server.link).await
    }

    async fn set_tag(&self, server: &Server, name: &str, value: &str) -> Result<()> {
        self.add_tags(&server.link, json!({name: value})).await
    }

    async fn flavor(&self, name: &str) -> Result<Option<Flavor>> {
        Ok(self.size(name).await?.map(sizes::flavor))
    }

    async fn quotas(&self, demand: &Demand) -> Result<Vec<Quota>> {
        self.quotas_of(demand).await
    }

    async fn check_image_name(&self, name: &str) -> Result<(&'static str, String)> {
        Ok(("node_image_id", self.free_image_id(name).await?))
    }

    async fn save_image(&self, server: &Server, name: &str) -> Result<()> {
        self.capture(server, name).await
    }
}

//! Saving a server's disk as an image.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tokio::time::sleep;

use super::servers::action;
use crate::openstack::client::api::Service::Glance;
use crate::openstack::client::api::escaped;
use crate::openstack::cloud::Cloud;
use crate::openstack::resources::Image;

const UPLOAD_LIMIT: Duration = Duration::from_secs(7200);

impl Cloud {
    pub(super) async fn save_image(&self, server: &str, name: &str) -> Result<()> {
        self.stop_server(&self.own(server).await?).await?;
        let effect = async || {
            let named = Glance.get(format!(
                "/images?name={}&owner={}",
                escaped(name),
                self.project()
            ));
            let found: Vec<Image> = self.api.list(&named, "images").await?;
            Ok(found.first().map(|it| json!({"image_id": it.id})))
        };
        let reply = self
            .api
            .once(
                &action(server, json!({"createImage": {"name": name}})),
                effect,
            )
            .await?;
        let path = format!(
            "/images/{}",
            reply["image_id"]
                .as_str()
                .context("the reply has no image")?
        );
        let outcome = self.await_image(&path).await;
        if outcome.is_err() {
            self.api.call_if_there(&Glance.delete(path)).await?;
        }
        outcome
    }

    async fn await_image(&self, path: &str) -> Result<()> {
        let started = Instant::now();
        loop {
            let image: Option<Image> = self.api.show(&Glance.get(path), "").await?;
            match image.as_ref().map(|it| &*it.status) {
                Some("active") => return Ok(()),
                Some("queued" | "saving" | "uploading" | "importing") => {}
                _ => bail!("the cloud gave the image up; the server's event list says why"),
            }
            ensure!(
                started.elapsed() < UPLOAD_LIMIT,
                "the image did not become active in two hours"
            );
            sleep((started.elapsed() / 10).clamp(Duration::from_secs(1), Duration::from_secs(15)))
                .await;
        }
    }
}

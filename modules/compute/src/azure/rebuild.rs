//! Giving a lasting server a new root disk.
//!
//! The server stays, since a role on it would go with it, and the right to make it again would be one on all its
//! neighbours. Custom data cannot change, so cloud-init finds the user data in the metadata service.

use std::time::Instant;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::errors::has_status;
use super::launch::urn;
use super::manager::{Call, LONG_PATIENCE, POLL};
use super::{Azure, DISKS, LIMIT, SERVERS, text};
use crate::{NewServer, Server};

impl Azure {
    pub(super) async fn swap_root_disk(&self, old: &Server, new: &NewServer<'_>) -> Result<()> {
        let target = format!("{}?{SERVERS}", old.link);
        let machine = self.manager.get(&target).await?;
        ensure!(
            text(&machine, "/plan/name") == text(new.launch, "/plan"),
            "node_image_plan: only a new server can have another; rebuild {} with adhoc/rebuild.yml",
            new.host
        );
        let name = format!("{}-root-{:08x}", old.name, fastrand::u32(..));
        let disk = format!("{}/{name}", text(new.launch, "/disks"));
        // The server runs on until its new disk is there.
        self.make_disk(&disk, old, new).await?;
        self.act(&old.link, "deallocate").await?;
        let swap = json!({"properties": {
            "storageProfile": {"osDisk": {"name": name, "createOption": "FromImage", "managedDisk": {"id": disk}}},
            "userData": BASE64_STANDARD.encode(new.user_data),
        }});
        let call = Call::new(Method::PATCH, target).with(&swap);
        self.manager.run(&call, LIMIT).await?;
        self.remove_old_disks(old, new.launch, &name).await?;
        self.act(&old.link, "start").await?;
        // Last, so that a rebuild that is cut off does not look done.
        self.add_tags(&old.link, json!(new.tags)).await
    }

    async fn make_disk(&self, id: &str, server: &Server, new: &NewServer<'_>) -> Result<()> {
        let mut body = new.launch["disk"].clone();
        ensure!(
            body.is_object(),
            "control may not rebuild {}; run rebuild_via_slurm.yml",
            new.host
        );
        body["tags"]["muster_root"] = json!(server.name);
        body["properties"]["creationData"] = match urn(new.image) {
            Some([publisher, offer, sku, version]) => {
                let (subscription, region) = (self.subscription().await?, self.region());
                let id = format!(
                    "{subscription}/Providers/Microsoft.Compute/Locations/{region}/Publishers/{publisher}\
                     /ArtifactTypes/VMImage/Offers/{offer}/Skus/{sku}/Versions/{version}"
                );
                json!({"createOption": "FromImage", "imageReference": {"id": id}})
            }
            None => {
                ensure!(
                    new.image.to_lowercase().contains("/galleries/"),
                    "node_image_id: Azure makes no disk of a managed image; put it into a compute gallery"
                );
                json!({"createOption": "FromImage", "galleryImageReference": {"id": new.image}})
            }
        };
        let call = Call::new(Method::PUT, format!("{id}?{DISKS}")).with(&body);
        self.manager.run(&call, LIMIT).await
    }

    /// The one that the server was made with, and those of earlier rebuilds, whole or cut off.
    async fn remove_old_disks(&self, server: &Server, launch: &Value, kept: &str) -> Result<()> {
        let all = Call::get(format!("{}?{DISKS}", text(launch, "/disks")));
        let mut disks = self.manager.list(all).await?;
        disks.retain(|it| text(it, "/tags/muster_root") == server.name && it["name"] != kept);
        let first = format!("{}?{DISKS}", text(launch, "/first_disk"));
        disks.extend(self.manager.find(&first).await?);
        disks.sort_by_key(|it| text(it, "/id").to_lowercase());
        disks.dedup_by_key(|it| text(it, "/id").to_lowercase());
        for disk in &disks {
            self.remove_disk(text(disk, "/id")).await?;
        }
        Ok(())
    }

    /// The role on a disk goes with it, so a deletion that is sent again is refused, just as one that comes too early.
    async fn remove_disk(&self, id: &str) -> Result<()> {
        let mut call = Call::new(Method::DELETE, format!("{id}?{DISKS}"));
        call.is_optional = true;
        let deadline = Instant::now() + LONG_PATIENCE;
        while let Err(error) = self.manager.run(&call, LIMIT).await {
            if self.manager.find(&call.target).await?.is_none() {
                break;
            }
            if !has_status(&error, StatusCode::FORBIDDEN) || Instant::now() > deadline {
                return Err(error);
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }
}

//! Root disks: a new one for a server that stays, and an image of one.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::instance::{self, Instance};
use super::pool::metadata_of;
use super::{ComputeEngine, is_name, path_of};
use crate::{NewServer, Server};

/// What Google calls the root disk of a server that OpenTofu has made.
const ROOT_DEVICE: &str = "persistent-disk-0";

/// It is not read from the old disk, which a rebuild that was cut off may have deleted.
#[derive(Deserialize)]
struct RootDisk {
    disk_size: u32,
    disk_type: String,
}

impl ComputeEngine {
    /// The new disk gets the server's name, as the first one did, so OpenTofu sees no change.
    pub(super) async fn swap_root_disk(&self, server: &Server, new: &NewServer<'_>) -> Result<()> {
        let (api, link) = (&self.patient, &server.link);
        let root = RootDisk::deserialize(new.launch)
            .with_context(|| format!("the launch of {} is outdated", new.host))?;
        let image = self.image_path(new.image);
        // Without it the server would be left with no disk.
        api.get::<IgnoredAny>(&image).await?;
        let instance = Instance::get(api, server).await?;
        let zone = path_of(&instance.zone);
        let disk = format!("{zone}/disks/{}", instance.name);
        if let Some(old) = instance.root_disk() {
            ensure!(
                path_of(&old.source) == disk,
                "{} boots from a disk that Muster did not make; use adhoc/rebuild.yml",
                instance.name
            );
        }
        // It shows that control's role for the disk works, before anything is stopped.
        let is_there = api.find::<IgnoredAny>(&disk).await?.is_some();

        instance.stop(api).await?;
        if let Some(old) = instance.root_disk() {
            let query = [("deviceName", &*old.device_name)];
            (api.post(&format!("{link}/detachDisk"), &query, None)).await?;
        }
        if is_there {
            api.delete(&disk).await?;
        }
        let body = json!({
            "name": instance.name,
            "sourceImage": image,
            "sizeGb": root.disk_size.to_string(),
            "type": format!("{zone}/diskTypes/{}", root.disk_type),
        });
        api.post(&format!("{zone}/disks"), &[], Some(&body)).await?;
        let body =
            json!({"source": disk, "boot": true, "autoDelete": true, "deviceName": ROOT_DEVICE});
        (api.post(&format!("{link}/attachDisk"), &[], Some(&body))).await?;
        instance::set_metadata(api, server, &metadata_of(new)).await?;
        api.post(&format!("{link}/start"), &[], None).await
    }

    /// `image` is a link, or any of the short forms that OpenTofu's provider takes for an image's id.
    pub(super) fn image_path(&self, image: &str) -> String {
        let (project, image) = (&self.project, path_of(image));
        match image.split_once('/') {
            Some(("projects", _)) => image.into(),
            Some(("global", _)) => format!("{project}/{image}"),
            Some(("family", _)) | None => format!("{project}/global/images/{image}"),
            Some((owner, name)) => format!("projects/{owner}/global/images/{name}"),
        }
    }

    pub(super) async fn check_free_image_name(&self, name: &str) -> Result<()> {
        ensure!(
            is_name(name),
            "Google Cloud takes no image called {name}; use up to 63 small letters, digits and hyphens, \
             with a letter first and no hyphen last"
        );
        let found = self.api.find::<IgnoredAny>(&self.image_path(name)).await?;
        ensure!(
            found.is_none(),
            "there is already an image called {name}; use another name"
        );
        Ok(())
    }

    pub(super) async fn save_root_disk(&self, server: &Server, name: &str) -> Result<()> {
        let api = &self.patient;
        let instance = Instance::get(api, server).await?;
        let disk = instance.root_disk();
        let disk = disk.with_context(|| format!("{} has no root disk", server.name))?;
        instance.stop(api).await?;
        let body = json!({
            "name": name,
            "description": "Made by Muster",
            "sourceDisk": path_of(&disk.source),
            // The default is the nearest continent.
            "storageLocations": [self.settings.region],
        });
        let images = format!("{}/global/images", self.project);
        api.post(&images, &[], Some(&body)).await
    }
}

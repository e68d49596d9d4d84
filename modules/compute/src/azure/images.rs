//! Images, each the one version of a definition in the region's compute gallery.

use std::time::Duration;

use anyhow::{Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::manager::Call;
use super::{Azure, DISKS, GALLERIES, LIMIT, RESOURCES, SERVERS, text};
use crate::Server;

const OWN_GROUP: &str = "muster-images";
const VERSION: &str = "versions/1.0.0";
/// One copy serves about 20 launches at a time.
const COPIES: u32 = 3;
const COPYING_LIMIT: Duration = Duration::from_secs(3 * 3600);

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text.to_lowercase()))
}

impl Azure {
    /// Its resource group's id, and its own. No two galleries of a subscription may have one name.
    async fn gallery(&self) -> Result<(String, String)> {
        let existing = self.settings.existing_resource_group.as_deref();
        let group = self.group(existing.unwrap_or(OWN_GROUP)).await?;
        let suffix = existing.map_or(String::new(), |it| format!("_{:.8}", digest(it)));
        let name = format!("muster_{}{suffix}", self.region());
        let gallery = format!("{group}/providers/Microsoft.Compute/galleries/{name}");
        Ok((group, gallery))
    }

    pub(super) async fn free_image_id(&self, name: &str) -> Result<String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric();
        ensure!(
            name.len() <= 80
                && name.starts_with(is_plain)
                && name.ends_with(is_plain)
                && name.chars().all(|c| is_plain(c) || "-_.".contains(c)),
            "use at most 80 letters, digits, dots, hyphens and underscores, with a letter or digit at each end"
        );
        let id = format!("{}/images/{name}/{VERSION}", self.gallery().await?.1);
        let found = self.manager.find(&format!("{id}?{GALLERIES}")).await?;
        ensure!(
            found.is_none(),
            "there is already an image {name}; choose another name"
        );
        Ok(id)
    }

    pub(super) async fn capture(&self, server: &Server, name: &str) -> Result<()> {
        let (link, place) = (&server.link, json!({"location": self.region()}));
        let machine = self.manager.get(&format!("{link}?{SERVERS}")).await?;
        let disk = text(&machine, "/properties/storageProfile/osDisk/managedDisk/id");
        let disk = self.manager.get(&format!("{disk}?{DISKS}")).await?;
        let (group, gallery) = self.gallery().await?;
        for target in [
            format!("{group}?{RESOURCES}"),
            format!("{gallery}?{GALLERIES}"),
        ] {
            if self.manager.find(&target).await?.is_none() {
                self.put(target, &place, LIMIT).await?;
            }
        }
        let (image, mut body) = (format!("{gallery}/images/{name}"), place.clone());
        body["properties"] = definition(name, &machine, &disk["properties"]);
        self.put(format!("{image}?{GALLERIES}"), &body, LIMIT)
            .await?;
        self.act(link, "deallocate").await?;
        self.act(link, "generalize").await?;
        body["properties"] = json!({
            "storageProfile": {"source": {"virtualMachineId": link}},
            "publishingProfile": {"targetRegions": [{"name": self.region(), "regionalReplicaCount": COPIES}]},
        });
        self.put(
            format!("{image}/{VERSION}?{GALLERIES}"),
            &body,
            COPYING_LIMIT,
        )
        .await
    }

    async fn put(&self, target: String, body: &Value, limit: Duration) -> Result<()> {
        let call = Call::new(Method::PUT, target).with(body);
        self.manager.run(&call, limit).await
    }
}

/// A version must match it, and only sizes that suit it can boot the image.
fn definition(name: &str, machine: &Value, disk: &Value) -> Value {
    let can = &disk["supportedCapabilities"];
    let features = [
        (
            "SecurityType",
            machine["properties"]["securityProfile"]["securityType"].as_str(),
        ),
        ("DiskControllerTypes", can["diskControllerTypes"].as_str()),
        (
            "IsAcceleratedNetworkSupported",
            (can["acceleratedNetwork"] == true).then_some("True"),
        ),
    ];
    let features = (features
        .iter()
        .filter(|it| it.1.is_some_and(|it| it != "Standard")))
    .map(|(name, value)| json!({"name": name, "value": value}));
    let mut definition = json!({
        "osType": "Linux",
        "osState": "Generalized",
        "hyperVGeneration": disk["hyperVGeneration"].as_str().unwrap_or("V1"),
        "architecture": can["architecture"].as_str().unwrap_or("x64"),
        // The three must be unique in the gallery, and a name is too long for any.
        "identifier": {"publisher": "muster", "offer": "node", "sku": format!("{:.32}", digest(name))},
        "features": Vec::from_iter(features),
    });
    if let Some(plan) = machine.get("plan") {
        definition["purchasePlan"] = json!({"name": plan["name"], "product": plan["product"], "publisher": plan["publisher"]});
    }
    definition
}

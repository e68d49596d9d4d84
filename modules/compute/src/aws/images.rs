//! Looks images up, and makes them.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Ec2;
use super::api::Query;
use super::replies::{Image, Images, NewImage};
use crate::failure::Failure;

/// The first snapshot of a volume copies all of it.
const PATIENCE: Duration = Duration::from_secs(3 * 60 * 60);
/// How long a new image may be missing from EC2's answers.
const UNSEEN_PATIENCE: Duration = Duration::from_secs(5 * 60);

impl Ec2 {
    /// Launches that begin together ask once.
    pub(super) async fn image(&self, id: &str) -> Result<Image> {
        let mut known = self.images.lock().await;
        if let Some(image) = known.get(id) {
            return Ok(image.clone());
        }
        let found = self.image_by_id(id).await?;
        let image = found.filter(|it| it.image_state == "available");
        let image = image.with_context(|| {
            format!(
                "the image {id} is not available; name another, and run provision.yml and site.yml"
            )
        })?;
        known.insert(id.to_owned(), image.clone());
        Ok(image)
    }

    async fn image_by_id(&self, id: &str) -> Result<Option<Image>, Failure> {
        // A filter would have EC2 search all public images.
        let query = Query::new("DescribeImages")
            .with("ImageId.1", id)
            .with("IncludeDeprecated", true);
        match self.api.ask::<Images>(&query).await {
            Ok(reply) => Ok(reply.images_set.item.into_iter().next()),
            Err(it) if it.code.starts_with("InvalidAMIID.") => Ok(None),
            Err(refusal) => Err(refusal.into()),
        }
    }

    async fn own_image(&self, name: &str) -> Result<Option<Image>, Failure> {
        let query = Query::new("DescribeImages")
            .with("Owner.1", "self")
            .with("IncludeDisabled", true)
            .only("name", name);
        Ok(self.api.list::<Images>(query).await?.pop())
    }

    pub(super) async fn check_name_is_free(&self, name: &str) -> Result<()> {
        // EC2 also takes a slash, which in node_image_name would end the owner.
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "()[] .-'@_".contains(c);
        ensure!(
            (3..=128).contains(&name.len()) && name.chars().all(is_allowed),
            "an image on AWS cannot be called {name}; use 3 to 128 letters, digits, spaces or any of ()[].-'@_"
        );
        ensure!(
            name != "debian-13",
            "{name} stands for Debian's own image; choose another name"
        );
        match self.own_image(name).await? {
            Some(it) => bail!(
                "there is already an image {name} ({}); choose another name, or deregister it",
                it.image_id
            ),
            None => Ok(()),
        }
    }

    pub(super) async fn make_image(&self, id: &str, name: &str) -> Result<()> {
        self.stop(id).await?;
        let instance = self.instance(id).await?;
        let instance = instance.with_context(|| format!("{id} has been terminated"))?;
        let mut query = Query::new("CreateImage")
            .with("InstanceId", id)
            .with("Name", name)
            .with("Description", "Made by Muster");
        // EC2 would put the data volumes in the image too.
        let devices = instance.block_device_mapping.item.iter();
        let others = devices.filter(|it| it.device_name != instance.root_device_name);
        for (n, other) in (1..).zip(others) {
            let name = |rest| format!("BlockDeviceMapping.{n}.{rest}");
            query = query
                .with(&name("DeviceName"), &other.device_name)
                .with(&name("NoDevice"), "");
        }
        // It takes no token, so a request that was sent again finds its own name taken.
        let made = match self.api.ask::<NewImage>(&query).await {
            Ok(made) => Some(made.image_id),
            Err(refusal) if refusal.code == "InvalidAMIName.Duplicate" => None,
            Err(refusal) => return Err(refusal.into()),
        };
        let (began, mut pause) = (Instant::now(), Duration::from_secs(1));
        while began.elapsed() < PATIENCE {
            let image = match &made {
                Some(image_id) => self.image_by_id(image_id).await?,
                None => self.own_image(name).await?,
            };
            match image {
                None if began.elapsed() < UNSEEN_PATIENCE => {}
                None => bail!("EC2 does not list the image {name}"),
                Some(it) if made.is_none() && it.source_instance_id != id => {
                    bail!("another image has been given the name {name}; choose another")
                }
                Some(it) => match &*it.image_state {
                    "available" => return Ok(()),
                    "pending" | "transient" => {}
                    state => bail!(
                        "the image {name} ({}) is {state}: {}; deregister it, and build again",
                        it.image_id,
                        it.state_reason.message
                    ),
                },
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(15));
        }
        bail!("the image {name} is still pending after three hours")
    }
}

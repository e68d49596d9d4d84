//! Makes and deletes pool servers.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::Ec2;
use super::api::Query;
use super::replies::{Image, Instance, Phase, Reservation};
use super::watch::failure_to_start;
use crate::NewServer;
use crate::failure::{Backoff, Class, Failure};

/// An evicted server holds the host's interface until it has shut down.
const INTERFACE_PATIENCE: Duration = Duration::from_secs(5 * 60);
/// How long a new server may be missing from EC2's answers.
const UNSEEN_PATIENCE: Duration = Duration::from_secs(5 * 60);

/// A pool host's entry in `local.launches`.
#[derive(Deserialize)]
struct Launch {
    template: String,
    version: u64,
    interface: String,
    root_size: u32,
    root_type: String,
    tags: BTreeMap<String, String>,
}

impl Ec2 {
    pub(super) async fn launch(&self, new: &NewServer<'_>) -> Result<()> {
        let launch = Launch::deserialize(new.launch)
            .with_context(|| format!("{} has no launch template; run provision.yml", new.host))?;
        let query = request(launch, &self.image(new.image).await?, new);
        let mut backoff = Backoff::within(INTERFACE_PATIENCE);
        let made = loop {
            match self.api.ask::<Reservation>(&query).await {
                Err(mut refusal) if refusal.code == "InvalidNetworkInterface.InUse" => {
                    self.end_earlier_launch(new).await?;
                    refusal.failure.class = Class::NotNow;
                    backoff.after(refusal.failure).await?;
                }
                reply => break reply?.instances_set,
            }
        };
        let made = made.item.first().context("RunInstances named no server")?;
        let (id, began) = (&made.instance_id, Instant::now());
        let running = self.wait_until(id, "running", |seen| match seen {
            None => (began.elapsed() > UNSEEN_PATIENCE).then(|| {
                let message = format!("EC2 made {id}, and does not list it");
                Err(Failure::new(Class::Unsure, message))
            }),
            Some(it) => match it.phase() {
                Phase::Running => Some(Ok(())),
                // The next flavor needs the interface.
                Phase::Pending | Phase::Stopping | Phase::ShuttingDown => None,
                Phase::Terminated => Some(Err(failure_to_start(it))),
                Phase::Stopped => {
                    let mut failure = failure_to_start(it);
                    failure.class = Class::Final;
                    Some(Err(failure))
                }
            },
        });
        Ok(running.await?)
    }

    /// A launch that was cut off may have made a server that was not listed yet. It has another host key.
    async fn end_earlier_launch(&self, new: &NewServer<'_>) -> Result<()> {
        let look = self.next_look().await?;
        for server in look.iter().filter_map(Instance::server) {
            let is_same = |tag| {
                server
                    .tags
                    .get(tag)
                    .is_some_and(|it| Some(it) == new.tags.get(tag))
            };
            if is_same("muster_pool") && is_same("muster_host") && !is_same("muster_boot") {
                self.terminate(&server.id).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn terminate(&self, id: &str) -> Result<()> {
        let query = Query::new("TerminateInstances").with("InstanceId.1", id);
        if let Err(refusal) = self.api.tell(&query).await {
            // A policy that goes by tags refuses a server that is long gone, and so has none.
            let class = refusal.failure.class;
            if !matches!(class, Class::NotFound | Class::Unauthorised) {
                return Err(refusal.into());
            }
            match self.instance(id).await?.map(|it| it.phase()) {
                None | Some(Phase::Terminated) => return Ok(()),
                Some(_) if class == Class::NotFound => self.api.tell(&query).await?,
                Some(_) => return Err(refusal.into()),
            }
        }
        let gone = self.wait_until(id, "terminated", |seen| {
            let is_gone = seen.is_none_or(|it| it.phase() == Phase::Terminated);
            is_gone.then_some(Ok(()))
        });
        Ok(gone.await?)
    }
}

fn request(mut launch: Launch, image: &Image, new: &NewServer) -> Query {
    launch.tags.extend(new.tags.clone());
    let mut query = Query::new("RunInstances")
        .with_new_token()
        .with("MinCount", 1)
        .with("MaxCount", 1)
        .with("LaunchTemplate.LaunchTemplateId", launch.template)
        .with("LaunchTemplate.Version", launch.version)
        .with("ImageId", new.image)
        .with("InstanceType", new.flavor)
        .with("UserData", BASE64_STANDARD.encode(new.user_data))
        .with("NetworkInterface.1.DeviceIndex", 0)
        .with("NetworkInterface.1.NetworkInterfaceId", launch.interface)
        .with("TagSpecification.1.ResourceType", "instance")
        .with_tags("TagSpecification.1.Tag", &launch.tags);
    // The template cannot have these, since each image has its own name for the root device. An image may also ask for
    // volumes that outlast their server.
    for (n, (device, size)) in (1..).zip(image.volumes()) {
        let name = |rest| format!("BlockDeviceMapping.{n}.{rest}");
        query = query
            .with(&name("DeviceName"), device)
            .with(&name("Ebs.Encrypted"), true)
            .with(&name("Ebs.DeleteOnTermination"), true);
        query = match device == image.root_device_name {
            true => query
                .with(&name("Ebs.VolumeSize"), launch.root_size)
                .with(&name("Ebs.VolumeType"), &launch.root_type),
            false => query.with(&name("Ebs.VolumeSize"), size),
        };
    }
    query
}

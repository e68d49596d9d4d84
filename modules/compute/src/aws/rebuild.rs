//! Rebuilds a server in place.
//!
//! EC2 takes new user data only while a server is stopped, and replaces its root volume only while it runs. So the old
//! system boots once more in between; its cloud-init knows the instance's id, and leaves the new user data alone.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::Ec2;
use super::api::Query;
use super::replies::{NewTask, Phase, Task, Tasks};
use super::watch::failure_to_start;
use crate::failure::{Class, Failure};
use crate::{NewServer, Server};

const TASK_PATIENCE: Duration = Duration::from_secs(30 * 60);
/// How long EC2 may still list a server as stopped that it has agreed to start.
const STALE: Duration = Duration::from_secs(60);
const OTHERWISE: &str = "adhoc/rebuild.yml makes the node a new server";

/// The entry in `local.launches` of a host that may be rebuilt.
#[derive(Deserialize)]
struct Launch {
    root_size: u32,
}

impl Ec2 {
    pub(super) async fn rebuild_in_place(&self, old: &Server, new: &NewServer<'_>) -> Result<()> {
        let id = &old.id;
        let image = self.image_to_name(id, new).await?;
        self.wait_for_tasks(id, |tasks| tasks.iter().all(has_ended))
            .await?;
        self.stop(id).await?;
        let user_data = Query::new("ModifyInstanceAttribute")
            .with("InstanceId", id)
            .with("UserData.Value", BASE64_STANDARD.encode(new.user_data));
        self.api.tell(&user_data).await?;
        self.start(id).await?;
        self.replace_root(id, image).await?;
        // Last, so that a rebuild that is cut off does not look finished.
        self.tag(id, &new.tags).await
    }

    /// A volume from an image gets that image's size: EC2 refuses a smaller one, and OpenTofu could not shrink a larger
    /// one again. Without an image, EC2 restores the one that the server has, and keeps the size.
    async fn image_to_name<'a>(&self, id: &str, new: &NewServer<'a>) -> Result<Option<&'a str>> {
        let (host, image) = (new.host, new.image);
        let wanted = Launch::deserialize(new.launch)
            .with_context(|| format!("control may not rebuild {host}; run rebuild_via_slurm.yml"))?
            .root_size;
        let size = self.image(image).await?.root_size().unwrap_or_default();
        if size == wanted {
            return Ok(Some(image));
        }
        let instance = self.instance(id).await?.ok_or_else(|| gone(id))?;
        ensure!(
            instance.image_id == image,
            "node_root_volume on {host} is {wanted} GB, and {image} has {size} GB; build an image of the node's size, \
             or let adhoc/rebuild.yml make it a new server"
        );
        Ok(None)
    }

    pub(super) async fn stop(&self, id: &str) -> Result<(), Failure> {
        // With `Force` EC2 still lets the system shut down first.
        let query = Query::new("StopInstances")
            .with("InstanceId.1", id)
            .with("Force", true);
        self.api.tell(&query).await?;
        self.wait_until(id, "stopped", |seen| match seen.map(|it| it.phase()) {
            Some(Phase::Stopped) => Some(Ok(())),
            None | Some(Phase::ShuttingDown | Phase::Terminated) => Some(Err(gone(id))),
            Some(_) => None,
        })
        .await
    }

    async fn start(&self, id: &str) -> Result<(), Failure> {
        let query = Query::new("StartInstances").with("InstanceId.1", id);
        self.api.tell(&query).await?;
        let began = Instant::now();
        self.wait_until(id, "running", |seen| {
            let Some(it) = seen else {
                return Some(Err(gone(id)));
            };
            let is_ours = it.state_reason.code == "Client.UserInitiatedShutdown";
            match it.phase() {
                Phase::Running => Some(Ok(())),
                Phase::Stopped if is_ours && began.elapsed() < STALE => None,
                Phase::Stopped | Phase::Terminated => Some(Err(failure_to_start(it))),
                _ => None,
            }
        })
        .await
    }

    async fn replace_root(&self, id: &str, image: Option<&str>) -> Result<()> {
        let query = Query::new("CreateReplaceRootVolumeTask")
            .with_new_token()
            .with("InstanceId", id)
            .with("DeleteReplacedRootVolume", true);
        let query = image.iter().fold(query, |it, id| it.with("ImageId", id));
        let made = self.api.ask::<NewTask>(&query).await;
        let made = made.map_err(|refusal| match refusal.failure.class {
            Class::Final => refusal.advising(OTHERWISE),
            _ => refusal,
        })?;
        let ours = made.replace_root_volume_task.replace_root_volume_task_id;
        let ended = |it: &Task| it.replace_root_volume_task_id == ours && has_ended(it);
        let tasks = self.wait_for_tasks(id, |all| all.iter().any(ended)).await?;
        match tasks.iter().find(|it| ended(it)).map(|it| &*it.task_state) {
            Some("succeeded") => Ok(()),
            Some("failed-detached") => {
                bail!("EC2's task {ours} failed, and left {id} without a root volume; {OTHERWISE}")
            }
            _ => bail!("EC2's task {ours} failed, and {id} has its old root volume; {OTHERWISE}"),
        }
    }

    async fn wait_for_tasks(
        &self,
        id: &str,
        is_over: impl Fn(&[Task]) -> bool,
    ) -> Result<Vec<Task>> {
        let query = Query::new("DescribeReplaceRootVolumeTasks").only("instance-id", id);
        let (began, mut pause) = (Instant::now(), Duration::from_secs(1));
        while began.elapsed() < TASK_PATIENCE {
            let tasks = self.api.list::<Tasks>(query.clone()).await?;
            if is_over(&tasks) {
                return Ok(tasks);
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(10));
        }
        let message = format!("EC2 has not finished replacing the root volume of {id}");
        Err(Failure::new(Class::Unsure, message).into())
    }
}

fn has_ended(task: &Task) -> bool {
    matches!(
        &*task.task_state,
        "succeeded" | "failed" | "failed-detached"
    )
}

fn gone(id: &str) -> Failure {
    Failure::new(Class::NotFound, format!("{id} has been terminated"))
}

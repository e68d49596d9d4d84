//! The wait for a launched node's slurmd to register with the controller.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use muster_converge::cluster::Cluster;
use muster_converge::shell::Shell;
use muster_planner::observed::Observed;
use tokio::sync::Mutex;
use tracing::{info, warn};

use crate::state::Agent;

pub const REGISTER_LIMIT: Duration = Duration::from_secs(120);
const USUAL_REGISTRATION: Duration = Duration::from_secs(15);
const RESTART_IF_IGNORED: &str = include_str!("restart_if_ignored.sh");

/// The slow nodes of one launch share a listing of the cloud.
#[derive(Default)]
pub struct Registrations {
    /// With the moment at which it was asked for.
    listing: Mutex<Option<(Instant, Rc<Observed>)>>,
}

impl Registrations {
    /// For a node that has just been configured. Slurm ignores a node that booted before it was last asked for, and
    /// an admin may have asked again during the launch.
    pub async fn wait_for(&self, agent: &Agent, cluster: &Cluster, host: &str) -> Result<()> {
        let configured = Instant::now();
        let within = async |limit| agent.until(host, limit, |it| !it.is_launching()).await;
        if within(USUAL_REGISTRATION).await.is_some() {
            return Ok(());
        }
        info!("{host}: has yet to register, so its slurmd starts again if Slurm has ignored it");
        // It got its lasting host key when it was configured.
        let restart = async {
            let observed = self.listing_since(configured, cluster).await?;
            restart_if_ignored(cluster, &observed, host).await
        };
        if let Err(error) = restart.await {
            warn!("{host}: slurmd was not restarted: {error:#}");
        }
        (within(REGISTER_LIMIT).await)
            .ok_or(anyhow!("slurmd does not register with the controller"))
    }

    async fn listing_since(&self, moment: Instant, cluster: &Cluster) -> Result<Rc<Observed>> {
        let mut listing = self.listing.lock().await;
        if let Some((_, observed)) = listing.as_ref().filter(|(asked, _)| *asked >= moment) {
            return Ok(observed.clone());
        }
        let (asked, observed) = (Instant::now(), Rc::new(cluster.provider.observe().await?));
        *listing = Some((asked, observed.clone()));
        Ok(observed)
    }
}

async fn restart_if_ignored(cluster: &Cluster, observed: &Observed, host: &str) -> Result<()> {
    let (owned, access) = (&observed.owned_by(&cluster.spec.mark), &cluster.access);
    let server = owned.servers.get(host).context("its server is gone")?;
    let command = ["sh", "-c", RESTART_IF_IGNORED, "sh", host];
    let shell = Shell { owned, access };
    shell.run(server, &command).await.map(drop)
}

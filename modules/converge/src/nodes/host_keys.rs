//! The record of the host keys that each server may answer with.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use muster_planner::observed::{HostKeys, Observed, Server};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cluster::Cluster;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Expected,
    Installed,
}

pub struct Wanted<'a> {
    pub hosts: &'a [String],
    pub public_keys: &'a BTreeMap<String, String>,
    pub state: State,
}

impl Wanted<'_> {
    pub fn updates<'a>(
        &self,
        cluster: &Cluster,
        observed: &'a Observed,
    ) -> Result<Vec<(&'a Server, HostKeys)>> {
        let owned = observed.owned_by(&cluster.spec.mark);
        let mut updates = Vec::new();
        for host in self.hosts {
            let server = *owned
                .servers
                .get(&**host)
                .with_context(|| format!("{host} has no server"))?;
            if server.is_existing() {
                continue;
            }
            let key = self
                .public_keys
                .get(host)
                .with_context(|| format!("public_keys has none for {host}"))?;
            let keys = match self.state {
                State::Expected => server.host_keys.expecting(key),
                // A server that was rebuilt meanwhile does not expect the key, and does not have it.
                State::Installed if !server.host_keys.lasting.contains(key) => continue,
                State::Installed => HostKeys::only(key),
            };
            if keys != server.host_keys {
                updates.push((server, keys));
            }
        }
        Ok(updates)
    }

    /// Returns the cluster as it is afterwards.
    pub async fn record(&self, cluster: &Cluster) -> Result<Observed> {
        let work = async {
            let observed = cluster.observe().await?;
            let parallelism = cluster.spec.vars.cluster_parallelism as usize;
            cluster
                .provider
                .set_all_host_keys(&self.updates(cluster, &observed)?, parallelism)
                .await?;
            let observed = cluster.observe().await?;
            cluster.publish(&observed).map(|_| observed)
        };
        cluster.claimed(work).await
    }
}

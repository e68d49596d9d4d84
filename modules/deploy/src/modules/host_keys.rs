use std::collections::BTreeMap;

use anyhow::{Context, Result};
use muster_planner::observed::{HostKeys, Observed, Server};
use muster_protocol::{Module, Nothing, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cluster::{Cluster, block_on};

pub struct ClusterHostKeys;

/// Record which host keys the cluster's servers may answer with.
///
/// The keys are kept with each server's mark, so that any deploy host can check them from its first
/// connection. A key is `expected` before it is installed on the node, and `installed` afterwards.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The hosts to record keys for.
    #[serde(default)]
    hosts: Vec<String>,
    /// Each host's lasting public key.
    public_keys: BTreeMap<String, String>,
    /// `expected` accepts the key beside the others; `installed` retires the others.
    state: State,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Expected,
    Installed,
}

impl Module for ClusterHostKeys {
    const NAME: &str = "cluster_host_keys";
    const EXAMPLES: &str = r#"
- name: Retire the throwaway key of a new node
  muster.hpc.cluster_host_keys:
    hosts: [cpu-0]
    public_keys: "{{ secrets_store.public_keys }}"
    state: installed
  run_once: true
  delegate_to: localhost
  become: true
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        block_on(async {
            let cluster = Cluster::from_inventory().await?;
            let observed = cluster.observe().await?;
            let pending = updates(&cluster, &observed, &args)?;
            for (server, keys) in &pending {
                let lines =
                    |keys: &HostKeys| keys.all().map(|key| format!("{key}\n")).collect::<String>();
                task.change_text(
                    &format!("host keys of {}", server.host),
                    &lines(&server.host_keys),
                    &lines(keys),
                );
            }
            if !pending.is_empty() && !task.check_mode {
                cluster.claimed(record(&cluster, &args)).await?;
            }
            Ok(Nothing {})
        })
    }
}

async fn record(cluster: &Cluster, args: &Args) -> Result<()> {
    let observed = cluster.observe().await?;
    let parallelism = cluster.spec.vars.cluster_parallelism as usize;
    cluster
        .provider
        .set_all_host_keys(&updates(cluster, &observed, args)?, parallelism)
        .await?;
    cluster.publish(&cluster.observe().await?).map(drop)
}

fn updates<'a>(
    cluster: &Cluster,
    observed: &'a Observed,
    args: &Args,
) -> Result<Vec<(&'a Server, HostKeys)>> {
    let owned = observed.owned_by(&cluster.spec.mark);
    let mut updates = Vec::new();
    for host in &args.hosts {
        let server = *owned
            .servers
            .get(&**host)
            .with_context(|| format!("{host} has no server"))?;
        let key = args
            .public_keys
            .get(host)
            .with_context(|| format!("public_keys has none for {host}"))?;
        let keys = match args.state {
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

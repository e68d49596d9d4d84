//! `muster eviction watch`: a spot node's wait for the cloud's notice, which comes 30 seconds to two minutes ahead.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use muster_requests::eviction::{Cloud, SETTINGS, Settings};
use muster_slurm::drain::{self, LOST};
use muster_slurm::state::NodeChange;
use serde_json::Value;

use crate::system::slurm::nodes;

const ROUND: Duration = Duration::from_secs(2);
/// In seconds. Azure takes up to two minutes over its first answer.
const PATIENCE: u64 = 130;

/// It ends only with an error, and systemd starts it again.
pub fn watch() -> Result<String> {
    let settings: Settings = serde_json::from_slice(&fs::read(SETTINGS).context(SETTINGS)?)?;
    while !has_notice(&settings).context("cannot ask the cloud's metadata service")? {
        thread::sleep(ROUND);
    }
    let node = [&settings.node];
    let state = nodes::state_of(&settings.node)?;
    let reason = match state.is_held_by_admin() {
        true => state.reason,
        false => drain::reason("the cloud has evicted its spot server", LOST),
    };
    // Slurm requeues the jobs of a node that is set down.
    nodes::update(&node, NodeChange::Down, Some(&reason))?;
    if settings.is_in_pool {
        nodes::update(&node, NodeChange::PowerDownForce, None)?;
    }
    loop {
        thread::park();
    }
}

fn has_notice(settings: &Settings) -> Result<bool> {
    let url = |path: &str| format!("http://{}/{path}", settings.address);
    match settings.cloud {
        Cloud::Aws => {
            let request = minreq::put(url("latest/api/token"));
            let token = text(request.with_header("X-aws-ec2-metadata-token-ttl-seconds", "300"))?;
            let request = minreq::get(url("latest/meta-data/spot/instance-action"));
            let reply = request
                .with_header("X-aws-ec2-metadata-token", token)
                .with_timeout(PATIENCE)
                .send()?;
            ensure!(
                [200, 404].contains(&reply.status_code),
                "it answers {}",
                reply.status_code
            );
            Ok(reply.status_code == 200)
        }
        Cloud::Gcp => {
            let request = minreq::get(url("computeMetadata/v1/instance/preempted"));
            Ok(text(request.with_header("Metadata-Flavor", "Google"))?.trim() == "TRUE")
        }
        Cloud::Azure => {
            let ask = |path| text(minreq::get(url(path)).with_header("Metadata", "true"));
            let reply: Value =
                serde_json::from_str(&ask("metadata/scheduledevents?api-version=2020-07-01")?)?;
            let events = reply["Events"].as_array().into_iter().flatten();
            let evictions = events.filter(|it| it["EventType"] == "Preempt");
            // A server also hears of its neighbours' events.
            let evicted = Vec::from_iter(
                evictions
                    .filter_map(|it| it["Resources"].as_array())
                    .flatten(),
            );
            if evicted.is_empty() {
                return Ok(false);
            }
            let name = ask("metadata/instance/compute/name?api-version=2021-02-01&format=text")?;
            Ok(evicted.iter().any(|it| *it == name.trim()))
        }
    }
}

fn text(request: minreq::Request) -> Result<String> {
    let reply = request.with_timeout(PATIENCE).send()?;
    ensure!(reply.status_code == 200, "it answers {}", reply.status_code);
    Ok(reply.as_str()?.to_owned())
}

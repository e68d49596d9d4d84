mod backup;
mod bundle;
mod converge;
mod facts;
mod host_converge;
mod host_keys;
mod hpctests;
mod image_builder;
mod info;
mod new_environment;
mod outcome;
mod provision;
mod reboot;
mod rebuild;
mod rebuild_via_slurm;
mod restore;
mod secret;
mod show_secret;
mod volumes;

pub use backup::ClusterBackup;
pub use bundle::ClusterBundle;
pub use converge::ClusterConverge;
pub use facts::ClusterFacts;
pub use host_converge::HostConverge;
pub use host_keys::ClusterHostKeys;
pub use hpctests::ClusterTests;
pub use image_builder::ImageBuilder;
pub use info::ClusterInfo;
pub use new_environment::NewEnvironment;
pub use outcome::ClusterOutcome;
pub use provision::ClusterProvision;
pub use reboot::ClusterReboot;
pub use rebuild::Rebuild;
pub use rebuild_via_slurm::RebuildViaSlurm;
pub use restore::ClusterRestore;
pub use secret::ClusterSecret;
pub use show_secret::ShowSecret;
pub use volumes::ClusterVolumes;

use anyhow::Result;
use muster_planner::plan::Plan;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::cluster::Published;

#[derive(Serialize, JsonSchema)]
pub struct Resolved {
    /// Each host's variables: its connection, `instance_id`, `node_fqdn`, `node_addresses` and `muster_node`.
    #[schemars(with = "Map<String, Value>")]
    nodes: Value,
    /// The cluster-wide values that roles read as `muster_cluster`.
    #[schemars(with = "Map<String, Value>")]
    cluster: Value,
    /// Whether the generated inventory file changed, so that Ansible has to read it again.
    inventory_changed: bool,
}

impl Resolved {
    fn of(published: Published) -> Result<Self> {
        Ok(Self {
            nodes: serde_json::to_value(published.nodes)?,
            cluster: serde_json::to_value(published.cluster)?,
            inventory_changed: published.inventory_changed,
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Applied {
    /// The plan that was shown, with its `changes`, `kept` volumes, `outdated` nodes and `warnings`.
    #[schemars(with = "Map<String, Value>")]
    plan: Plan,
    #[serde(flatten)]
    resolved: Resolved,
}

impl Applied {
    fn of((plan, published): (Plan, Published)) -> Result<Self> {
        Ok(Self {
            plan,
            resolved: Resolved::of(published)?,
        })
    }
}

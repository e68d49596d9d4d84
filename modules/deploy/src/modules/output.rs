//! What several modules return.

use anyhow::Result;
use muster_converge::cluster::Published;
use muster_planner::plan::Plan;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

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
    pub fn of(published: Published) -> Result<Self> {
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
    pub fn of((plan, published): (Plan, Published)) -> Result<Self> {
        Ok(Self {
            plan,
            resolved: Resolved::of(published)?,
        })
    }
}

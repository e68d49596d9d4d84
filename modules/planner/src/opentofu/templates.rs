//! The launch templates of a pool. Hosts whose servers differ only in their names and images share one.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::{GPU_TYPE, Node, Pick, Spec};
use serde_json::{Map, Value, json};

use super::names::{cloud_name, digest};

/// What a template takes from the input of its first host.
const SETTINGS: [&str; 14] = [
    "metadata",
    "root_size",
    "root_type",
    "spot",
    "efa",
    "placement_group",
    "server_group",
    "gpu_type",
    "gpus",
    "groups",
    "zone",
    "subnet",
    "image",
    "flavor",
];

/// Each pool host, with the key of its template.
pub(super) type Keys = BTreeMap<String, String>;

pub(super) fn keys(spec: &Spec) -> Keys {
    spec.pool().map(|it| (it.name.clone(), key(it))).collect()
}

fn key(node: &Node) -> String {
    let access = &node.interfaces[0];
    let attached_gpus = node.gpus.filter(|_| node.placement.contains_key(GPU_TYPE));
    // The usual type of disk depends on the flavor.
    let settings = json!([
        node.placement,
        node.metadata,
        BTreeSet::from_iter(&access.groups),
        access.subnet,
        attached_gpus,
        node.flavor,
        node.fallbacks,
    ]);
    format!("{:.12}", digest(&settings.to_string()))
}

/// By key.
pub(super) fn descriptions(spec: &Spec, keys: &Keys) -> BTreeMap<String, String> {
    let one_host_each = BTreeMap::from_iter(keys.iter().map(|(host, key)| (key, host)));
    (one_host_each.into_iter())
        .map(|(key, host)| (key.clone(), description(&spec.nodes[host])))
        .collect()
}

/// As a plan shows it, such as `t3.small, or else t3a.small; node_spot.eviction delete`.
fn description(node: &Node) -> String {
    let flavors = Vec::from_iter(node.flavors().map(Pick::to_string)).join(", or else ");
    let settings = node
        .placement
        .iter()
        .map(|(name, value)| format!("; {name} {value}"));
    flavors + &String::from_iter(settings)
}

/// `pool` is the input of the pool's hosts.
pub(super) fn of(cluster: &str, pool: &Map<String, Value>) -> Map<String, Value> {
    let mut templates = Map::new();
    for node in pool.values() {
        let key = node["template"].as_str().unwrap_or_default();
        templates.entry(key).or_insert_with(|| {
            let mut template = Map::from_iter(SETTINGS.map(|it| (it.to_owned(), node[it].clone())));
            template.insert(
                "name".into(),
                cloud_name(&format!("{cluster}-pool-{key}")).into(),
            );
            template.into()
        });
    }
    templates
}

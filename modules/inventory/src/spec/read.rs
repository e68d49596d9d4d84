//! From each host's raw variables to typed ones.

use std::collections::{BTreeMap, HashMap};

use muster_protocol::args::{Fault, Reader};
use serde_json::{Map, Value, json};

use crate::fault::Faults;
use crate::inventory::{Host, Inventory};
use crate::vars::{ClusterVars, NodeVars};

/// A variable with a fault reads as unset, so that the others can still be checked.
pub(super) fn variables(
    inventory: &Inventory,
    control: &str,
    faults: &mut Faults,
) -> (ClusterVars, BTreeMap<String, NodeVars>) {
    let (cluster_reader, node_reader) = (Reader::<ClusterVars>::default(), Reader::default());
    let read_cluster = |given| {
        let reading = cluster_reader.read(given);
        (reading.value.unwrap_or_default(), reading.faults)
    };
    let (cluster, control_faults) = read_cluster(split(&inventory.hosts[control]).1);
    let on_control = json!(cluster);

    // Nearly all hosts have the same cluster variables, so each distinct set is judged once.
    let mut verdicts: HashMap<String, Vec<Fault>> = HashMap::new();
    let mut nodes = BTreeMap::new();
    for (name, host) in &inventory.hosts {
        let (own, shared) = split(host);
        let verdict = verdicts
            .entry(json!(shared).to_string())
            .or_insert_with(|| {
                let (here, mut found) = read_cluster(shared);
                let mut differences = differences(&json!(here), &on_control, control);
                let unreadable = || found.iter().chain(&control_faults);
                differences
                    .retain(|difference| !unreadable().any(|bad| bad.key() == difference.key()));
                found.extend(differences);
                found
            });
        let reading = node_reader.read(own);
        let has_no_value = |fault: &&Fault| {
            let on_either = [host, &inventory.hosts[control]];
            on_either
                .iter()
                .any(|it| it.unreadable.contains_key(fault.key()))
        };
        let shared_faults = verdict.iter().filter(|fault| !has_no_value(fault));
        for fault in shared_faults.chain(&reading.faults) {
            faults.add_for(name, &fault.path, &fault.problem);
        }
        for (variable, message) in &host.unreadable {
            faults.add_for(name, variable, format!("its template fails: {message}"));
        }
        nodes.insert(name.clone(), reading.value.unwrap_or_default());
    }
    (cluster, nodes)
}

/// The node's own variables, and the cluster's.
fn split(host: &Host) -> (Map<String, Value>, Map<String, Value>) {
    let vars = host.vars.clone().into_iter();
    vars.partition(|(name, _)| name.starts_with("node_") || name == "tf_host_templates")
}

/// The volume sizes and `home_share` are control's business, and may be set for it alone.
fn differences(here: &Value, on_control: &Value, control: &str) -> Vec<Fault> {
    let vars = here.as_object().into_iter().flatten();
    vars.filter(|(name, value)| {
        (name.starts_with("cluster_") || name.starts_with("tf_")) && on_control[name] != **value
    })
    .map(|(name, value)| Fault {
        path: name.clone(),
        problem: format!(
            "it is {} here and {} on {control}; set it once, for the group `all`",
            shown(name, value),
            shown(name, &on_control[name])
        ),
    })
    .collect()
}

fn shown(name: &str, value: &Value) -> String {
    match value {
        Value::Null => "unset".into(),
        _ if ["cluster_control_credential", "tf_backend"].contains(&name) => "a secret".into(),
        _ => value.to_string(),
    }
}

//! The inventory that control's Ansible reads: all groups, and the variables of the hosts that it configures.

use std::collections::BTreeMap;

use muster_converge::agent::bundle::as_text;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The only key of a mapping that stands for a template which is rendered on control.
const TEMPLATE: &str = "__muster_template";

#[derive(Deserialize)]
pub struct Gathered {
    groups: BTreeMap<String, Group>,
    /// What all of its hosts share, such as the list of users.
    common: Value,
    /// The other variables, by host.
    own: Value,
}

#[derive(Deserialize)]
struct Group {
    hosts: Vec<String>,
    children: Vec<String>,
}

fn as_variables(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(as_variables).collect(),
        Value::Object(mut entries) => match entries.remove(TEMPLATE) {
            Some(template) => template,
            None => entries
                .into_iter()
                .map(|(key, it)| (key, as_variables(it)))
                .collect(),
        },
        other => as_text(other),
    }
}

pub fn of(gathered: Gathered, control: &str) -> Value {
    let mut hosts = as_variables(gathered.own);
    hosts[control]["ansible_connection"] = "local".into();
    let named =
        |names: Vec<String>| Map::from_iter(names.into_iter().map(|name| (name, Value::Null)));
    let groups = gathered.groups.into_iter().map(|(name, group)| {
        (
            name,
            json!({"hosts": named(group.hosts), "children": named(group.children)}),
        )
    });
    json!({"all": {"vars": as_variables(gathered.common), "hosts": hosts, "children": Map::from_iter(groups)}})
}

//! Security groups as a module takes them. Nodes have only IPv4 addresses there.

use std::collections::BTreeSet;

use muster_inventory::spec::{CLUSTER_GROUP, EFA, Remote, Rule, Spec};
use muster_inventory::vars::{Direction, Ethertype, SecurityRule};
use serde_json::{Map, Value, json};

use super::names::cloud_name;

pub(crate) fn groups(spec: &Spec) -> Map<String, Value> {
    let groups = spec
        .security_groups
        .iter()
        .filter(|_| !spec.is_absent())
        .map(|group| {
            let name = cloud_name(&format!("{}-{}", spec.name(), group.name));
            let description = group.description.as_deref().unwrap_or(&group.name).trim();
            (
                group.name.clone(),
                json!({"name": name, "description": description}),
            )
        });
    groups.collect()
}

/// Those that interfaces or rules name, and that are not the cluster's.
pub(crate) fn existing_groups(spec: &Spec) -> BTreeSet<&str> {
    let of_nodes = spec.nodes.values().flat_map(|it| &it.interfaces[0].groups);
    let of_rules = spec
        .security_groups
        .iter()
        .flat_map(|it| &it.rules)
        .flat_map(|it| &it.remote_group);
    let is_own = |name: &str| spec.security_groups.iter().any(|it| it.name == name);
    of_nodes
        .chain(of_rules)
        .map(|it| it.trim())
        .filter(|it| !is_own(it) && !spec.is_absent())
        .collect()
}

/// Each is keyed by what it says, so that an edit of one touches no other.
pub(crate) fn rules(spec: &Spec) -> Map<String, Value> {
    // EFA's traffic has no IP address, so only a rule that names the group lets it out.
    let for_efa = spec
        .nodes
        .values()
        .any(|it| it.placement.contains_key(EFA))
        .then(|| SecurityRule {
            direction: Direction::Egress,
            remote_group: Some(CLUSTER_GROUP.into()),
            ..Default::default()
        });
    let given = spec
        .security_groups
        .iter()
        .flat_map(|group| group.rules.iter().map(|it| (&*group.name, it)));
    let all = given.chain(for_efa.iter().map(|it| (CLUSTER_GROUP, it)));
    let wanted = all.filter(|(_, it)| it.ethertype == Ethertype::IPv4 && !spec.is_absent());
    wanted
        .map(|(group, given)| one(spec, group, &Rule::of(given)))
        .collect()
}

fn one(spec: &Spec, group: &str, rule: &Rule<String>) -> (String, Value) {
    let key = format!("{group}/{rule}");
    let (cidr, remote) = match &rule.remote {
        Remote::Group(name) => (None, Some(name)),
        Remote::Cidr(cidr) => (Some(cidr.to_string()), None),
        _ => (Some("0.0.0.0/0".into()), None),
    };
    let has_ports = matches!(rule.protocol.as_deref(), Some("tcp" | "udp"));
    let values = json!({
        "name": cloud_name(&format!("{}-{key}", spec.name())),
        "group": group,
        "ingress": rule.direction == Direction::Ingress,
        "protocol": rule.protocol,
        "from_port": has_ports.then(|| rule.ports.0.unwrap_or(0)),
        "to_port": has_ports.then(|| rule.ports.1.unwrap_or(u16::MAX)),
        "ports": rule.ports.0.zip(rule.ports.1).map(|(from, to)| if from == to { from.to_string() } else { format!("{from}-{to}") }),
        "cidr": cidr,
        "remote": remote,
    });
    (key, values)
}

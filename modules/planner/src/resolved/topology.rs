//! Where each compute node is in the network, as far as the inventory and the cloud say.

use std::collections::BTreeMap;

use muster_inventory::spec::{Node, PLACEMENT_GROUP, Spec, ZONE};

use crate::observed::{Owned, Server};

/// By host, the switches from the top down.
pub fn switches<'a>(spec: &'a Spec, owned: &Owned) -> BTreeMap<&'a str, Vec<String>> {
    let nodes = || spec.nodes.values().filter(|node| node.roles.compute);
    // A pool node is somewhere else at each launch.
    let server_of = |node: &Node| {
        owned
            .servers
            .get(&*node.name)
            .copied()
            .filter(|_| !node.pool)
    };
    let mut on_hypervisor = BTreeMap::<_, usize>::new();
    for hypervisor in nodes().filter_map(|node| server_of(node)?.hypervisor.as_ref()) {
        *on_hypervisor.entry(hypervisor).or_default() += 1;
    }
    let of_cloud = |node: &Node, server: Option<&Server>| {
        let zone = server
            .and_then(|it| it.zone.as_ref())
            .or(node.placement.get(ZONE));
        let hypervisor = server
            .and_then(|it| it.hypervisor.as_ref())
            .filter(|it| on_hypervisor[it] > 1);
        let levels = [
            ("zone", zone, 20),
            ("group", node.placement.get(PLACEMENT_GROUP), 20),
            ("host", hypervisor, 8),
        ];
        let named = |(kind, name, longest): (_, Option<&String>, _)| {
            let name = name?.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            // The ends of names differ more often than their starts.
            Some(format!(
                "{kind}-{}",
                &name[name.len().saturating_sub(longest)..]
            ))
        };
        levels.into_iter().filter_map(named).collect()
    };
    let of = |node: &'a Node| match node.switches.is_empty() {
        true => (&*node.name, of_cloud(node, server_of(node))),
        false => (&*node.name, node.switches.clone()),
    };
    nodes().map(of).collect()
}

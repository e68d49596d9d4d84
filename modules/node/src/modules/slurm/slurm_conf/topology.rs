//! The text of `topology.conf`.

use std::collections::{BTreeMap, BTreeSet};

use muster_requests::slurm_conf::defaults::TREE;
use muster_requests::slurm_conf::settings::Settings;
use muster_requests::slurm_conf::{Args, TOPOLOGY};
use muster_slurm::hostlist;
use muster_slurm::layout::Node;

use super::render::HEADER;
use crate::system::slurm::written::in_use;

/// `None` when all nodes are equally close, or when the site has its own file or plugin.
pub fn text(args: &Args) -> Option<String> {
    let plugins = Settings::default()
        .with(&args.config)
        .items("TopologyPlugin");
    let found = in_use(TOPOLOGY);
    let is_the_sites =
        plugins.iter().any(|it| it != TREE) || !(found.is_empty() || found.starts_with(HEADER));
    let places = BTreeSet::from_iter(args.nodes.iter().map(|node| &node.switches));
    (places.len() > 1 && !is_the_sites).then(|| tree(&args.nodes))
}

/// A job cannot span switches that nothing joins, so one is above all. A switch has either nodes or switches, so the
/// nodes of one that has both get a switch of their own.
fn tree(nodes: &[Node]) -> String {
    let name = |path: &[String]| {
        path.iter()
            .fold("top".to_owned(), |above, name| format!("{above}.{name}"))
    };
    let mut nodes_of = BTreeMap::<&[String], Vec<&String>>::new();
    let mut below = BTreeMap::<&[String], BTreeSet<String>>::new();
    for node in nodes {
        let path = &node.switches;
        nodes_of.entry(path).or_default().push(&node.name);
        for depth in 0..path.len() {
            below
                .entry(&path[..depth])
                .or_default()
                .insert(name(&path[..=depth]));
        }
    }
    let mut text = HEADER.to_owned();
    for (path, nodes) in nodes_of {
        let mut leaf = name(path);
        if let Some(switches) = below.get_mut(path) {
            leaf += "..rest";
            switches.insert(leaf.clone());
        }
        text += &format!("SwitchName={leaf} Nodes={}\n", hostlist::fold(nodes));
    }
    for (path, switches) in below.into_iter().rev() {
        text += &format!(
            "SwitchName={} Switches={}\n",
            name(path),
            Vec::from_iter(switches).join(",")
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn every_node_is_on_one_leaf_below_one_top() {
        let places = [vec!["a", "x"], vec!["a", "x"], vec!["a"], vec!["b"], vec![]];
        let nodes = places.iter().enumerate().map(|(number, switches)| {
            let node = json!({"name": format!("n{number}"), "address": "10.0.0.1", "vcpus": 1, "ram_mib": 1, "switches": switches});
            serde_json::from_value(node).unwrap()
        });
        let text = super::tree(&Vec::from_iter(nodes));
        let expected = [
            "SwitchName=top..rest Nodes=n4",
            "SwitchName=top.a..rest Nodes=n2",
            "SwitchName=top.a.x Nodes=n[0-1]",
            "SwitchName=top.b Nodes=n3",
            "SwitchName=top.a Switches=top.a..rest,top.a.x",
            "SwitchName=top Switches=top..rest,top.a,top.b",
        ];
        assert_eq!(Vec::from_iter(text.lines().skip(1)), expected);
    }
}

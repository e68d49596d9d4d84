//! The nodes, as the controller has them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use muster_protocol::Program;
use muster_slurm::drain::{self, NodeState, SINFO};
use muster_slurm::state::{NodeChange, NodeFlag};

pub fn states() -> Result<BTreeMap<String, NodeState>> {
    drain::parse(&Program::new(SINFO[0]).args(&SINFO[1..]).run()?)
}

pub fn update(nodes: &[impl AsRef<str>], change: NodeChange, reason: Option<&str>) -> Result<()> {
    let command = change.command(nodes, reason);
    Program::new(&command[0])
        .args(&command[1..])
        .run()
        .map(drop)
}

pub fn resume(nodes: &[&String]) -> Result<()> {
    if !nodes.is_empty()
        && let Err(error) = update(nodes, NodeChange::Resume, None)
    {
        // A controller that has yet to hear from a node ends its drain, and reports an error all the same.
        let is_left = |(name, state): (&String, &NodeState)| {
            nodes.contains(&name) && state.has(NodeFlag::Drain)
        };
        if states()?.iter().any(is_left) {
            return Err(error);
        }
    }
    Ok(())
}

pub fn state_of(node: &str) -> Result<NodeState> {
    let sinfo = Program::new(SINFO[0])
        .args(&SINFO[1..])
        .arg(format!("--nodes={node}"));
    drain::parse(&sinfo.run()?)?
        .remove(node)
        .context("Slurm does not have this node")
}

//! The nodes, as the controller has them.

use std::collections::BTreeMap;

use anyhow::Result;
use muster_protocol::Program;
use muster_slurm::drain::{self, NodeState, SINFO};
use muster_slurm::hostlist;

pub fn states() -> Result<BTreeMap<String, NodeState>> {
    drain::parse(&Program::new(SINFO[0]).args(&SINFO[1..]).run()?)
}

pub fn update(nodes: &str, settings: &[&str]) -> Result<()> {
    let scontrol = Program::new("scontrol").args(["update", &format!("NodeName={nodes}")]);
    scontrol.args(settings).run().map(drop)
}

pub fn resume(nodes: &[&String]) -> Result<()> {
    if !nodes.is_empty()
        && let Err(error) = update(&hostlist::fold(nodes), &["State=RESUME"])
    {
        // A controller that has yet to hear from a node ends its drain, and reports an error all the same.
        let is_left =
            |(name, state): (&String, &NodeState)| nodes.contains(&name) && state.is("drain");
        if states()?.iter().any(is_left) {
            return Err(error);
        }
    }
    Ok(())
}

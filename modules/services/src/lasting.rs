//! The part of a manifest that a node keeps, and checks itself against between runs.

use muster_planner::resolved::NodeValues;
use muster_requests::node_converge::Entry;
use muster_requests::{Request, node_command, node_manifest, node_retire};

use crate::base::agent::{self, Agent};
use crate::catalog::{SERVICES, of_node};
use crate::manifest::{Manifest, Phase};
use crate::selection::Selection;
use crate::service::{Service, Switch};

/// Switching a service off needs an admin's consent, and a node has no other copy of the command to compare with.
const ONLY_FOR_RUNS: [&str; 2] = [node_retire::Args::MODULE, node_command::Args::MODULE];

/// `None` when it is incomplete, or has nothing to keep. A node that is no target gets only some steps of some parts.
pub fn lasting(
    node: &NodeValues,
    manifest: Manifest,
    selection: &Selection,
    is_target: bool,
) -> Option<node_manifest::Manifest> {
    if !manifest.lacking.is_empty() || !manifest.faults.is_empty() {
        return None;
    }
    let steps = manifest.steps.into_iter().filter_map(|mut step| {
        // It has this phase only while control is to have an agent.
        if (step.part, step.phase) == (Agent::NAME, Phase::Services) {
            agent::add_unit(&mut step.entry);
        }
        let place = SERVICES
            .iter()
            .position(|it| it.name == step.part && it.switch != Switch::RoleAlone)?;
        let is_lasting =
            step.phase < Phase::Programs && !ONLY_FOR_RUNS.contains(&&*step.entry.module);
        is_lasting.then(|| node_manifest::Step {
            part: step.part.into(),
            rank: (step.phase as usize, place),
            entry: Entry {
                wants_output: false,
                ..step.entry
            },
        })
    });
    let parts = of_node(node)
        .filter(|it| is_target && selection.chooses(it) && it.switch != Switch::RoleAlone);
    let kept = node_manifest::Manifest {
        is_whole: is_target && selection.is_everything(),
        parts: parts.map(|it| it.name.into()).collect(),
        steps: steps.collect(),
    };
    (!kept.parts.is_empty() || !kept.steps.is_empty()).then_some(kept)
}

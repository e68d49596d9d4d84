use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::Spec;
use muster_planner::guard::{Consent, consent_to_destroy};
use muster_protocol::change::Change;
use muster_requests::node_converge::{Diff, Failure, FailureKind, Outcome};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Plan {
    /// What the deploy host does for the whole cluster.
    pub cluster: Vec<Change>,
    pub nodes: BTreeMap<String, NodePlan>,
    /// The hooks that will run, each with whether it is new to the cluster.
    pub hooks: Vec<(String, bool)>,
    pub warnings: Vec<String>,
    /// A limit, tags or a role alone leave some of the inventory out.
    pub is_partial: bool,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct NodePlan {
    /// For a node that has never been configured, the roles that it gets. Nothing is compared there.
    pub set_up: Vec<String>,
    pub changes: Vec<Change>,
    #[serde(skip)]
    pub diffs: Vec<Diff>,
    /// What cannot be known before the run, each as a phrase.
    pub unknown: Vec<String>,
    /// Why the node is left as it is.
    pub refusal: Option<String>,
}

/// What comes before a request, and may mend what its check finds.
#[derive(Clone, Copy, Default)]
pub struct Earlier {
    pub has_changes: bool,
    /// Packages, mounts or units, or a hook.
    pub lays_foundations: bool,
}

impl Earlier {
    pub fn and(self, changes: &[Change]) -> Self {
        Self {
            has_changes: self.has_changes || !changes.is_empty(),
            lays_foundations: self.lays_foundations
                || changes.iter().any(|change| change.verb.is_foundation()),
        }
    }
}

/// The service's name, a colon, and why it has failed.
pub fn failure_of(outcome: &Outcome) -> Option<String> {
    Some(format!(
        "{}: {}",
        outcome.service,
        message_of(outcome, outcome.failure.as_ref()?)
    ))
}

/// A module starts a list of faults with its own name, and knows the users by its own arguments.
fn message_of(outcome: &Outcome, failure: &Failure) -> String {
    let Some(faults) = failure
        .message
        .strip_prefix(&format!("{}: nothing was changed:", outcome.module))
    else {
        return failure.message.clone();
    };
    let faults = faults
        .replace("\n  users[", "\n  basic_users_users[")
        .replace("\n  groups[", "\n  basic_users_groups[");
    faults.trim_start().to_owned()
}

impl NodePlan {
    /// A failure is a refusal only when nothing that comes before it could be the cure.
    pub fn of(outcomes: &[Outcome], mut earlier: Earlier) -> Self {
        let mut plan = Self::default();
        for outcome in outcomes {
            let service = &outcome.service;
            if let Some(failure) = &outcome.failure {
                let may_pass = earlier.lays_foundations
                    || (earlier.has_changes && failure.kind != FailureKind::Input);
                if !may_pass {
                    plan.refusal = failure_of(outcome);
                    break;
                }
                let why = Vec::from_iter(message_of(outcome, failure).split_whitespace()).join(" ");
                plan.unknown.push(format!(
                    "{service} depends on what comes before it; as things are, it fails: {why}"
                ));
            } else if outcome.is_partial {
                plan.unknown.push(format!(
                    "{service} may change more, once what it needs is there"
                ));
            }
            earlier = earlier.and(&outcome.changes);
            plan.changes.extend(outcome.changes.iter().cloned());
            plan.diffs.extend(outcome.diffs.iter().cloned());
        }
        plan
    }

    pub fn has_work(&self) -> bool {
        self.refusal.is_none()
            && !(self.set_up.is_empty() && self.changes.is_empty() && self.unknown.is_empty())
    }

    pub fn harms(&self) -> impl Iterator<Item = &Change> {
        self.changes
            .iter()
            .filter(|change| self.refusal.is_none() && change.verb.is_harmful())
    }
}

impl Plan {
    pub fn has_work(&self) -> bool {
        !self.cluster.is_empty() || self.nodes.values().any(NodePlan::has_work)
    }

    /// Each with its host.
    pub fn harms(&self) -> BTreeSet<(&str, &Change)> {
        let nodes = self.nodes.iter();
        nodes
            .flat_map(|(host, node)| node.harms().map(move |change| (&**host, change)))
            .collect()
    }

    /// What the operator must type. A plan with nothing harmful goes on by itself.
    pub fn guard(&self, spec: &Spec) -> Consent {
        match self.harms().is_empty() {
            true => Consent::Nothing,
            false => consent_to_destroy(spec),
        }
    }
}

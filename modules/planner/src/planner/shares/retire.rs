//! Shares that the cluster no longer uses. It loses its access to them, and only one that is named is deleted.

use std::collections::BTreeSet;

use muster_inventory::spec::ShareSource;

use super::access::{self, update};
use crate::plan::{Action, Effect, Field, Op, Reason, Scope, ShareOp, StepId};
use crate::planner::draft::Draft;
use crate::share_access;

/// Returns its steps.
pub(crate) fn retire(draft: &mut Draft, after: &[StepId]) -> Vec<StepId> {
    let (spec, mut steps) = (draft.spec, Vec::new());
    let found = Vec::from_iter(spec.shares.iter().filter_map(|wanted| {
        let share = share_access::find(&draft.owned, wanted).ok()??;
        Some((&share.id, matches!(wanted.source, ShareSource::Existing(_))))
    }));
    for share in &draft.owned.all.shares {
        let entry = found.iter().find(|(id, _)| **id == share.id);
        if entry.is_some() && !spec.is_absent() {
            continue;
        }
        let rules = BTreeSet::new();
        if matches!(draft.scope, Scope::Everything) && access::describe(draft, share, &rules) {
            let reason = draft.reason_to_remove();
            update(draft, share).becomes(Action::Update, reason);
            steps.push(access::set(draft, share, rules, after));
        }
        if !draft.owned.shares.values().any(|own| own.id == share.id) {
            continue;
        }
        // Even for a cluster that is absent, one that it calls `existing` stays out of reach.
        if entry.is_some_and(|(_, is_existing)| *is_existing)
            || !draft.is_named_for_deletion(&share.name)
        {
            draft.plan.kept.insert(share.name.clone(), share.size_gb);
            continue;
        }
        let field =
            Field::removed("size", format!("{} GB", share.size_gb)).with(Effect::DestroysData);
        let op = ShareOp::Delete {
            share: share.id.clone(),
        };
        let mut change = update(draft, share);
        change.becomes(Action::Delete, Reason::NamedForDeletion);
        steps.push(change.field(field).step(Op::Share(op), after.to_vec()));
    }
    steps
}

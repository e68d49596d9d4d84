//! Giving the cluster access to a share, and taking it back.

use std::collections::BTreeSet;

use crate::observed::shares::{Access, Client, Share};
use crate::plan::{Action, Field, Op, Reason, ShareOp, StepId, Subject};
use crate::planner::draft::{Draft, Open};
use crate::share_access::seen_as;

const MOST_LISTED: usize = 6;

pub(super) fn subject(draft: &Draft, share: &Share) -> Subject {
    let owned_by_cluster = (share.owner.as_ref()).is_some_and(|(mark, _)| *mark == draft.spec.mark);
    let mut all = draft.owned.all.shares.iter();
    let name = match all.any(|it| it.name == share.name && it.id != share.id) {
        true => format!("{} (id {})", share.name, share.id),
        false => share.name.clone(),
    };
    Subject::Share {
        name,
        owned_by_cluster,
    }
}

pub(super) fn update<'d>(draft: &'d mut Draft, share: &Share) -> Open<'d> {
    draft.change(subject(draft, share), Action::Update, Reason::Inventory)
}

/// Notes in the plan what `rules` changes, and returns whether that is anything.
pub(super) fn describe(draft: &mut Draft, share: &Share, rules: &BTreeSet<Access>) -> bool {
    let own = share.rules.iter().filter(|rule| rule.owned_by_cluster);
    let in_force = own.clone().filter(|rule| rule.is_in_force);
    let in_force = BTreeSet::from_iter(in_force.map(|rule| rule.access.clone()));
    let going = own
        .map(|rule| &rule.access)
        .filter(|it| !rules.contains(it));
    let going = Vec::from_iter(going);
    let coming = Vec::from_iter(rules.difference(&in_force));
    if !going.is_empty() {
        update(draft, share).field(Field::removed("access", listed(&going)));
    }
    if !coming.is_empty() {
        update(draft, share).field(Field::added("access", listed(&coming)));
    }
    if cuts_nodes_off(draft, share, &(&in_force - rules), rules) {
        draft
            .lost_shares
            .insert(share.name.clone(), share.sources.clone());
    }
    !going.is_empty() || !coming.is_empty()
}

pub(super) fn set(
    draft: &mut Draft,
    share: &Share,
    rules: BTreeSet<Access>,
    after: &[StepId],
) -> StepId {
    let op = ShareOp::SetAccess {
        share: share.id.clone(),
        rules,
    };
    update(draft, share).step(Op::Share(op), after.to_vec())
}

/// Whether a node that is in service may lose the share, even for a moment. New rules come before old ones go, unless
/// they are for the same client.
fn cuts_nodes_off(
    draft: &Draft,
    share: &Share,
    going: &BTreeSet<Access>,
    wanted: &BTreeSet<Access>,
) -> bool {
    let servers = draft.owned.servers.values();
    let mut in_service = servers.filter(|it| it.is_in_service() && !draft.spec.is_absent());
    let changes_level = |old: &Access| wanted.iter().any(|new| new.read_only != old.read_only);
    let loses_all = wanted.is_empty() || going.iter().any(changes_level);
    !going.is_empty()
        && in_service.any(|server| {
            let address = seen_as(draft.spec, &draft.owned, share, &server.host);
            let admits = |access: &Access| match &access.client {
                Client::Addresses(subnet) => address.is_some_and(|it| subnet.contains(&it)),
                Client::CephUser(_) => true,
            };
            loses_all || (going.iter().any(admits) && !wanted.iter().any(admits))
        })
}

fn listed(rules: &[&Access]) -> String {
    let mut words = Vec::from_iter(
        rules
            .iter()
            .take(MOST_LISTED)
            .map(|it| it.client.to_string()),
    );
    words
        .extend((rules.len() > MOST_LISTED).then(|| format!("{} more", rules.len() - MOST_LISTED)));
    let level = if rules[0].read_only {
        " (read-only)"
    } else {
        ""
    };
    format!("{}{level}", words.join(", "))
}

//! How a plan words what happens to the accounts: one change for each user or group whose lines differ.

use std::collections::BTreeSet;

use muster_protocol::change::{Change, Verb};

use super::accounts::{Accounts, NAME, Table};
use super::plan::Plan;

pub fn of(plan: &Plan, before: &Accounts) -> Vec<Change> {
    let after = &plan.accounts;
    let mut users = differing(&before.passwd, &after.passwd);
    users.extend(differing(&before.shadow, &after.shadow));
    users.extend(plan.readmitted.iter().cloned());
    let mut groups = differing(&before.group, &after.group);
    if let (Some(before), Some(after)) = (&before.gshadow, &after.gshadow) {
        groups.extend(differing(before, after));
    }
    let is_locked = |name: &String| {
        plan.memory
            .users
            .get(name)
            .is_some_and(|it| it.lock.is_some())
    };
    let as_user = |name: &String| (before.passwd.contains(name), after.passwd.contains(name));
    let users = users.iter().map(|name| {
        let verb = match as_user(name) {
            _ if plan.readmitted.contains(name) => Verb::Readmit,
            (_, false) => Verb::RemoveUser,
            (false, true) => Verb::AddUser,
            (true, true) if is_locked(name) => Verb::LockUser,
            (true, true) => Verb::UpdateUser,
        };
        verb.of(name)
    });
    let groups = groups.iter().filter_map(|name| {
        let verb = match (before.group.contains(name), after.group.contains(name)) {
            // A user's own group comes and goes with the user.
            own @ (had, has) if had != has && own == as_user(name) => return None,
            (_, false) => Verb::RemoveGroup,
            (false, true) => Verb::AddGroup,
            (true, true) => Verb::UpdateGroup,
        };
        Some(verb.of(name))
    });
    users.chain(groups).collect()
}

fn differing(before: &Table, after: &Table) -> BTreeSet<String> {
    let rows = after
        .changes_since(before)
        .into_iter()
        .flat_map(|(old, new)| [old, new]);
    rows.filter_map(|row| row.into_iter().nth(NAME)).collect()
}

//! From the members that are wanted and those that Slurm has to who joins and leaves. Nothing here does any I/O.

use std::collections::{BTreeMap, BTreeSet};

use muster_requests::slurm_accounts::USERS_ACCOUNT;

use super::found::{Found, Names};
use super::record::Record;
use super::wanted::Wanted;

/// Users by account.
pub type ByAccount = Vec<(String, Vec<String>)>;

#[derive(Debug, Default, PartialEq)]
pub struct Members {
    /// Slurm finds a user only under the name's own case.
    pub renamed: BTreeMap<String, String>,
    /// Each name differs only in case from the other, which has its place in the database.
    pub clashes: BTreeMap<String, String>,
    /// A new user's first account becomes the default one.
    pub joining: ByAccount,
    /// They had left, and are wanted again before their jobs have ended.
    pub returning: ByAccount,
    pub leaving: ByAccount,
    /// For each user who joins or leaves, the default account if they need another.
    pub next_default: BTreeMap<String, String>,
}

impl Members {
    /// A member whom Muster did not add stays unless `has_left` says so.
    pub fn new(
        wanted: &Wanted,
        found: &Found,
        record: &Record,
        has_left: impl Fn(&str) -> bool,
    ) -> Self {
        let mut plan = Self::default();
        let stored = BTreeSet::from_iter(found.accounts.values().flat_map(|it| &it.members));
        let everybody = BTreeSet::from_iter(wanted.accounts.iter().flat_map(|it| &it.members));
        let mut spellings: BTreeMap<String, &String> = BTreeMap::new();
        for name in everybody
            .intersection(&stored)
            .chain(everybody.difference(&stored))
        {
            let first = *spellings.entry(name.to_lowercase()).or_insert(name);
            plan.clashes
                .extend((first != *name).then(|| ((*name).clone(), first.clone())));
        }
        for old in stored.difference(&everybody) {
            plan.renamed.extend(
                spellings
                    .get(&old.to_lowercase())
                    .map(|new| ((*old).clone(), (*new).clone())),
            );
        }
        let renamed = plan.renamed.clone();
        let as_renamed = |names: &Names| {
            Names::from_iter(names.iter().map(|it| renamed.get(it).unwrap_or(it).clone()))
        };
        let present = BTreeMap::from_iter(
            found
                .accounts
                .iter()
                .map(|(name, it)| (name, (as_renamed(&it.members), as_renamed(&it.barred)))),
        );

        let (nobody, mut stays_in) = (&(Names::new(), Names::new()), BTreeMap::new());
        for account in &wanted.accounts {
            let (there, barred) = present.get(&account.name).unwrap_or(nobody);
            let missing = account
                .members
                .difference(there)
                .filter(|it| !plan.clashes.contains_key(*it));
            note(&mut plan.joining, &account.name, missing);
            note(
                &mut plan.returning,
                &account.name,
                barred.intersection(&account.members),
            );
            for user in &account.members {
                stays_in.entry(user).or_insert(&account.name);
            }
        }
        let members_of =
            BTreeMap::from_iter(wanted.accounts.iter().map(|it| (&it.name, &it.members)));
        for (name, (there, barred)) in &present {
            let (members, earlier) = (members_of.get(name), record.accounts.get(*name));
            let goes = |user: &&String| match earlier {
                _ if *name == USERS_ACCOUNT => {
                    wanted.in_an_account.contains(*user) || has_left(user)
                }
                Some(earlier) => {
                    earlier.members.contains(*user) || barred.contains(*user) || has_left(user)
                }
                None => members.is_some() && has_left(user),
            };
            let (leaving, staying): (Vec<_>, Vec<_>) = there
                .difference(members.unwrap_or(&&nobody.0))
                .partition(goes);
            note(&mut plan.leaving, name, leaving.into_iter());
            for user in staying {
                stays_in.entry(user).or_insert(name);
            }
        }
        // Slurm keeps a default account for as long as its user has another, so one who leaves all leaves that one last.
        for (account, users) in plan.joining.iter().chain(&plan.leaving) {
            let next = users.iter().map(|user| {
                (
                    user.clone(),
                    (*stays_in.get(user).unwrap_or(&account)).clone(),
                )
            });
            plan.next_default.extend(next);
        }
        plan
    }

    pub fn is_empty(&self) -> bool {
        self.renamed.is_empty() && self.returning.is_empty() && self.next_default.is_empty()
    }

    /// From each user's default account, the users who need another, by that account.
    pub fn moved_defaults(
        &self,
        defaults: &BTreeMap<String, String>,
    ) -> BTreeMap<&String, Vec<String>> {
        let leaving = BTreeSet::from_iter(
            self.leaving
                .iter()
                .flat_map(|(account, users)| users.iter().map(move |user| (user, account))),
        );
        let mut moved: BTreeMap<&String, Vec<String>> = BTreeMap::new();
        for (user, next) in &self.next_default {
            if defaults
                .get(user)
                .is_none_or(|now| now != next && leaving.contains(&(user, now)))
            {
                moved.entry(next).or_default().push(user.clone());
            }
        }
        moved
    }
}

pub fn note<'a>(list: &mut ByAccount, account: &str, users: impl Iterator<Item = &'a String>) {
    let users = Vec::from_iter(users.cloned());
    list.extend((!users.is_empty()).then(|| (account.to_owned(), users)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::slurm::slurm_accounts::wanted::Account;

    /// Each is written as `ACCOUNT/USER`. Muster has made all but the account `theirs` and the user `visitor`.
    fn plan(wanted: &[&str], found: &[&str]) -> Members {
        let split = |text: &&str| {
            text.split_once('/')
                .map(|(a, b)| (a.to_owned(), b.to_owned()))
                .unwrap()
        };
        let (mut all, mut there, mut record) =
            (Wanted::default(), Found::default(), Record::default());
        for (name, user) in wanted.iter().map(split) {
            all.in_an_account
                .extend((name != USERS_ACCOUNT).then(|| user.clone()));
            match all.accounts.iter_mut().find(|it| it.name == name) {
                Some(account) => drop(account.members.insert(user)),
                None => all.accounts.push(Account {
                    name,
                    members: [user].into(),
                    ..Default::default()
                }),
            }
        }
        for (name, user) in found.iter().map(split) {
            there
                .accounts
                .entry(name.clone())
                .or_default()
                .members
                .insert(user.clone());
            if name != "theirs" {
                record
                    .accounts
                    .entry(name)
                    .or_default()
                    .members
                    .extend((user != "visitor").then_some(user));
            }
        }
        Members::new(&all, &there, &record, |name| name == "locked")
    }

    fn members(account: &str, user: &str) -> (String, Vec<String>) {
        (account.into(), vec![user.into()])
    }

    #[test]
    fn a_member_leaves_users_once_the_first_account_is_the_default() {
        let plan = plan(
            &["physics/ada", "chemistry/ada"],
            &["users/ada", "users/visitor"],
        );
        assert_eq!(
            plan.joining,
            [members("physics", "ada"), members("chemistry", "ada")]
        );
        assert_eq!(plan.leaving, [members("users", "ada")]);
        let moved = |default: &str| {
            Vec::from_iter(
                plan.moved_defaults(&[("ada".into(), default.into())].into())
                    .into_keys(),
            )
        };
        assert_eq!(moved("users"), ["physics"]);
        assert!(moved("chemistry").is_empty());
    }

    #[test]
    fn a_locked_user_leaves_musters_accounts_and_keeps_an_admins() {
        let plan = plan(&[], &["users/locked", "chemistry/locked", "theirs/locked"]);
        assert_eq!(
            plan.leaving,
            [members("chemistry", "locked"), members("users", "locked")]
        );
        assert_eq!(plan.next_default["locked"], "theirs");
    }

    #[test]
    fn a_member_whom_a_coordinator_added_stays() {
        let plan = plan(
            &["chemistry/ada"],
            &["chemistry/ada", "chemistry/bob", "chemistry/visitor"],
        );
        assert_eq!(plan.leaving, [members("chemistry", "bob")]);
    }

    #[test]
    fn a_name_gets_its_case_back_unless_another_user_has_it() {
        let renamed = plan(&["users/Bob"], &["users/bob"]);
        assert_eq!(renamed.renamed["bob"], "Bob");
        assert!(renamed.joining.is_empty() && renamed.leaving.is_empty());
        let clash = plan(&["users/Bob", "users/bob"], &["users/bob"]);
        assert_eq!(clash.clashes["Bob"], "bob");
        assert!(clash.joining.is_empty() && clash.renamed.is_empty());
    }
}

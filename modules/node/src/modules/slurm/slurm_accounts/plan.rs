//! From the associations that are wanted and those that exist to what changes. Nothing here does any I/O.

use std::collections::{BTreeMap, BTreeSet};

use muster_requests::slurm_accounts::USERS_ACCOUNT;

pub type Names = BTreeSet<String>;

/// The comment of an association that stays only until its jobs have ended.
pub const HAS_LEFT: &str = "muster-has-left";

/// An account's own has no user.
pub struct Association {
    pub account: String,
    pub user: String,
    pub comment: String,
}

pub struct Found {
    pub associations: Vec<Association>,
    /// The accounts that Muster made.
    pub own: Names,
}

/// Users by account.
type Members = Vec<(String, Vec<String>)>;

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    /// Slurm finds a user only under the name's own case.
    pub renamed: BTreeMap<String, String>,
    /// Each name differs only in case from the other, which has its place in the database.
    pub clashes: BTreeMap<String, String>,
    pub new_accounts: Vec<String>,
    /// `users` comes first, since a user's first account is the default one.
    pub joining: Members,
    /// They had left, and are wanted again before their jobs have ended.
    pub returning: Members,
    pub leaving: Members,
    /// The accounts and users that are marked as having left.
    pub barred: BTreeSet<(String, String)>,
    /// An account that stays, for each user who leaves another.
    pub next_default: BTreeMap<String, String>,
    pub gone_accounts: Names,
}

impl Plan {
    /// Nobody is taken out of `users` unless `has_left` says so.
    pub fn new(
        wanted: &BTreeMap<String, Names>,
        found: &Found,
        has_left: impl Fn(&str) -> bool,
    ) -> Self {
        let mut plan = Self::default();
        let stored = Names::from_iter(found.associations.iter().map(|it| it.user.clone()));
        let mut spellings: BTreeMap<String, &String> = BTreeMap::new();
        let everybody = BTreeSet::from_iter(wanted.values().flatten());
        let (known, new): (Vec<_>, Vec<_>) =
            everybody.into_iter().partition(|it| stored.contains(*it));
        for name in known.into_iter().chain(new) {
            let first = *spellings.entry(name.to_lowercase()).or_insert(name);
            plan.clashes
                .extend((first != name).then(|| (name.clone(), first.clone())));
        }
        let mut present: BTreeMap<&String, Names> = BTreeMap::new();
        for Association {
            account,
            user,
            comment,
        } in &found.associations
        {
            let name = spellings.get(&user.to_lowercase()).copied().unwrap_or(user);
            plan.renamed
                .extend((name != user).then(|| (user.clone(), name.clone())));
            plan.barred
                .extend((comment == HAS_LEFT).then(|| (account.clone(), name.clone())));
            present
                .entry(account)
                .or_default()
                .extend((!name.is_empty()).then(|| name.clone()));
        }

        let nobody = &Names::new();
        let mut in_order = Vec::from_iter(wanted);
        in_order.sort_by_key(|(account, _)| *account != USERS_ACCOUNT);
        for (account, members) in &in_order {
            let there = present.get(account);
            plan.new_accounts
                .extend(there.is_none().then(|| (*account).clone()));
            let missing = members.difference(there.unwrap_or(nobody));
            let missing = missing.filter(|it| !plan.clashes.contains_key(*it));
            note(&mut plan.joining, account, missing);
            let barred = plan
                .barred
                .iter()
                .filter(|(it, user)| it == *account && members.contains(user));
            note(&mut plan.returning, account, barred.map(|(_, user)| user));
        }
        let mut staying = in_order
            .iter()
            .map(|(account, members)| (*account, (*members).clone()))
            .collect::<Vec<_>>();
        for (account, members) in &present {
            let is_own = found.own.contains(*account) || *account == USERS_ACCOUNT;
            let unwanted = members.difference(wanted.get(*account).unwrap_or(nobody));
            let goes = |user: &&String| is_own && (*account != USERS_ACCOUNT || has_left(user));
            let (leaving, others): (Vec<_>, Vec<_>) = unwanted.partition(goes);
            staying.push((account, others.into_iter().cloned().collect()));
            if is_own && !wanted.contains_key(*account) {
                plan.gone_accounts.insert((*account).clone());
                plan.leaving
                    .push(((*account).clone(), leaving.into_iter().cloned().collect()));
            } else {
                note(&mut plan.leaving, account, leaving.into_iter());
            }
        }
        for user in plan.leaving.iter().flat_map(|(_, users)| users) {
            // One who leaves all accounts leaves their default, `users`, last.
            let stays_in = staying.iter().find(|(_, members)| members.contains(user));
            let last = || {
                present
                    .get_key_value(&USERS_ACCOUNT.to_owned())
                    .filter(|(_, it)| it.contains(user))
            };
            let account = stays_in
                .map(|(account, _)| *account)
                .or_else(|| last().map(|(account, _)| *account));
            plan.next_default
                .extend(account.map(|it| (user.clone(), it.clone())));
        }
        plan.leaving
            .sort_by_key(|(account, _)| account == USERS_ACCOUNT);
        plan
    }

    /// From each user's default account, the users that need another, by that account.
    pub fn moved_defaults<'a>(
        &self,
        defaults: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> BTreeMap<&String, Vec<String>> {
        let leaving = self.leaving.iter();
        let leaving = BTreeSet::from_iter(
            leaving.flat_map(|(account, users)| users.iter().map(|user| (&**user, &**account))),
        );
        let mut moved: BTreeMap<&String, Vec<String>> = BTreeMap::new();
        for (user, default) in defaults.filter(|it| leaving.contains(it)) {
            if let Some(next) = self.next_default.get(user).filter(|it| *it != default) {
                moved.entry(next).or_default().push(user.to_owned());
            }
        }
        moved
    }
}

fn note<'a>(members: &mut Members, account: &str, users: impl Iterator<Item = &'a String>) {
    let users = Vec::from_iter(users.cloned());
    members.extend((!users.is_empty()).then(|| (account.to_owned(), users)));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is written as `ACCOUNT/USER`.
    fn plan(wanted: &[&str], found: &[&str]) -> Plan {
        let split = |text: &&str| {
            text.split_once('/')
                .map(|(a, b)| (a.to_owned(), b.to_owned()))
                .unwrap()
        };
        let mut accounts: BTreeMap<String, Names> = [(USERS_ACCOUNT.into(), Names::new())].into();
        for (account, user) in wanted.iter().map(split) {
            accounts.entry(account).or_default().insert(user);
        }
        let associations = found.iter().map(split).map(|(account, user)| Association {
            account,
            user,
            comment: String::new(),
        });
        let found = Found {
            associations: associations.collect(),
            own: ["users", "guests", "chemistry"].map(String::from).into(),
        };
        Plan::new(&accounts, &found, |name| name != "visitor")
    }

    fn members(account: &str, user: &str) -> (String, Vec<String>) {
        (account.into(), vec![user.into()])
    }

    #[test]
    fn a_guest_leaves_users_once_guests_is_the_default() {
        let plan = plan(&["guests/guest001"], &["users/guest001", "users/visitor"]);
        assert_eq!(plan.joining, [members("guests", "guest001")]);
        assert_eq!(plan.leaving, [members("users", "guest001")]);
        let moved = plan.moved_defaults([("guest001", "users")].into_iter());
        assert_eq!(moved[&"guests".to_owned()], ["guest001"]);
    }

    #[test]
    fn a_removed_user_leaves_musters_accounts_and_keeps_an_admins() {
        let plan = plan(&[], &["users/bob", "chemistry/bob", "theirs/bob"]);
        assert_eq!(
            plan.leaving,
            [members("chemistry", "bob"), members("users", "bob")]
        );
        assert_eq!(plan.next_default["bob"], "theirs");
        assert_eq!(Vec::from_iter(plan.gone_accounts), ["chemistry"]);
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

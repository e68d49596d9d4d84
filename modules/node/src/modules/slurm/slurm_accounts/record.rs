//! What Muster has made in Slurm's database. All else there is an admin's or a coordinator's.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use muster_requests::basic_users::GUESTS;
use muster_requests::slurm_accounts::{NORMAL_QOS, ROOT, USERS_ACCOUNT};
use serde::{Deserialize, Serialize};

use super::found::{Found, Names};
use super::settings::{Applied, applied};
use super::wanted::Wanted;
use crate::system::files::stored::Stored;

pub const FILE: &str = "policy.json";

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Record {
    pub accounts: BTreeMap<String, Account>,
    pub qos: BTreeMap<String, Applied>,
    /// The members that each of a directory's groups last had, for when the directory is away.
    pub groups: BTreeMap<String, Names>,
    /// What the admin has been told is not managed.
    pub listed: Names,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Account {
    pub settings: Applied,
    /// Empty for `users`, which has whoever is in no other.
    pub members: Names,
    pub coordinators: Names,
}

pub fn stored(path: &Path) -> Stored<'_> {
    Stored::private(
        path,
        "restore it, or delete it; Muster then takes the accounts that it made, and all their members, for its own",
    )
}

/// What is in the database, and not in the record.
#[derive(Default)]
pub struct Unmanaged<'a> {
    pub accounts: Vec<&'a String>,
    pub qos: Vec<&'a String>,
    /// In Muster's accounts, each with its account.
    pub members: Vec<(&'a String, &'a String)>,
}

impl Record {
    /// Without a file, Muster's accounts are those that have its mark.
    pub fn read(path: &Path, found: &Found) -> Result<Self> {
        if path.exists() {
            return stored(path).read();
        }
        let own = found
            .accounts
            .iter()
            .filter(|(_, it)| it.is_marked_as_musters);
        let own = own.map(|(name, it)| {
            let members = if name == USERS_ACCOUNT {
                Names::new()
            } else {
                it.members.clone()
            };
            (
                name.clone(),
                Account {
                    members,
                    ..Default::default()
                },
            )
        });
        Ok(Self {
            accounts: own.collect(),
            ..Default::default()
        })
    }

    /// Once the database has what is wanted. What could not be deleted yet stays Muster's.
    pub fn next(&self, wanted: &Wanted, found: &Found, released: &Names) -> Self {
        let mut next = self.clone();
        next.accounts
            .retain(|name, _| found.accounts.contains_key(name) && !released.contains(name));
        next.qos
            .retain(|name, _| found.qos.contains_key(name) && name != NORMAL_QOS);
        for account in &wanted.accounts {
            let there = found.accounts.get(&account.name);
            let own = Account {
                settings: applied(&account.settings, there.map(|it| &it.settings)),
                members: if account.name == USERS_ACCOUNT {
                    Names::new()
                } else {
                    account.members.clone()
                },
                coordinators: account.coordinators.clone(),
            };
            next.accounts.insert(account.name.clone(), own);
        }
        for (name, settings) in &wanted.qos {
            next.qos
                .insert(name.clone(), applied(settings, found.qos.get(name)));
        }
        next.groups = wanted.directory_groups.clone();
        next
    }

    pub fn with_members_of(&self, next: Self) -> Self {
        let mut record = Self {
            groups: next.groups,
            ..self.clone()
        };
        for (name, account) in next.accounts {
            record
                .accounts
                .entry(name)
                .and_modify(|own| own.members = account.members);
        }
        record
    }

    /// What to hold while the database goes from `self` to `next`, so that a kill forgets nothing and skips nothing.
    pub fn on_the_way_to(&self, next: &Self) -> Self {
        let add_keys = |own: &mut Applied, new: &Applied| {
            for key in new.keys() {
                own.entry(key.clone()).or_default();
            }
        };
        let mut both = self.clone();
        for (name, new) in &next.accounts {
            let own = both.accounts.entry(name.clone()).or_default();
            add_keys(&mut own.settings, &new.settings);
            own.members.extend(new.members.iter().cloned());
        }
        for (name, new) in &next.qos {
            add_keys(both.qos.entry(name.clone()).or_default(), new);
        }
        both
    }

    pub fn unmanaged<'a>(&self, found: &'a Found) -> Unmanaged<'a> {
        let mut unmanaged = Unmanaged::default();
        for (name, account) in found
            .accounts
            .iter()
            .filter(|(name, _)| ![ROOT, USERS_ACCOUNT].contains(&name.as_str()))
        {
            match self.accounts.get(name) {
                None => unmanaged.accounts.push(name),
                Some(own) => {
                    let others = account
                        .members
                        .iter()
                        .filter(|it| !own.members.contains(*it) && !account.barred.contains(*it));
                    unmanaged.members.extend(others.map(|user| (user, name)));
                }
            }
        }
        let is_others = |name: &&String| {
            !self.qos.contains_key(*name) && ![NORMAL_QOS, GUESTS].contains(&name.as_str())
        };
        unmanaged.qos = found.qos.keys().filter(is_others).collect();
        unmanaged
    }
}

impl Unmanaged<'_> {
    pub fn phrases(&self) -> Names {
        let accounts = self
            .accounts
            .iter()
            .map(|name| format!("the account {name}"));
        let qos = self.qos.iter().map(|name| format!("the QoS {name}"));
        let members = self
            .members
            .iter()
            .map(|(user, account)| format!("{user} in {account}"));
        accounts.chain(qos).chain(members).collect()
    }
}

//! All that changes in Slurm's database. Nothing here does any I/O.

use std::cmp::Reverse;

use muster_protocol::change::{Change, Verb};
use muster_requests::basic_users::GUESTS;
use muster_requests::keys::Settings;
use muster_requests::slurm_accounts::NORMAL_QOS;

use super::found::{Found, Names};
use super::members::{ByAccount, Members, note};
use super::record::Record;
use super::settings::{self, Edit};
use super::wanted::Wanted;

#[derive(Default)]
pub struct Plan {
    pub new_qos: Names,
    /// Of the new ones too.
    pub qos_edits: Vec<Edit>,
    /// Each comes after its parent, here and in the edits.
    pub new_accounts: Vec<(String, Settings)>,
    pub account_edits: Vec<Edit>,
    pub members: Members,
    pub new_coordinators: ByAccount,
    pub old_coordinators: ByAccount,
    /// Each comes before its parent.
    pub gone_accounts: Vec<String>,
    /// They are no longer listed, and stay for the members or accounts that an admin has put there.
    pub released: Names,
    pub gone_qos: Vec<String>,
}

impl Plan {
    pub fn new(
        wanted: &Wanted,
        found: &Found,
        record: &Record,
        members: Members,
        kept_qos: &Names,
    ) -> Self {
        let mut plan = Self {
            members,
            ..Default::default()
        };
        let (none, keys) = (&Settings::new(), settings::of_qos());
        // Slurm's own gets back its settings when it is no longer listed.
        let normal = NORMAL_QOS.to_owned();
        for (name, own) in wanted
            .qos
            .iter()
            .chain((!wanted.qos.contains_key(&normal)).then_some((&normal, none)))
        {
            let there = found.qos.get(name);
            plan.new_qos
                .extend((there.is_none() && *name != normal).then(|| name.clone()));
            plan.qos_edits.extend(settings::edit(
                name,
                &keys,
                own,
                there.unwrap_or(none),
                record.qos.get(name),
            ));
        }
        let stays = |name: &String| {
            wanted.qos.contains_key(name)
                || kept_qos.contains(name)
                || [NORMAL_QOS, GUESTS].contains(&&**name)
        };
        plan.gone_qos = record
            .qos
            .keys()
            .filter(|it| !stays(it) && found.qos.contains_key(*it))
            .cloned()
            .collect();

        let (nobody, keys) = (&Names::new(), settings::of_account());
        for account in wanted.top_down() {
            let (name, there, earlier) = (
                &account.name,
                found.accounts.get(&account.name),
                record.accounts.get(&account.name),
            );
            match there {
                None => plan
                    .new_accounts
                    .push((name.clone(), account.settings.clone())),
                Some(there) => {
                    let edit = settings::edit(
                        name,
                        &keys,
                        &account.settings,
                        &there.settings,
                        earlier.map(|it| &it.settings),
                    );
                    plan.account_edits.extend(edit);
                }
            }
            // Slurm does not tell an account's own from those of the accounts above it.
            let given = there.map_or(nobody, |it| &it.coordinators)
                & earlier.map_or(nobody, |it| &it.coordinators);
            note(
                &mut plan.new_coordinators,
                name,
                account.coordinators.difference(&given),
            );
            note(
                &mut plan.old_coordinators,
                name,
                given.difference(&account.coordinators),
            );
        }
        plan.find_gone_accounts(wanted, found, record);
        plan
    }

    /// Slurm deletes all that is below an account with it.
    fn find_gone_accounts(&mut self, wanted: &Wanted, found: &Found, record: &Record) {
        let listed = Names::from_iter(wanted.accounts.iter().map(|it| it.name.clone()));
        let is_gone = |name: &String| record.accounts.contains_key(name) && !listed.contains(name);
        let leaving = std::collections::BTreeMap::from_iter(
            self.members
                .leaving
                .iter()
                .map(|(name, users)| (name, Names::from_iter(users.iter().cloned()))),
        );
        let stays = |name: &String, account: &super::found::Account| {
            let goes = |user: &String| {
                account.barred.contains(user)
                    || leaving.get(name).is_some_and(|it| it.contains(user))
            };
            !account.members.iter().all(goes)
        };
        for (name, account) in found
            .accounts
            .iter()
            .filter(|(name, _)| !listed.contains(*name))
        {
            if !is_gone(name) || stays(name, account) {
                let needed = [name]
                    .into_iter()
                    .chain(found.above(name).take_while(|it| !listed.contains(*it)));
                self.released
                    .extend(needed.filter(|it| is_gone(it)).cloned());
            }
        }
        self.gone_accounts = found
            .accounts
            .keys()
            .filter(|it| is_gone(it) && !self.released.contains(*it))
            .cloned()
            .collect();
        self.gone_accounts
            .sort_by_cached_key(|name| Reverse(found.above(name).count()));
    }

    /// Between runs, control follows only who is in the accounts that exist.
    pub fn of_members(mut members: Members, found: &Found) -> Self {
        members
            .joining
            .retain(|(account, _)| found.accounts.contains_key(account));
        Self {
            members,
            ..Default::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        let lengths = [
            self.new_qos.len(),
            self.qos_edits.len(),
            self.new_accounts.len(),
            self.account_edits.len(),
            self.new_coordinators.len(),
            self.old_coordinators.len(),
            self.gone_accounts.len(),
            self.gone_qos.len(),
        ];
        self.members.is_empty() && lengths.iter().all(|it| *it == 0)
    }

    /// Their usage goes with them.
    pub fn deletions(&self) -> impl Iterator<Item = Change> {
        let accounts = self.gone_accounts.iter().map(|it| deletion_of_account(it));
        accounts.chain(self.gone_qos.iter().map(|it| deletion_of_qos(it)))
    }
}

pub fn deletion_of_account(name: &str) -> Change {
    let verb = if name == GUESTS {
        Verb::Remove
    } else {
        Verb::Delete
    };
    verb.of(format_args!("the Slurm account {name}"))
}

pub fn deletion_of_qos(name: &str) -> Change {
    Verb::Delete.of(format_args!("the QoS {name}"))
}

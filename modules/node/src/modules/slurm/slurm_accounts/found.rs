//! What slurmdbd holds.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use anyhow::{Result, anyhow};
use muster_requests::keys::Settings;

use super::settings::{self, PARENT};
use crate::system::slurm::sacctmgr::Sacctmgr;

pub type Names = BTreeSet<String>;

/// The comment of an association that stays only until its jobs have ended.
pub const HAS_LEFT: &str = "muster-has-left";
/// The organization of the accounts that Muster makes.
pub const ORGANIZATION: &str = "muster";

#[derive(Default)]
pub struct Found {
    /// With `root`. It is empty while the database does not know the cluster.
    pub accounts: BTreeMap<String, Account>,
    pub qos: BTreeMap<String, Settings>,
}

#[derive(Default)]
pub struct Account {
    /// Its own, without what it gets from above.
    pub settings: Settings,
    pub members: Names,
    /// The members who are marked as having left.
    pub barred: Names,
    /// With those of the accounts above it.
    pub coordinators: Names,
    pub is_marked_as_musters: bool,
}

impl Found {
    /// slurmdbd answers the three questions at once.
    pub fn read(sacctmgr: &Sacctmgr, cluster: &str) -> Result<Self> {
        let cluster = format!("Cluster={cluster}");
        let qos_keys = Vec::from_iter(settings::of_qos().into_iter().map(|key| key.name()));
        let own_keys = settings::of_account().into_iter().map(|key| key.name());
        let keys = Vec::from_iter(own_keys.filter(|key| *key != PARENT).chain(["Comment"]));
        let (associations, qos, accounts) = thread::scope(|scope| {
            let qos = scope.spawn(|| sacctmgr.show_settings(&["qos"], ["Name"], &qos_keys));
            let accounts = scope.spawn(|| {
                sacctmgr.show(
                    &["account", "WithCoord"],
                    ["Account", "Coordinators", "Organization"],
                )
            });
            let columns = ["Account", "User", "Partition", "ParentName"];
            let associations =
                sacctmgr.show_settings(&["association", &cluster, "WOPLimits"], columns, &keys);
            (associations, qos.join(), accounts.join())
        });
        let lost = |_| anyhow!("a question to slurmdbd was lost");
        let mut found = Self {
            accounts: BTreeMap::new(),
            qos: qos
                .map_err(lost)??
                .into_iter()
                .map(|([name], settings)| (name, settings))
                .collect(),
        };
        // An association for one partition is an admin's.
        for ([name, user, _, parent], mut settings) in associations?
            .into_iter()
            .filter(|([_, _, it, _], _)| it.is_empty())
        {
            let account = found.accounts.entry(name).or_default();
            let has_left = settings.remove("Comment").is_some_and(|it| it == HAS_LEFT);
            if user.is_empty() {
                settings.insert(PARENT.into(), parent);
                account.settings = settings;
            } else {
                account.barred.extend(has_left.then(|| user.clone()));
                account.members.insert(user);
            }
        }
        for [name, coordinators, organization] in accounts.map_err(lost)?? {
            if let Some(account) = found.accounts.get_mut(&name) {
                account.coordinators = coordinators
                    .split_terminator(',')
                    .map(String::from)
                    .collect();
                account.is_marked_as_musters = organization == ORGANIZATION;
            }
        }
        Ok(found)
    }

    /// Its parent first, up to `root`.
    pub fn above(&self, account: &str) -> impl Iterator<Item = &String> {
        let parent = |name: &str| {
            self.accounts
                .get(name)?
                .settings
                .get(PARENT)
                .filter(|it| !it.is_empty())
        };
        std::iter::successors(parent(account), move |name| parent(name))
    }
}

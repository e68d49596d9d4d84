//! The Slurm accounts that the caller may submit to, with their limits.

use std::collections::BTreeMap;

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::keys::{Key, Keys, Settings};

use crate::system::slurm::budgets::{self, Budget};
use crate::system::slurm::sacctmgr::Sacctmgr;

pub struct Account {
    pub name: String,
    pub is_default: bool,
    /// The caller's own limits in it.
    pub own: Settings,
    /// The limits that the members of this account, and of each above it, have together.
    pub shared: Vec<(String, Settings)>,
    pub qos: Vec<Qos>,
}

pub struct Qos {
    pub name: String,
    pub is_default: bool,
    pub limits: Settings,
    pub budget: Option<Budget>,
}

pub fn caller() -> Result<String> {
    let name = Program::new("id").args(["--user", "--name"]).run()?;
    Ok(name.trim().to_owned())
}

fn limits(keys: Keys) -> Vec<&'static str> {
    let is_limit = |name: &&str| {
        ["Grp", "Max", "MinTRES"]
            .iter()
            .any(|it| name.starts_with(it))
    };
    keys.all().map(Key::name).filter(is_limit).collect()
}

pub fn of(user: &str) -> Result<Vec<Account>> {
    let (sacctmgr, keys) = (Sacctmgr::default(), limits(Keys::Account));
    let selected = format!("User={user}");
    let mut own = sacctmgr.show_settings(
        &["association", &selected],
        ["Account", "QOS", "DefaultQOS"],
        &keys,
    )?;
    // One who has left an account stays in it until their jobs have ended.
    own.retain(|(_, it)| it.get("GrpSubmitJobs").is_none_or(|count| count != "0"));
    let default = sacctmgr
        .show(&["user", &format!("Name={user}")], ["DefaultAccount"])?
        .concat()
        .concat();
    let tree = sacctmgr.show_settings(
        &["association", "User=", "WOPLimits"],
        ["Account", "ParentName"],
        &keys,
    )?;
    let tree = BTreeMap::from_iter(
        tree.iter()
            .map(|([name, parent], settings)| (name, (parent, settings))),
    );
    let all_qos = sacctmgr.show_settings(&["qos"], ["Name"], &limits(Keys::Qos))?;
    let all_qos = BTreeMap::from_iter(all_qos.iter().map(|([name], settings)| (&**name, settings)));
    let budgets = budgets::read(&sacctmgr)?;

    let accounts = own.into_iter().map(|([name, allowed, default_qos], own)| {
        let above = std::iter::successors(Some(&name), |it| Some(tree.get(it)?.0));
        let shared = above.filter_map(|account| {
            let mut settings = tree.get(account)?.1.clone();
            settings.retain(|key, _| key.starts_with("Grp"));
            Some((account.clone(), settings))
        });
        let qos = allowed.split_terminator(',').map(|qos| Qos {
            name: qos.to_owned(),
            is_default: qos == default_qos || qos == allowed,
            limits: all_qos.get(qos).map(|it| (*it).clone()).unwrap_or_default(),
            budget: budgets.iter().find(|it| it.qos == qos).cloned(),
        });
        Account {
            is_default: name == default,
            shared: shared.collect(),
            qos: qos.collect(),
            own,
            name,
        }
    });
    Ok(accounts.collect())
}

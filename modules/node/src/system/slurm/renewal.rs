//! What control does for the budgets each minute: it renews them, tells `job_submit.lua` what is left, and warns
//! their coordinators.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use chrono::{NaiveDate, Utc};
use muster_protocol::Program;
use muster_requests::slurm_conf::defaults::MAIL_PROGRAM;
use serde::{Deserialize, Serialize};

use super::budgets::{self, Budget, Minutes};
use super::sacctmgr::Sacctmgr;
use crate::system::files::file::{self, Access};
use crate::system::files::stored::Stored;

/// `budgets.lua` reads it.
const BALANCES: &str = "/run/muster-budgets";
/// Slurm starts no job that might pass the limit, so a budget seldom comes to 100%.
const WARNED_AT: [u64; 2] = [80, 95];

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
struct Memory {
    budgets: BTreeMap<String, Standing>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Standing {
    /// The day since which its usage counts.
    since: NaiveDate,
    /// The percentage of which the coordinators have heard.
    warned_at: u64,
}

/// `folder` is Muster's own on the state volume. One budget's failure holds up no other.
pub fn tend(folder: &Path) -> Result<()> {
    let lock = fs::File::create("/run/muster-budgets.lock")?;
    lock.lock()?;
    let path = folder.join("budgets.json");
    let stored = Stored::private(
        &path,
        "delete it; the budgets are then next renewed at the end of their periods",
    );
    let (earlier, today) = (stored.read::<Memory>()?, Utc::now().date_naive());
    let (sacctmgr, mut memory) = (Sacctmgr::default(), Memory::default());
    let (mut balances, mut outcome) = (String::new(), Ok(()));
    for mut budget in budgets::read(&sacctmgr)? {
        let new = Standing {
            since: today,
            warned_at: 0,
        };
        let mut standing = earlier.budgets.get(&budget.qos).cloned().unwrap_or(new);
        outcome = outcome
            .and(renew(&mut budget, &mut standing, today, &sacctmgr))
            .and(warn(&budget, &mut standing, today, &sacctmgr));
        let [cpus, gpus] = [budget.cpus, budget.gpus]
            .map(|it| it.map_or("none".into(), |it| it.left().to_string()));
        balances += &format!(
            "{} {} {cpus} {gpus} {}\n",
            budget.qos,
            budget.account,
            budget.renewal(today)
        );
        memory.budgets.insert(budget.qos, standing);
    }
    // First, since a full state volume must not leave them stale.
    file::write(Path::new(BALANCES), balances.as_bytes(), Access::own(0o644))?;
    if memory != earlier {
        stored.write(&memory)?;
    }
    outcome
}

fn renew(
    budget: &mut Budget,
    standing: &mut Standing,
    today: NaiveDate,
    sacctmgr: &Sacctmgr,
) -> Result<()> {
    if standing.since >= budget.start(today) {
        return Ok(());
    }
    sacctmgr.run([
        "modify",
        "qos",
        "where",
        &format!("Name={}", budget.qos),
        "set",
        "RawUsage=0",
    ])?;
    eprintln!("The budget of {} is renewed.", budget.account);
    *standing = Standing {
        since: today,
        warned_at: 0,
    };
    for minutes in budget.cpus.iter_mut().chain(&mut budget.gpus) {
        *minutes = Minutes {
            used: 0,
            ..*minutes
        };
    }
    Ok(())
}

/// A budget that was raised is warned of again when it runs low again.
fn warn(
    budget: &Budget,
    standing: &mut Standing,
    today: NaiveDate,
    sacctmgr: &Sacctmgr,
) -> Result<()> {
    let reached = WARNED_AT
        .into_iter()
        .rfind(|it| *it <= budget.percent())
        .unwrap_or_default();
    if reached > standing.warned_at {
        let account = &budget.account;
        let subject = format!(
            "The Slurm account {account} has used {}% of its budget",
            budget.percent()
        );
        eprintln!("{subject}.");
        let found = sacctmgr.show(
            &["account", &format!("Name={account}"), "WithCoord"],
            ["Coordinators"],
        )?;
        let coordinators = found.into_iter().flatten().find(|it| !it.is_empty());
        if let Some(coordinators) = coordinators.filter(|_| Path::new(MAIL_PROGRAM).exists()) {
            let text = format!(
                "{account}: {budget}.\nThe budget is renewed on {}. Until then, a job that may need more than is left is \
                 refused or waits. Running jobs go on.\nYou get this mail as a coordinator of the account.\n",
                budget.renewal(today)
            );
            Program::new(MAIL_PROGRAM)
                .args(["-s", &subject, &coordinators])
                .env("MUSTER_MAIL_TEXT", text)
                .run()?;
        }
    }
    standing.warned_at = reached;
    Ok(())
}

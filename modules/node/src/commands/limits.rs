//! `muster limits`: what the caller may use.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use anyhow::Result;
use chrono::Utc;
use muster_protocol::Program;
use muster_requests::keys::{Key, Keys, Settings};
use muster_requests::scratch_purge::NOTICE;

use crate::system::slurm::budgets;
use crate::system::slurm::sacctmgr::Sacctmgr;

const GB: f64 = (1 << 30) as f64;

pub fn of_caller() -> Result<String> {
    let user = Program::new("id").args(["--user", "--name"]).run()?;
    let mut text = accounts(user.trim())?;
    for (title, lines) in [
        ("Storage", storage()),
        ("On this node, outside jobs", on_this_node()),
    ] {
        if !lines.is_empty() {
            write!(
                text,
                "\n{title}\n{}",
                String::from_iter(lines.iter().map(|it| format!("  {it}\n")))
            )?;
        }
    }
    Ok(text)
}

fn is_limit(key: &&Key) -> bool {
    ["Grp", "Max", "MinTRES"]
        .iter()
        .any(|it| key.name().starts_with(it))
}

/// Each under the name that `squeue` gives when it holds a job back.
fn listed(settings: &Settings, is_shown: impl Fn(&str) -> bool) -> Option<String> {
    let shown = settings.iter().filter(|(key, _)| is_shown(key));
    Some(Vec::from_iter(shown.map(|(key, value)| format!("{key} {value}"))).join("; "))
        .filter(|it| !it.is_empty())
}

fn accounts(user: &str) -> Result<String> {
    let sacctmgr = Sacctmgr::default();
    let limits = |keys: Keys| Vec::from_iter(keys.all().filter(is_limit).map(Key::name));
    let (keys, selected) = (limits(Keys::Account), format!("User={user}"));
    let own = sacctmgr.show_settings(
        &["association", &selected],
        ["Account", "QOS", "DefaultQOS"],
        &keys,
    )?;
    // One who has left an account stays in it until their jobs have ended.
    let own = Vec::from_iter(
        own.into_iter()
            .filter(|(_, it)| it.get("GrpSubmitJobs").is_none_or(|count| count != "0")),
    );
    if own.is_empty() {
        return Ok(format!(
            "{user} has no Slurm account. Ask the cluster's admin for one.\n"
        ));
    }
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
    let qos = sacctmgr.show_settings(&["qos"], ["Name"], &limits(Keys::Qos))?;
    let qos = BTreeMap::from_iter(qos.iter().map(|([name], settings)| (&**name, settings)));
    let (budgets, today) = (budgets::read(&sacctmgr)?, Utc::now().date_naive());

    let mut blocks = Vec::new();
    for ([account, allowed, default_qos], settings) in &own {
        let mut text = format!(
            "Account {account}{}\n",
            if *account == default {
                " (your default)"
            } else {
                ""
            }
        );
        let budget_of = |name: &str| budgets.iter().find(|it| it.qos == name);
        for budget in allowed.split(',').filter_map(budget_of) {
            writeln!(
                text,
                "  Budget of {}: {budget}; renewed on {}",
                budget.account,
                budget.renewal(today)
            )?;
        }
        text.extend(listed(settings, |_| true).map(|it| format!("  You: {it}\n")));
        for name in std::iter::successors(Some(account), |name| Some(tree.get(name)?.0)) {
            let shared = tree
                .get(name)
                .and_then(|(_, settings)| listed(settings, |key| key.starts_with("Grp")));
            text.extend(shared.map(|it| format!("  All of {name} together: {it}\n")));
        }
        for name in allowed.split_terminator(',') {
            let is_shown = |key: &str| key != "GrpTRESMins" || budget_of(name).is_none();
            let limits = qos.get(name).and_then(|it| listed(it, is_shown));
            let mark = if name == default_qos && allowed != name {
                " (default)"
            } else {
                ""
            };
            writeln!(
                text,
                "  QoS {name}{mark}: {}",
                limits.as_deref().unwrap_or("no limits of its own")
            )?;
        }
        blocks.push(text);
    }
    Ok(blocks.join("\n"))
}

fn storage() -> Vec<String> {
    let groups = Program::new("id")
        .args(["--groups", "--name", "--zero"])
        .run()
        .unwrap_or_default();
    let projects = BTreeSet::from_iter(
        groups
            .split_terminator('\0')
            .map(|it| format!("/project/{it}")),
    );
    // Of a folder that has a quota, XFS gives that as the size.
    let room = |path: &str| {
        let found = rustix::fs::statvfs(path).ok()?;
        let [size, free] =
            [found.f_blocks, found.f_bfree].map(|it| it as f64 * found.f_frsize as f64 / GB);
        Some(format!("{path}: {:.1} of {size:.1} GB used", size - free))
    };
    let home = home_quota().or_else(|| Some(room("/home")? + " by all; you have no quota"));
    home.into_iter()
        .chain(projects.iter().filter_map(|it| room(it)))
        .chain(room("/scratch").map(|it| it + " by all"))
        .chain(
            fs::read_to_string(NOTICE)
                .ok()
                .map(|it| it.trim().to_owned()),
        )
        .collect()
}

/// `quota` fails when the user is over it.
fn home_quota() -> Option<String> {
    let quota = Program::new("quota").args([
        "--verbose",
        "--no-wrap",
        "--raw-grace",
        "--hide-device",
        "--show-mntpoint",
    ]);
    let printed = String::from_utf8(quota.output().ok()?.stdout).ok()?;
    printed.lines().find_map(|line| {
        let words = Vec::from_iter(line.split_whitespace());
        let [used, limit] =
            [1, 3].map(|place| words.get(place)?.trim_end_matches('*').parse::<f64>().ok());
        let (used, limit) = (used? * 1024.0 / GB, limit? * 1024.0 / GB);
        (words[0].ends_with("/home") && limit > 0.0 && limit < GB)
            .then(|| format!("Your home: {used:.1} of {limit:.1} GB used"))
    })
}

fn on_this_node() -> Vec<String> {
    let slice = format!(
        "/sys/fs/cgroup/user.slice/user-{}.slice",
        rustix::process::getuid().as_raw()
    );
    let numbers = |name: &str| -> Option<Vec<f64>> {
        let text = fs::read_to_string(Path::new(&slice).join(name)).ok()?;
        text.split_whitespace().map(|it| it.parse().ok()).collect()
    };
    let lines = [
        numbers("memory.max").and_then(|it| Some(format!("Memory: {:.1} GB", it.first()? / GB))),
        numbers("cpu.max").and_then(|it| Some(format!("CPUs: {}", it.first()? / it.get(1)?))),
        numbers("pids.max").and_then(|it| Some(format!("Processes and threads: {}", it.first()?))),
    ];
    lines.into_iter().flatten().collect()
}

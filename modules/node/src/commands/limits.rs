//! `muster limits`: what the caller may use.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::keys::Settings;
use muster_requests::scratch_purge::NOTICE;

use super::accounts::{self, Account};

use crate::system::host::takeover::homes;

const GB: f64 = (1 << 30) as f64;

pub fn of_caller() -> Result<String> {
    let user = accounts::caller()?;
    let blocks = accounts::of(&user)?
        .iter()
        .map(described)
        .collect::<Result<Vec<_>>>()?;
    let mut text = if blocks.is_empty() {
        format!("{user} has no Slurm account. Ask the cluster's admin for one.\n")
    } else {
        blocks.join("\n")
    };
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

/// Each under the name that `squeue` gives when it holds a job back.
fn listed(settings: &Settings, is_shown: impl Fn(&str) -> bool) -> Option<String> {
    let shown = settings.iter().filter(|(key, _)| is_shown(key));
    Some(Vec::from_iter(shown.map(|(key, value)| format!("{key} {value}"))).join("; "))
        .filter(|it| !it.is_empty())
}

fn described(account: &Account) -> Result<String> {
    let mark = if account.is_default {
        " (your default)"
    } else {
        ""
    };
    let mut text = format!("Account {}{mark}\n", account.name);
    for budget in account.qos.iter().filter_map(|it| it.budget.as_ref()) {
        writeln!(text, "  {}", budget.with_renewal())?;
    }
    text.extend(listed(&account.own, |_| true).map(|it| format!("  You: {it}\n")));
    for (name, settings) in &account.shared {
        text.extend(
            listed(settings, |_| true).map(|it| format!("  All of {name} together: {it}\n")),
        );
    }
    for qos in &account.qos {
        let limits = listed(&qos.limits, |key| {
            key != "GrpTRESMins" || qos.budget.is_none()
        });
        let mark = if qos.is_default && account.qos.len() > 1 {
            " (default)"
        } else {
            ""
        };
        writeln!(
            text,
            "  QoS {}{mark}: {}",
            qos.name,
            limits.as_deref().unwrap_or("no limits of its own")
        )?;
    }
    Ok(text)
}

pub fn storage() -> Vec<String> {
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
    let home = home_quota().or_else(|| Some(room(&homes())? + " by all; you have no quota"));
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

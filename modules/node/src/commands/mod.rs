//! The command `muster`, which is the nodes' binary under that name.

mod accounts;
mod drift;
mod eviction;
mod health;
mod limits;
mod portal;
mod sign_in;
mod unmanaged;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use muster_protocol::Task;
use muster_requests::drift::Alerts;

use crate::modules::care::{backup, cluster_nodes};
use crate::modules::slurm::slurm_accounts::{follow_members, last_arguments};
use crate::system::host::takeover::homes;
use crate::system::mounts::scratch;
use crate::system::slurm::renewal;

const HELP: &str = "\
muster limits     Show your Slurm accounts with their limits and budgets, and your quotas.

For root on any node:
muster health     Check this node's disks, memory, GPUs, fabric and clock.
muster drift      Show where this node differs from what the last run left.
muster drift check          Do now what its timer does: catch up, and report or mend.
muster drift pause|resume   Stop this node's checks, or let them go on.

For root on the control node:
muster backup     List the scheduled backups.
muster backup now Make one.
muster accounts   Print the accounts, QoS and reservations that were made by hand, as inventory.
muster budgets    Renew the budgets that are due, and warn of those that run low. It runs each minute.
muster members    Make the accounts follow a directory's groups. It runs every ten minutes.
muster directory  List the cluster's own users.
muster directory invite [USER]   Print a link with which somebody joins.
muster directory password USER   Print a link with which that user sets a new password.
muster directory approve|refuse|lock|unlock|withdraw USER
muster mfa        List who has enrolled for one-time codes.
muster mfa reset USER    Let a user who has lost their codes enrol anew.
muster sso forget USER   Let an account go to another person at the site's single sign-on.
";

pub fn run(words: &[&str]) -> ExitCode {
    let printed = match words {
        [] | ["limits"] => limits::of_caller(),
        ["accounts"] => unmanaged::as_inventory(),
        ["alerts"] => alerts(),
        ["backup"] => backup::list(),
        ["backup", "now"] => backup::make::now(),
        ["drift", rest @ ..] => drift::run(rest),
        ["eviction", "watch"] => eviction::watch(),
        ["health"] => health::show(),
        ["health", "tend"] => health::tend(),
        ["homes"] => Ok(homes() + "\n"),
        ["scratch"] => scratch::make_if_missing().map(|()| String::new()),
        ["budgets"] => budgets(),
        ["members"] => members(),
        ["portal", part] => portal::answer(part),
        ["directory", rest @ ..] => sign_in::directory::run(rest),
        ["mfa"] => sign_in::list_factors(),
        ["mfa", "reset", user] => sign_in::reset_factor(user),
        ["sso", "forget", user] => sign_in::forget_identity(user),
        ["sign-in"] => sign_in::answer_input(),
        ["pam", "is-first-factor"] => return u8::from(!sign_in::ssh::is_first_factor()).into(),
        ["pam", "greet"] => sign_in::ssh::greet(),
        ["pam", "check"] => sign_in::ssh::check(),
        ["pam", "serve"] => sign_in::ssh::serve(),
        ["help" | "--help" | "-h"] => Ok(HELP.into()),
        _ => {
            eprint!("{HELP}");
            return ExitCode::from(2);
        }
    };
    match printed.and_then(|text| Ok(io::stdout().write_all(text.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("muster: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// For monitoring, the portal and `status.yml`.
fn alerts() -> Result<String> {
    let alerts = Alerts::new(cluster_nodes::reports(), backup::problem());
    Ok(serde_json::to_string(&alerts)?)
}

fn budgets() -> Result<String> {
    renewal::tend(&last_arguments()?.accounts_file.with_file_name("")).map(|()| String::new())
}

fn members() -> Result<String> {
    let mut task = Task::default();
    follow_members(&mut task)?;
    Ok(task
        .into_warnings()
        .into_iter()
        .map(|it| it + "\n")
        .collect())
}

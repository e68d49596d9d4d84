//! The command `muster`, which is the nodes' binary under that name.

mod accounts;
mod limits;
mod portal;
mod unmanaged;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use muster_protocol::Task;

use crate::modules::slurm::slurm_accounts::{follow_members, last_arguments};
use crate::system::slurm::renewal;

const HELP: &str = "\
muster limits     Show your Slurm accounts with their limits and budgets, and your quotas.

For root on the control node:
muster accounts   Print the accounts, QoS and reservations that were made by hand, as inventory.
muster budgets    Renew the budgets that are due, and warn of those that run low. It runs each minute.
muster members    Make the accounts follow a directory's groups. It runs every ten minutes.
";

pub fn run(words: &[&str]) -> ExitCode {
    let printed = match words {
        [] | ["limits"] => limits::of_caller(),
        ["accounts"] => unmanaged::as_inventory(),
        ["budgets"] => budgets(),
        ["members"] => members(),
        ["portal", part] => portal::answer(part),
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

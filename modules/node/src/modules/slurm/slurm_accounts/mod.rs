//! The `slurm_accounts` module.

mod database;
mod index;
mod people;
mod plan;

use std::fs;

use anyhow::{Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::slurm_accounts::Args;
use muster_requests::text::is_plain;

use crate::system::files::file::{self, Access};
use database::Database;
use people::People;
use plan::Plan;

pub struct SlurmAccounts;

impl Module for SlurmAccounts {
    const NAME: &str = "slurm_accounts";
    const EXAMPLES: &str = "
- name: Give a project its account
  muster.hpc.slurm_accounts:
    cluster_name: hpc
    accounts_file: /var/lib/state/muster/accounts.json
    projects: [chemistry]
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        ensure!(
            args.projects
                .iter()
                .chain([&args.cluster_name])
                .all(|it| is_plain(it, "-_.")),
            Failure::input("projects: give the names of groups")
        );
        index::converge(task)?;
        let people = People::read(&args, &task.foreseen)?;
        let mut database = Database::open(&args.cluster_name, task)?;
        if args.has_guests {
            database.limit_guests(&args)?;
        }
        let plan = Plan::new(&people.accounts, &database.read()?, |name| {
            people.has_left(name)
        });
        database.apply(&plan)?;
        for (name, other) in &plan.clashes {
            task.warn(format!("{name} gets no Slurm account, since Slurm cannot tell the name from {other}; rename one."));
        }
        let was_wanted = args.accounts_file.exists();
        // A guest who is locked may still have a job, which could submit others.
        let is_wanted = args.has_guests
            || !args.projects.is_empty()
            || (was_wanted && people.has_locked_guests());
        if is_wanted != was_wanted {
            let (path, text) = (&args.accounts_file, "{\"format\": 1}\n");
            task.record(if is_wanted { Verb::Write } else { Verb::Remove }.of(path.display()));
            match (task.check_mode, is_wanted) {
                (true, true) => task.foreseen.write(path, text, 0o600),
                (true, false) => task.foreseen.remove(path),
                (false, true) => file::write(path, text.as_bytes(), Access::own(0o600))?,
                (false, false) => fs::remove_file(path)?,
            }
        }
        Ok(Nothing {})
    }
}

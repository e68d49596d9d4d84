//! The `slurm_accounts` module.

mod database;
mod index;
mod people;
mod plan;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use muster_protocol::{Module, Nothing, Task};
use muster_slurm::layout::Node;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::system::file::{self, Access};
use crate::text::is_plain;
use database::Database;
use people::People;
use plan::Plan;

/// Every user but the guests has it.
pub const USERS_ACCOUNT: &str = "users";

type Names = BTreeSet<String>;

pub struct SlurmAccounts;

/// Give each user and project a Slurm account, and hold guests to their limits.
///
/// It runs on control. A user who is locked or removed leaves the accounts. Accounts that an admin made are
/// left alone.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Slurm's `ClusterName`.
    cluster_name: String,
    /// This file exists while jobs are to be held to accounts.
    accounts_file: PathBuf,
    /// Local groups.
    #[serde(default)]
    projects: Names,
    /// Whether the group `guests` has members.
    #[serde(default)]
    has_guests: bool,
    /// Whether users also come from a directory. One whom control cannot look up may then still exist, and
    /// stays in the accounts.
    #[serde(default)]
    has_directory: bool,
    /// What one guest may use at once.
    #[serde(default)]
    guest_limits: Limits,
    /// All compute nodes, for the default limits.
    #[serde(default)]
    nodes: Vec<Node>,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Limits {
    /// Default: a quarter of the cluster's, and at least 2.
    #[schemars(range(min = 1))]
    cpus: Option<u64>,
    /// In MiB. Default: the share of memory that goes with those CPUs.
    #[schemars(range(min = 1))]
    memory: Option<u64>,
    /// Running and queued. Default: 20.
    #[schemars(range(min = 1))]
    jobs: Option<u64>,
    /// The longest job. Default: 12.
    #[schemars(range(min = 1))]
    hours: Option<u64>,
}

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
            "projects: give the names of groups"
        );
        index::converge(task)?;
        let mut database = Database::open(&args.cluster_name, task)?;
        if args.has_guests {
            database.limit_guests(&args)?;
        }
        let people = People::read(&args)?;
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
            task.change();
            match (task.check_mode, is_wanted) {
                (true, _) => {}
                (_, true) => file::write(
                    &args.accounts_file,
                    b"{\"format\": 1}\n",
                    Access::own(0o600),
                )?,
                (_, false) => fs::remove_file(&args.accounts_file)?,
            }
        }
        Ok(Nothing {})
    }
}

//! slurmdbd's accounts, through `sacctmgr`.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use muster_protocol::Task;
use muster_protocol::change::{Change, Verb};
use muster_requests::basic_users::GUESTS;
use muster_requests::slurm_accounts::Args;
use tempfile::NamedTempFile;

use super::index;
use super::plan::{Association, Found, HAS_LEFT, Plan};

/// It tells Muster's accounts from an admin's own.
const ORGANIZATION: &str = "Organization=muster";
const NAMES_AT_ONCE: usize = 500;

pub struct Database<'a> {
    /// Enough of `slurm.conf` to reach slurmdbd, since the accounts must be there before slurmctld asks for them.
    config: NamedTempFile,
    cluster: String,
    task: &'a mut Task,
}

impl<'a> Database<'a> {
    pub fn open(name: &str, task: &'a mut Task) -> Result<Self> {
        let config = NamedTempFile::new()?;
        fs::write(
            &config,
            format!(
                "ClusterName={name}\nSlurmctldHost=localhost\nAccountingStorageType=accounting_storage/slurmdbd\n"
            ),
        )?;
        let mut database = Self {
            config,
            cluster: format!("Cluster={name}"),
            task,
        };
        if database
            .show(&["cluster", name, "Format=Cluster"])?
            .is_empty()
        {
            database.change(
                [Verb::Create.of(format_args!("the cluster {name} in Slurm's database"))],
                &["add", "cluster", name],
            )?;
        }
        Ok(database)
    }

    fn sacctmgr(&self, words: &[&str]) -> Result<String> {
        let program = index::program("sacctmgr").env("SLURM_CONF", self.config.path());
        program
            .args(["--immediate", "--noheader", "--parsable2"])
            .args(words)
            .run()
    }

    fn show(&self, words: &[&str]) -> Result<Vec<String>> {
        Ok(self
            .sacctmgr(&[&["show"], words].concat())?
            .lines()
            .map(String::from)
            .collect())
    }

    fn change(&mut self, changes: impl IntoIterator<Item = Change>, words: &[&str]) -> Result<()> {
        if !self.task.check_mode {
            self.sacctmgr(words)?;
        }
        changes.into_iter().for_each(|it| self.task.record(it));
        Ok(())
    }

    pub fn limit_guests(&mut self, args: &Args) -> Result<()> {
        let limits = &args.guest_limits;
        let cpus = limits
            .cpus
            .unwrap_or((args.nodes.iter().map(|it| u64::from(it.vcpus)).sum::<u64>() / 4).max(2));
        let share = args
            .nodes
            .iter()
            .map(|it| it.ram_mib / u64::from(it.vcpus.max(1)))
            .max();
        let memory = limits.memory.unwrap_or(cpus * share.unwrap_or(1024));
        let (jobs, minutes) = (limits.jobs.unwrap_or(20), 60 * limits.hours.unwrap_or(12));
        // Slurm prints limits in units of its own choosing; the description has them as they were set.
        let description = format!("cpus {cpus} mib {memory} jobs {jobs} minutes {minutes}");
        let settings = [
            format!("Description={description}"),
            "Flags=DenyOnLimit".into(),
            format!("MaxTRESPerUser=cpu={cpus},mem={memory}"),
            format!("MaxSubmitJobsPerUser={jobs}"),
            format!("MaxWall={minutes}"),
        ];
        let verb: &[&str] = match &self.show(&["qos", GUESTS, "Format=Description"])?[..] {
            [] => &["add", "qos", GUESTS],
            [found] if *found == description => return Ok(()),
            _ => &["modify", "qos", GUESTS, "set"],
        };
        let change = Verb::Update.of(format_args!("the guests' limits to {description}"));
        self.change(
            [change],
            &[verb, &settings.each_ref().map(String::as_str)].concat(),
        )
    }

    pub fn read(&self) -> Result<Found> {
        let listed = self.show(&["association", &self.cluster, "Format=Account,User,Comment"])?;
        let associations = listed.iter().filter_map(|line| {
            let mut fields = line.splitn(3, '|').map(String::from);
            Some(Association {
                account: fields.next()?,
                user: fields.next()?,
                comment: fields.next()?,
            })
        });
        Ok(Found {
            associations: associations.collect(),
            own: BTreeSet::from_iter(self.show(&["account", ORGANIZATION, "Format=Account"])?),
        })
    }

    pub fn apply(&mut self, plan: &Plan) -> Result<()> {
        let cluster = &self.cluster.clone();
        for (old, new) in &plan.renamed {
            self.change(
                [Verb::Update.of(format_args!("the name {old} in Slurm to {new}"))],
                &[
                    "modify",
                    "user",
                    "where",
                    &format!("Name={old}"),
                    "set",
                    &format!("NewName={new}"),
                ],
            )?;
        }
        for account in &plan.new_accounts {
            let limited: &[&str] = if account == GUESTS {
                &["QOS=guests", "DefaultQOS=guests"]
            } else {
                &[]
            };
            self.change(
                [Verb::Create.of(format_args!("the Slurm account {account}"))],
                &[
                    &[
                        "add",
                        "account",
                        &format!("Name={account}"),
                        cluster,
                        ORGANIZATION,
                    ],
                    limited,
                ]
                .concat(),
            )?;
        }
        for (account, users) in &plan.joining {
            for names in users.chunks(NAMES_AT_ONCE) {
                self.change(
                    each(Verb::AddToSlurmAccount, names, account),
                    &[
                        "add",
                        "user",
                        &named(names),
                        cluster,
                        &format!("Account={account}"),
                    ],
                )?;
            }
        }
        for (account, users) in &plan.returning {
            self.modify(
                Verb::AddToSlurmAccount,
                users,
                Some(account),
                &["GrpSubmitJobs=-1", "Comment=''"],
            )?;
        }
        self.move_defaults(plan)?;
        for (account, users) in &plan.leaving {
            let mut busy = Vec::new();
            for names in users.chunks(NAMES_AT_ONCE) {
                self.remove(names, account, &mut busy)?;
            }
            if !busy.is_empty() {
                busy.iter().for_each(|user| self.task.warn(format!(
                    "{user} has left the account {account}, and can submit no more jobs to it. A run after their jobs have ended removes them."
                )));
                busy.retain(|user| !plan.barred.contains(&(account.clone(), user.clone())));
                // A QOS has a limit of its own for each user, which would win over `MaxSubmitJobs`.
                self.modify(
                    Verb::RemoveFromSlurmAccount,
                    &busy,
                    Some(account),
                    &["GrpSubmitJobs=0", &format!("Comment={HAS_LEFT}")],
                )?;
            } else if plan.gone_accounts.contains(account) {
                self.change(
                    [Verb::Remove.of(format_args!("the Slurm account {account}"))],
                    &["delete", "account", &format!("Name={account}"), cluster],
                )?;
            }
        }
        Ok(())
    }

    /// Slurm keeps a user's default account for as long as they have another.
    fn move_defaults(&mut self, plan: &Plan) -> Result<()> {
        if plan.next_default.is_empty() {
            return Ok(());
        }
        let listed = self.show(&["user", &self.cluster, "Format=User,DefaultAccount"])?;
        let defaults = listed.iter().filter_map(|it| it.split_once('|'));
        for (account, users) in plan.moved_defaults(defaults) {
            self.modify(
                Verb::Update,
                &users,
                None,
                &[&format!("DefaultAccount={account}")],
            )?;
        }
        Ok(())
    }

    /// Without an account, it changes the users' default one.
    fn modify(
        &mut self,
        verb: Verb,
        users: &[String],
        account: Option<&String>,
        settings: &[&str],
    ) -> Result<()> {
        let selected = account.map(|it| format!("Account={it}"));
        for names in users.chunks(NAMES_AT_ONCE) {
            let changes = match account {
                Some(account) => each(verb, names, account),
                None => Vec::from_iter(
                    names
                        .iter()
                        .map(|it| verb.of(format_args!("the default Slurm account of {it}"))),
                ),
            };
            let (names, cluster) = (named(names), self.cluster.clone());
            let mut words = vec!["modify", "user", "where", &names, &cluster];
            words.extend(selected.as_deref());
            self.change(changes, &[&words[..], &["set"], settings].concat())?;
        }
        Ok(())
    }

    /// One user with a job fails the whole list, so it is halved until the `busy` ones are found.
    fn remove(&mut self, users: &[String], account: &str, busy: &mut Vec<String>) -> Result<()> {
        let cluster = self.cluster.clone();
        match self.change(
            each(Verb::RemoveFromSlurmAccount, users, account),
            &[
                "delete",
                "user",
                &named(users),
                &cluster,
                &format!("Account={account}"),
            ],
        ) {
            Err(error) if !format!("{error:#}").contains("Job(s) active") => return Err(error),
            Err(_) if users.len() == 1 => busy.extend_from_slice(users),
            Err(_) => {
                let (first, second) = users.split_at(users.len() / 2);
                self.remove(first, account, busy)?;
                self.remove(second, account, busy)?;
            }
            Ok(()) => {}
        }
        Ok(())
    }
}

/// A bare list could be taken for one of sacctmgr's own words.
fn named(users: &[String]) -> String {
    format!("Name={}", users.join(","))
}

fn each(verb: Verb, users: &[String], account: &str) -> Vec<Change> {
    users
        .iter()
        .map(|user| verb.of(format_args!("{user} in {account}")))
        .collect()
}

//! Carries a plan out, in as few calls as `sacctmgr` allows.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;

use anyhow::Result;
use muster_protocol::Task;
use muster_protocol::change::{Change, Verb};
use muster_requests::slurm_accounts::ROOT;
use tempfile::NamedTempFile;

use super::found::{Found, HAS_LEFT, ORGANIZATION};
use super::jobs;
use super::plan::{Plan, deletion_of_account, deletion_of_qos};
use super::settings::{Edit, PARENT};
use crate::system::slurm::sacctmgr::Sacctmgr;

/// Linux limits the length of one argument.
const NAMES_AT_ONCE: usize = 2000;
/// A much larger transaction is more than slurmdbd takes.
const LINES_AT_ONCE: usize = 10_000;
/// What Slurm says of something that it deletes only later.
const IN_USE: [&str; 3] = [
    "Job(s) active",
    "can not remove the default account",
    "as their Default QOS",
];

pub struct Database<'a> {
    pub sacctmgr: &'a Sacctmgr,
    pub cluster: &'a str,
    pub task: &'a mut Task,
}

impl Database<'_> {
    fn change(&mut self, changes: impl IntoIterator<Item = Change>, words: &[&str]) -> Result<()> {
        if !self.task.check_mode {
            self.sacctmgr.run(words)?;
        }
        changes.into_iter().for_each(|it| self.task.record(it));
        Ok(())
    }

    fn in_cluster(&self) -> String {
        format!("Cluster={}", self.cluster)
    }

    pub fn add_cluster(&mut self) -> Result<()> {
        let name = self.cluster;
        self.change(
            [Verb::Create.of(format_args!("the cluster {name} in Slurm's database"))],
            &["add", "cluster", name],
        )
    }

    /// All that is new is there before anything goes.
    pub fn apply(&mut self, plan: &Plan, found: &Found) -> Result<()> {
        for (old, new) in &plan.members.renamed {
            let change = Verb::Update.of(format_args!("the name {old} in Slurm to {new}"));
            self.change(
                [change],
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
        for names in Vec::from_iter(plan.new_qos.iter().cloned()).chunks(NAMES_AT_ONCE) {
            self.change(
                names
                    .iter()
                    .map(|it| Verb::CreateInSlurm.of(format_args!("the QoS {it}"))),
                &["add", "qos", &named(names)],
            )?;
        }
        self.edit("qos", "the QoS", &[], &plan.qos_edits)?;
        self.load(plan)?;
        self.edit(
            "account",
            "the Slurm account",
            &[&self.in_cluster()],
            &plan.account_edits,
        )?;
        for (account, users) in &plan.members.returning {
            self.modify_members(
                Verb::AddToSlurmAccount,
                users,
                account,
                &["GrpSubmitJobs=-1", "Comment=''"],
            )?;
        }
        self.coordinators(plan)?;
        self.move_defaults(plan)?;
        self.remove_members(plan, found)?;
        if !self.task.check_mode && !plan.account_edits.is_empty() {
            jobs::move_to_allowed_qos(self.sacctmgr, &self.in_cluster(), self.task)?;
        }
        self.delete(plan)
    }

    /// Neighbours that change alike share a call.
    fn edit(&mut self, entity: &str, noun: &str, place: &[&str], edits: &[Edit]) -> Result<()> {
        // A move depends on those before it.
        let is_alike = |a: &Edit, b: &Edit| {
            a.words == b.words && !a.words.iter().any(|it| it.starts_with(PARENT))
        };
        for alike in edits
            .chunk_by(is_alike)
            .flat_map(|it| it.chunks(NAMES_AT_ONCE))
        {
            let changes = alike.iter().map(|it| {
                Verb::UpdateInSlurm.of(format_args!(
                    "{noun} {}: {}",
                    it.name,
                    it.phrases.join(", ")
                ))
            });
            let names = named(&Vec::from_iter(alike.iter().map(|it| it.name.clone())));
            let settings = Vec::from_iter(alike[0].words.iter().map(String::as_str));
            self.change(
                changes,
                &[
                    &["modify", entity, "where", &names],
                    place,
                    &["set"],
                    &settings,
                ]
                .concat(),
            )?;
        }
        Ok(())
    }

    /// New accounts and members go in as files, each of which is one transaction. No name or value holds a quote.
    fn load(&mut self, plan: &Plan) -> Result<()> {
        // Each with its parent, its line and its change.
        let mut new = Vec::new();
        for (name, settings) in &plan.new_accounts {
            let parent = settings.get(PARENT).map_or(ROOT, String::as_str);
            let own = settings.iter().filter(|(key, _)| *key != PARENT);
            let fields = String::from_iter(own.map(|(key, value)| format!(":{key}='{value}'")));
            let line = format!("Account - '{name}':Organization='{ORGANIZATION}'{fields}");
            let shown = settings
                .iter()
                .filter(|(key, value)| (key.as_str(), value.as_str()) != (PARENT, ROOT));
            let shown =
                Vec::from_iter(shown.map(|(key, value)| format!("{key}={value}"))).join(", ");
            let colon = if shown.is_empty() { "" } else { ": " };
            let change =
                Verb::CreateInSlurm.of(format_args!("the Slurm account {name}{colon}{shown}"));
            new.push((parent, line, change));
        }
        for (account, users) in &plan.members.joining {
            let changes = users
                .iter()
                .zip(each(Verb::AddToSlurmAccount, users, account));
            new.extend(
                changes.map(|(user, change)| (&**account, format!("User - '{user}'"), change)),
            );
        }
        for part in new.chunks(LINES_AT_ONCE) {
            let mut text = format!("Cluster - '{}'\n", self.cluster);
            for siblings in part.chunk_by(|a, b| a.0 == b.0) {
                writeln!(text, "Parent - '{}'", siblings[0].0)?;
                siblings
                    .iter()
                    .try_for_each(|(_, line, _)| writeln!(text, "{line}"))?;
            }
            let file = NamedTempFile::new()?;
            fs::write(&file, text)?;
            let changes = part.iter().map(|(.., change)| change.clone());
            self.change(
                changes,
                &["load", &format!("File={}", file.path().display())],
            )?;
        }
        Ok(())
    }

    fn coordinators(&mut self, plan: &Plan) -> Result<()> {
        for (verb, word, lists) in [
            (Verb::CreateInSlurm, "add", &plan.new_coordinators),
            (Verb::Remove, "delete", &plan.old_coordinators),
        ] {
            for (account, users) in lists {
                let changes = users
                    .iter()
                    .map(|user| verb.of(format_args!("the coordinator {user} of {account}")));
                let words = [
                    word,
                    "coordinator",
                    &format!("Names={}", users.join(",")),
                    &format!("Account={account}"),
                ];
                match self.change(changes, &words) {
                    // They coordinate it only from above.
                    Err(error) if format!("{error:#}").contains("Nothing removed") => {}
                    outcome => outcome?,
                }
            }
        }
        Ok(())
    }

    fn move_defaults(&mut self, plan: &Plan) -> Result<()> {
        if plan.members.next_default.is_empty() {
            return Ok(());
        }
        let cluster = self.in_cluster();
        let listed = self.sacctmgr.show(
            &[
                "association",
                &cluster,
                "OnlyDefaults",
                "WOPLimits",
                "WOPInfo",
            ],
            ["User", "Account"],
        )?;
        let mut defaults =
            BTreeMap::from_iter(listed.into_iter().map(|[user, account]| (user, account)));
        if self.task.check_mode {
            for (user, first) in &plan.members.next_default {
                defaults
                    .entry(user.clone())
                    .or_insert_with(|| first.clone());
            }
        }
        for (account, users) in plan.members.moved_defaults(&defaults) {
            for names in users.chunks(NAMES_AT_ONCE) {
                let changes = names.iter().map(|it| {
                    Verb::Update.of(format_args!(
                        "the default Slurm account of {it} to {account}"
                    ))
                });
                self.change(
                    changes,
                    &[
                        "modify",
                        "user",
                        "where",
                        &named(names),
                        &cluster,
                        "set",
                        &format!("DefaultAccount={account}"),
                    ],
                )?;
            }
        }
        Ok(())
    }

    fn modify_members(
        &mut self,
        verb: Verb,
        users: &[String],
        account: &str,
        settings: &[&str],
    ) -> Result<()> {
        for names in users.chunks(NAMES_AT_ONCE) {
            let selection = [
                "modify",
                "user",
                "where",
                &named(names),
                &self.in_cluster(),
                &format!("Account={account}"),
                "set",
            ];
            self.change(
                each(verb, names, account),
                &[&selection[..], settings].concat(),
            )?;
        }
        Ok(())
    }

    fn remove_members(&mut self, plan: &Plan, found: &Found) -> Result<()> {
        for (account, users) in &plan.members.leaving {
            let place = [self.in_cluster(), format!("Account={account}")];
            let mut busy = self.delete_unused("user", users, &place, &|user| {
                Verb::RemoveFromSlurmAccount.of(format_args!("{user} in {account}"))
            })?;
            for user in &busy {
                self.task.warn(format!(
                    "{user} has left the account {account}, and can submit no more jobs to it. A run after their jobs have ended removes them."
                ));
            }
            busy.retain(|user| !found.accounts[account].barred.contains(user));
            // A QoS has a limit of its own for each user, which would win over `MaxSubmitJobs`.
            self.modify_members(
                Verb::RemoveFromSlurmAccount,
                &busy,
                account,
                &["GrpSubmitJobs=0", &format!("Comment={HAS_LEFT}")],
            )?;
        }
        Ok(())
    }

    fn delete(&mut self, plan: &Plan) -> Result<()> {
        let accounts = self.delete_unused(
            "account",
            &plan.gone_accounts,
            &[self.in_cluster()],
            &deletion_of_account,
        )?;
        let in_use = if plan.gone_qos.is_empty() {
            Default::default()
        } else {
            jobs::qos_in_use()
        };
        let (mut qos, unused): (Vec<_>, Vec<_>) = plan
            .gone_qos
            .iter()
            .cloned()
            .partition(|it| in_use.contains(it));
        qos.extend(self.delete_unused("qos", &unused, &[], &deletion_of_qos)?);
        let kept = accounts
            .iter()
            .map(|it| format!("Slurm account {it}"))
            .chain(qos.iter().map(|it| format!("QoS {it}")));
        for name in kept {
            self.task.warn(format!(
                "The {name} is still in use. A later run deletes it. If squeue lists no job of it, run `sacctmgr show runawayjobs`."
            ));
        }
        Ok(())
    }

    /// Returns those that are in use. One of them fails the whole list, so that is halved until they are found.
    fn delete_unused(
        &mut self,
        entity: &str,
        names: &[String],
        place: &[String],
        change: &dyn Fn(&str) -> Change,
    ) -> Result<Vec<String>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        if names.len() <= NAMES_AT_ONCE {
            let list = named(names);
            let words = Vec::from_iter(
                ["delete", entity, &list]
                    .into_iter()
                    .chain(place.iter().map(String::as_str)),
            );
            match self.change(names.iter().map(|it| change(it)), &words) {
                Ok(()) => return Ok(Vec::new()),
                Err(error) if !IN_USE.iter().any(|it| format!("{error:#}").contains(it)) => {
                    return Err(error);
                }
                Err(_) if names.len() == 1 => return Ok(names.to_vec()),
                Err(_) => {}
            }
        }
        let (first, second) = names.split_at(names.len() / 2);
        Ok([
            self.delete_unused(entity, first, place, change)?,
            self.delete_unused(entity, second, place, change)?,
        ]
        .concat())
    }
}

/// A bare list could be taken for one of sacctmgr's own words.
fn named(names: &[String]) -> String {
    format!("Name={}", names.join(","))
}

fn each(verb: Verb, users: &[String], account: &str) -> Vec<Change> {
    users
        .iter()
        .map(|user| verb.of(format_args!("{user} in {account}")))
        .collect()
}

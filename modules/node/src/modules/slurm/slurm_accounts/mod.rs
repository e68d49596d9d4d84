//! The `slurm_accounts` module.

mod apply;
mod enrolment;
pub mod found;
mod jobs;
mod members;
mod people;
mod plan;
pub mod record;
pub mod settings;
mod wanted;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::faults::{Faults, some_of};
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_service::{self, File};
use muster_requests::slurm_accounts::{self as listed, Args, stored};
use muster_requests::text::is_plain;

use crate::system::files::file::{self, Access};
use crate::system::service;
use crate::system::slurm::sacctmgr::Sacctmgr;
use crate::system::slurm::{queue, renewal, resources, user_index};
use apply::Database;
use found::{Found, Names};
use members::Members;
use people::People;
use plan::Plan;
use record::Record;
use wanted::Wanted;

/// The last run's arguments, for the command `muster`.
const ARGUMENTS: &str = "/etc/muster/slurm-accounts.json";

pub struct SlurmAccounts;

impl Module for SlurmAccounts {
    const NAME: &str = "slurm_accounts";
    const EXAMPLES: &str = "
- name: Give a project and a department their accounts
  muster.hpc.slurm_accounts:
    cluster_name: hpc
    accounts_file: /var/lib/state/muster/accounts.json
    projects: [chemistry]
    accounts:
      - {name: physics, share: 10, users: [alice], params: {GrpTRES: cpu=64}}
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
        Faults::of(&args, |it, faults| {
            listed::check(&it.accounts, &it.qos, &it.projects, faults)
        })
        .into_result(Self::NAME)?;
        user_index::converge(task)?;
        let people = People::read(&args, &task.foreseen)?;
        converge(&args, &people, Scope::Everything, task)?;
        note_enforcement(&args, &people, task)?;
        keep_arguments(args, task)?;
        Ok(Nothing {})
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Everything,
    Members,
}

pub fn last_arguments() -> Result<Args> {
    let found = file::read(Path::new(ARGUMENTS))?;
    let found = found
        .ok_or_else(|| Failure::input("This works only on the control node, after site.yml."))?;
    Ok(serde_json::from_slice(&found.bytes)?)
}

/// Between runs, the accounts follow a directory's groups.
pub fn follow_members(task: &mut Task) -> Result<()> {
    let args = last_arguments()?;
    converge(
        &args,
        &People::read(&args, &task.foreseen)?,
        Scope::Members,
        task,
    )
}

fn converge(args: &Args, people: &People, scope: Scope, task: &mut Task) -> Result<()> {
    let lock = (!task.check_mode)
        .then(|| fs::File::create("/run/muster-accounts.lock"))
        .transpose()?;
    lock.iter().try_for_each(fs::File::lock)?;
    let (cluster, sacctmgr) = (
        &args.cluster_name,
        Sacctmgr::on_control(&args.cluster_name)?,
    );
    let mut found = Found::read(&sacctmgr, cluster)?;
    let path = args.accounts_file.with_file_name(record::FILE);
    let earlier = Record::read(&path, &found)?;

    let (mut wanted, mut faults) = (Wanted::of(args, &found), Faults::default());
    let warnings = enrolment::enrol(&mut wanted, args, people, &found, &earlier, &mut faults);
    faults.into_result(SlurmAccounts::NAME)?;
    if !task.check_mode && scope == Scope::Everything {
        let limited = listed::tracked_resources(&args.accounts, &args.qos);
        resources::add(&sacctmgr, limited.iter().map(String::as_str))?;
    }
    let mut members = Members::new(&wanted, &found, &earlier, |name| people.has_left(name));
    jobs::keep_busy_members(&mut members, &found);
    let clashes = members.clashes.iter().map(|(name, other)| {
        format!("{name} gets no Slurm account, since Slurm cannot tell the name from {other}; rename one.")
    });
    warnings
        .into_iter()
        .chain(clashes)
        .for_each(|it| task.warn(it));
    let plan = match scope {
        Scope::Everything => Plan::new(
            &wanted,
            &found,
            &earlier,
            members,
            &args.partitions_qos.iter().map(|it| stored(it)).collect(),
        ),
        Scope::Members => Plan::of_members(members, &found),
    };
    plan.deletions()
        .filter(|it| it.verb.is_harmful())
        .try_for_each(|it| task.permit(&it))?;

    let is_real = !task.check_mode;
    if !plan.is_empty() {
        if is_real {
            record::stored(&path).write(&earlier.on_the_way_to(&earlier.next(
                &wanted,
                &found,
                &Names::new(),
            )))?;
        }
        let mut database = Database {
            sacctmgr: &sacctmgr,
            cluster,
            task,
        };
        if found.accounts.is_empty() {
            database.add_cluster()?;
        }
        database.apply(&plan, &found)?;
        if is_real {
            found = Found::read(&sacctmgr, cluster)?;
        }
    }
    let mut next = earlier.next(&wanted, &found, &plan.released);
    match scope {
        Scope::Everything => list_unmanaged(&mut next, &found, &plan, task),
        // What Slurm shows may be an admin's change, which the next run is to find.
        Scope::Members => next = earlier.with_members_of(next),
    }
    if next != earlier || !path.exists() || !plan.is_empty() {
        if plan.is_empty() {
            task.record(Verb::Write.of(path.display()));
        }
        if is_real {
            record::stored(&path).write(&next)?;
        }
    }
    // A budget that was raised lets jobs in at once.
    if is_real
        && !plan.qos_edits.is_empty()
        && queue::controller_runs()
        && let Err(error) = renewal::tend(&path.with_file_name(""))
    {
        task.warn(format!(
            "The budgets could not be read, which control tries again in a minute: {error:#}"
        ));
    }
    Ok(())
}

fn list_unmanaged(record: &mut Record, found: &Found, plan: &Plan, task: &mut Task) {
    let mut unmanaged = record.unmanaged(found);
    // In check mode they are still there.
    let leaving = plan
        .members
        .leaving
        .iter()
        .flat_map(|(account, users)| users.iter().map(move |user| (user, account)));
    let leaving = BTreeSet::from_iter(leaving);
    unmanaged.members.retain(|it| !leaving.contains(it));
    let all = unmanaged.phrases();
    if !all.is_subset(&record.listed) {
        task.warn(format!(
            "Slurm has what the inventory does not, and it stays, not managed: {}. `sudo muster accounts` on control prints it as inventory.",
            some_of(all.difference(&record.listed))
        ));
        record.listed = all;
    }
}

/// `slurm_conf` enforces accounts while the file is there.
fn note_enforcement(args: &Args, people: &People, task: &mut Task) -> Result<()> {
    let was_wanted = args.accounts_file.exists();
    let has_policy = !(args.projects.is_empty() && args.accounts.is_empty() && args.qos.is_empty());
    // A guest who is locked may still have a job, which could submit others.
    let is_wanted = args.has_guests || has_policy || (was_wanted && people.has_locked_guests());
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
    Ok(())
}

fn keep_arguments(args: Args, task: &mut Task) -> Result<()> {
    let lasting = Args {
        nodes: Vec::new(),
        ..args
    };
    let files = vec![File::new(
        ARGUMENTS,
        serde_json::to_string(&lasting)?,
        0o600,
    )];
    service::converge(
        node_service::Args {
            name: SlurmAccounts::NAME.into(),
            files,
            ..Default::default()
        },
        task,
    )
    .map(drop)
}

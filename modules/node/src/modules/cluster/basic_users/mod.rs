//! The `basic_users` module: check the list, read the host, plan, and only then change anything.

mod accounts;
mod acl;
mod changes;
mod clashes;
mod crontabs;
mod directory;
mod home;
mod host;
mod logins;
pub mod memory;
mod plan;
mod projects;
mod selinux;
mod shadow;
mod sudo;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Task};
use muster_requests::basic_users::Args;
use muster_requests::basic_users::roster::Roster;
use schemars::JsonSchema;
use serde::Serialize;

use accounts::locks::lock_whole_file;
use home::{Homes, Places};
use host::Host;
use plan::Plan;

/// Held for the whole run, whereas the account locks are given back before the slower work.
const RUN_LOCK: &str = "/run/muster-basic-users.lock";

pub struct BasicUsers;

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The users who are locked because an exclusive list no longer has them.
    locked: Vec<String>,
    /// The users whose ssh keys could not be set because of the state of their home. A warning gives each reason.
    unserved: Vec<String>,
    /// The groups that are projects.
    projects: Vec<String>,
}

impl Module for BasicUsers {
    const NAME: &'static str = "basic_users";
    const EXAMPLES: &'static str = r#"
- name: Admit two users and remove a third
  muster.hpc.basic_users:
    groups:
      - {name: chemistry, gid: 3000}
    users:
      - name: alice
        uid: 2001
        groups: [chemistry]
        public_key: "{{ lookup('file', 'keys/alice.pub') }}"
        sudo: alice ALL=(ALL) NOPASSWD:ALL
      - {name: bob, uid: 2002, shell: /bin/zsh}
      - {name: carol, uid: 2003, state: absent}
"#;
    type Args = Args;
    type Output = Output;

    fn run(mut args: Args, task: &mut Task) -> Result<Output> {
        ensure!(
            rustix::process::geteuid().is_root(),
            "basic_users needs root; set `become: true`"
        );
        // A strict umask would shut users out of the folders above their homes.
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
        let places = Places::new(&args)?;
        let mut faults = Faults::default();
        let course = std::mem::take(&mut args.guest_files);
        let guests = HashSet::from_iter(args.guests.iter().map(|it| it.uid));
        let roster = Roster::new(args, &mut faults);

        let writes = !task.check_mode;
        let _run_lock = writes.then(|| lock_whole_file(RUN_LOCK)).transpose()?;
        let account_locks = writes.then(accounts::lock).transpose()?;
        let host = Host::read(&roster)?;
        clashes::check(&roster, &host, &mut faults);
        let plan = Plan::new(&roster, &host, &mut faults);
        let absent = roster.absent_users.iter().map(|user| &user.name);
        let sudoers = sudo::plan(&roster, absent.chain(&plan.unlisted), &mut faults)?;
        let folders =
            (places.homes_path.as_ref()).map(|_| projects::missing_folders(&roster, &mut faults));
        let mut homes = Homes::plan(&places, &roster, &host, &plan, &mut faults)?;
        for name in &plan.readmitted {
            task.permit(&Verb::Readmit.of(name))?;
        }
        faults.into_result(Self::NAME)?;

        let interim = host.memory.on_the_way_to(&plan.memory);
        if writes && interim != host.memory {
            interim.write()?;
        }
        if writes {
            logins::cancel_jobs(&plan.leaving, &host.jobs);
        }
        // Homes come first, so that no account is ever without one.
        homes.make(task)?;
        crontabs::set_aside(&plan.new_guests, task)?;
        let saved = plan.accounts.save(&host.accounts, task)?;
        changes::of(&plan, &host.accounts)
            .into_iter()
            .for_each(|it| task.record(it));
        drop(account_locks);
        if saved {
            directory::flush_caches();
        }
        projects::make(&folders.unwrap_or_default(), task)?;
        sudo::apply(&sudoers, task)?;
        let unserved = homes.set_keys(task);
        homes.hand_out(&course, &guests, task);
        selinux::apply(&host.memory, &plan.memory, task)?;
        logins::end(&plan.leaving, task)?;
        homes.remove(task);
        if plan.memory != host.memory {
            // It follows from any other change, and is named only when it is alone.
            if !task.has_changed() {
                task.record(Verb::Update.of(memory::PATH));
            }
            if task.check_mode {
                plan.memory.foresee(&mut task.foreseen)?;
            }
        }
        if writes && plan.memory != interim {
            plan.memory.write()?;
        }
        report_locks(&plan, task);
        homes.into_result()?;
        Ok(Output {
            locked: plan.vanished,
            unserved,
            projects: roster.projects().map(|it| it.name.clone()).collect(),
        })
    }
}

fn report_locks(plan: &Plan, task: &mut Task) {
    if !plan.vanished.is_empty() {
        task.warn(format!(
            "Locked, as they are no longer among the users or guests: {}. \
             To unlock an account, list it again or raise the guests' count. \
             To remove it, list it with `state: absent`.",
            plan.vanished.join(", ")
        ));
    }
    for leaver in plan.leaving.iter().filter(|it| !it.waits_for.is_empty()) {
        task.warn(format!(
            "{} is locked but not yet removed, because of Slurm job {}. \
             Run again when it has ended, or set `force: true` to end it.",
            leaver.name,
            Vec::from_iter(leaver.waits_for.iter().cloned()).join(", ")
        ));
    }
}

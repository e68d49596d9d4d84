//! What the queue means for a change of accounts and QoS.

use std::collections::BTreeMap;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::slurm_accounts::NORMAL_QOS;

use super::found::{Found, Names};
use super::members::Members;
use crate::system::slurm::queue;
use crate::system::slurm::sacctmgr::Sacctmgr;

/// Without a controller, no job is known.
fn squeue(options: &[&str]) -> String {
    let squeue = Program::new("squeue")
        .args(["--all", "--noheader"])
        .args(options);
    queue::controller_runs()
        .then(|| squeue.run().ok())
        .flatten()
        .unwrap_or_default()
}

pub fn qos_in_use() -> Names {
    squeue(&["--format=%q"]).lines().map(String::from).collect()
}

/// One who has left an account, and is barred from it, is no change to plan until their jobs there have ended.
pub fn keep_busy_members(members: &mut Members, found: &Found) {
    let is_barred = |account: &String, user: &String| found.accounts[account].barred.contains(user);
    if !members
        .leaving
        .iter()
        .any(|(account, users)| users.iter().any(|it| is_barred(account, it)))
    {
        return;
    }
    let busy = Names::from_iter(squeue(&["--format=%a %u"]).lines().map(String::from));
    for (account, users) in &mut members.leaving {
        users.retain(|user| {
            !(is_barred(account, user) && busy.contains(&format!("{account} {user}")))
        });
    }
    members.leaving.retain(|(_, users)| !users.is_empty());
    let moving = Names::from_iter(
        members
            .joining
            .iter()
            .chain(&members.leaving)
            .flat_map(|(_, users)| users.clone()),
    );
    members.next_default.retain(|user, _| moving.contains(user));
}

/// Slurm would hold a queued job for ever whose account may no longer use its QoS.
pub fn move_to_allowed_qos(sacctmgr: &Sacctmgr, cluster: &str, task: &mut Task) -> Result<()> {
    let queued = squeue(&["--states=PENDING", "--format=%F %a %u %q"]);
    if queued.is_empty() {
        return Ok(());
    }
    let listed = sacctmgr.show(
        &["association", cluster],
        ["Account", "User", "QOS", "DefaultQOS"],
    )?;
    let allowed = BTreeMap::from_iter(
        listed
            .iter()
            .map(|[account, user, all, default]| ((&**account, &**user), (all, default))),
    );
    let mut stranded: BTreeMap<&str, Names> = BTreeMap::new();
    for line in queued.lines() {
        if let [job, account, user, qos] = Vec::from_iter(line.split(' '))[..]
            && let Some((all, default)) = allowed.get(&(account, user))
            && !all.split(',').any(|it| it == qos)
        {
            let default = if default.is_empty() {
                NORMAL_QOS
            } else {
                default
            };
            stranded.entry(default).or_default().insert(job.to_owned());
        }
    }
    for (qos, jobs) in stranded {
        let jobs = Vec::from_iter(jobs).join(",");
        match Program::new("scontrol").args(["update", &format!("JobId={jobs}"), &format!("QOS={qos}")]).run() {
            Ok(_) => task.record(Verb::Move.of(format_args!("the queued jobs {jobs} to the QoS {qos}"))),
            Err(error) => task.warn(format!(
                "The account of the queued jobs {jobs} no longer has their QoS, and some do not fit {qos}. \
                 They wait until their owners change or cancel them: {error:#}"
            )),
        }
    }
    Ok(())
}

//! The `node_quotas` module.

mod xfs;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_quotas::{Args, RECORD};
use muster_requests::text::is_plain;
use serde::{Deserialize, Serialize};

use crate::system::files::stored::Stored;
use crate::system::host::owners;
use crate::system::slurm::running_jobs::Guard;
use xfs::{Kind, Quotas};

/// XFS gives the default to an id whose limit is 0.
const NO_LIMIT_KIB: u64 = 1 << 50;

pub struct NodeQuotas;

/// Any other quota is an admin's.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
struct Record {
    /// With the uid 0, every user's is Muster's.
    uids: BTreeSet<u32>,
    /// By name, the folders whose files have all been assigned to their projects.
    projects: BTreeMap<String, Assigned>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
struct Assigned {
    gid: u32,
    /// A folder that has been restored is another, and its files belong to no project.
    inode: u64,
}

impl Module for NodeQuotas {
    const NAME: &str = "node_quotas";
    const EXAMPLES: &str = r#"
- name: Give each home 50 GB, and one of them more
  muster.hpc.node_quotas:
    homes: /exports/home
    default: 50
    users: {"2001": 200}
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        ensure!(
            args.projects.keys().all(|it| is_plain(it, "-_.")),
            Failure::input("projects: give the names of groups")
        );
        let guard = Guard::of_server(args.end_jobs);
        for (path, kind) in [
            (&args.homes, Kind::Users),
            (&args.project_folders, Kind::Projects),
        ] {
            let Some(path) = path else { continue };
            let kept_at = Path::new(path).join(RECORD);
            let stored = Stored::private(
                &kept_at,
                "delete it; a quota that has left the inventory then stays",
            );
            let earlier = stored.read::<Record>()?;
            let mut record = earlier.clone();
            let converge = match kind {
                Kind::Users => homes,
                Kind::Projects => projects,
            };
            converge(&Quotas { path, kind }, &args, &mut record, guard, task)?;
            if record != earlier {
                task.record(Verb::Write.of(stored.path.display()));
                if !task.check_mode {
                    stored.write(&record)?;
                }
            }
        }
        Ok(Nothing {})
    }
}

fn kib(gb: u32) -> u64 {
    u64::from(gb) << 20
}

fn homes(
    quotas: &Quotas,
    args: &Args,
    record: &mut Record,
    guard: Guard,
    task: &mut Task,
) -> Result<()> {
    let default = args.default.filter(|it| *it > 0).map(kib);
    let mut wanted = BTreeMap::from_iter(default.map(|it| (0, it)));
    for (uid, gb) in &args.users {
        let limit = if *gb == 0 && default.is_some() {
            NO_LIMIT_KIB
        } else {
            kib(*gb)
        };
        wanted.insert(uid.parse().context("users: give uids")?, limit);
    }
    if wanted.values().any(|it| *it > 0) {
        quotas.switch_on(guard, task)?;
    } else if !record.uids.is_empty() && !quotas.are_on()? {
        // The limits stay on the disk, and are taken back if they ever count again.
        return Ok(());
    }
    let earlier = std::mem::replace(&mut record.uids, wanted.keys().copied().collect());
    if wanted.is_empty() && earlier.is_empty() {
        return Ok(());
    }
    // XFS copies the default to each user who writes, so all of them must follow a new one.
    let (found, covers_all) = (quotas.limits()?, default.is_some() || earlier.contains(&0));
    for uid in found
        .keys()
        .filter(|uid| covers_all || earlier.contains(uid))
    {
        wanted.entry(*uid).or_insert(default.unwrap_or_default());
    }
    wanted.retain(|uid, limit| found.get(uid).unwrap_or(&0) != limit);
    for (uid, limit) in &wanted {
        let whose = if *uid == 0 {
            "each home".into()
        } else {
            format!("the uid {uid}")
        };
        task.record(Verb::Update.of(format_args!("the quota of {whose} to {}", shown(*limit))));
    }
    if !wanted.is_empty() && !task.check_mode {
        quotas.set(&wanted)?;
    }
    Ok(())
}

fn projects(
    quotas: &Quotas,
    args: &Args,
    record: &mut Record,
    guard: Guard,
    task: &mut Task,
) -> Result<()> {
    let mut wanted = BTreeMap::from_iter(
        record
            .projects
            .iter()
            .map(|(name, it)| (name.clone(), (it.gid, 0))),
    );
    for (name, gb) in args.projects.iter().filter(|(_, gb)| **gb > 0) {
        let gid = owners::foreseen_access("root", Some(name), 0, &task.foreseen)?.gid;
        wanted.insert(name.clone(), (gid, kib(*gb)));
    }
    if wanted.values().any(|(_, limit)| *limit > 0) {
        quotas.switch_on(guard, task)?;
    } else if wanted.is_empty() || !quotas.are_on()? {
        return Ok(());
    }
    let (found, mut limits) = (quotas.limits()?, BTreeMap::new());
    for (name, (gid, limit)) in wanted {
        let folder = format!("{}/{name}", quotas.path);
        let inode = fs::metadata(&folder).map_or(0, |it| it.ino());
        let assigned = Assigned { gid, inode };
        if record.projects.insert(name.clone(), assigned) != Some(assigned)
            && inode != 0
            && !task.check_mode
        {
            quotas.assign(&folder, gid)?;
        }
        if *found.get(&gid).unwrap_or(&0) != limit {
            task.record(Verb::Update.of(format_args!(
                "the quota of the project {name} to {}",
                shown(limit)
            )));
            limits.insert(gid, limit);
        }
    }
    if !limits.is_empty() && !task.check_mode {
        quotas.set(&limits)?;
    }
    Ok(())
}

fn shown(kib: u64) -> String {
    match kib {
        0 | NO_LIMIT_KIB => "none".into(),
        kib => format!("{} GB", kib >> 20),
    }
}

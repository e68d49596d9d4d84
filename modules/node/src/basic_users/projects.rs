//! Projects' shared folders. One that exists is never changed, and none is ever removed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::Task;

use super::acl;
use super::roster::{GUESTS, Group, Roster};
use crate::faults::Faults;
use crate::node_service::owners;
use crate::slurm_accounts::USERS_ACCOUNT;
use crate::system::mounts;

const FOLDER: &str = "/project";

pub fn of(roster: &Roster) -> impl Iterator<Item = &Group> {
    roster.groups.iter().filter(|group| group.is_project)
}

pub fn missing_folders<'a>(roster: &'a Roster, faults: &mut Faults) -> Vec<&'a Group> {
    for group in of(roster) {
        if !mounts::source_at(FOLDER).is_ok_and(|it| it.is_some()) {
            faults.add(&group.at, format!("a project needs a shared {FOLDER}; set project_volume_size and run provision.yml, or mount a share there"));
        }
        if [GUESTS, USERS_ACCOUNT, "root"].contains(&&*group.name.to_lowercase()) {
            faults.add(
                &group.at,
                "Slurm already has an account of this name; rename the project",
            );
        }
    }
    of(roster)
        .filter(|group| !Path::new(FOLDER).join(&group.name).exists())
        .collect()
}

pub fn make(groups: &[&Group], task: &mut Task) -> Result<()> {
    for group in groups {
        let (path, staged) = (
            format!("{FOLDER}/{}", group.name),
            format!("{FOLDER}/.{}.new", group.name),
        );
        task.change_text("projects", "", &format!("{path}\n"));
        if !task.check_mode {
            let made = fs::create_dir_all(&staged)
                .map_err(anyhow::Error::from)
                .and_then(|()| {
                    owners::access("root", Some(&group.name), 0o2770)?
                        .apply(&File::open(&staged)?)?;
                    share_new_files(&staged);
                    Ok(fs::rename(&staged, &path)?)
                });
            made.with_context(|| format!("cannot make {path}"))?;
        }
    }
    Ok(())
}

/// A default ACL lets the group write what a member makes, whatever their umask. Not every file system has them.
fn share_new_files(folder: &str) {
    xattr::set(folder, acl::DEFAULT, &acl::encode(0o770, &BTreeSet::new())).ok();
}

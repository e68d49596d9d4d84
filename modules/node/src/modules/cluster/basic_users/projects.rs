//! Projects' shared folders. One that exists is never changed, and none is ever removed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_requests::basic_users::roster::{Group, Roster};

use super::acl;
use crate::system::host::owners;
use crate::system::mounts;

const FOLDER: &str = "/project";

pub fn missing_folders<'a>(roster: &'a Roster, faults: &mut Faults) -> Vec<&'a Group> {
    roster.check_project_names(faults);
    for group in roster.projects() {
        if !mounts::source_at(FOLDER).is_ok_and(|it| it.is_some()) {
            faults.add(&group.at, format!("a project needs a shared {FOLDER}; set project_volume_size and run provision.yml, or mount a share there"));
        }
    }
    roster
        .projects()
        .filter(|group| !Path::new(FOLDER).join(&group.name).exists())
        .collect()
}

pub fn make(groups: &[&Group], task: &mut Task) -> Result<()> {
    for group in groups {
        let (path, staged) = (
            format!("{FOLDER}/{}", group.name),
            format!("{FOLDER}/.{}.new", group.name),
        );
        task.record(Verb::Create.of(&path));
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

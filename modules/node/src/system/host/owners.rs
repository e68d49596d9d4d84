//! Owners by name, and system accounts.

use std::collections::HashMap;
use std::ffi::CString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::foreseen::Foreseen;
use muster_protocol::{Program, Task};

use crate::system::files::file::Access;

pub fn access(owner: &str, group: Option<&str>, mode: u32) -> Result<Access> {
    let owner_name = CString::new(owner)?;
    // SAFETY: the name outlives the call, and the entry is read before any other look-up.
    let user = unsafe { libc::getpwnam(owner_name.as_ptr()).as_ref() };
    let user = user.with_context(|| format!("there is no user {owner}; check `owner`"))?;
    let (uid, own_gid) = (user.pw_uid, user.pw_gid);
    let gid = group.map_or(Ok(own_gid), gid_of)?;
    Ok(Access { uid, gid, mode })
}

/// Also knows the accounts that an earlier step of check mode would have added.
pub fn foreseen_access(
    owner: &str,
    group: Option<&str>,
    mode: u32,
    foreseen: &Foreseen,
) -> Result<Access> {
    let id = |table: &str, name: &str, field: usize| {
        let text = String::from_utf8_lossy(&foreseen.get(table)??.bytes);
        let row = text
            .lines()
            .find(|row| row.split(':').next() == Some(name))?;
        row.split(':').nth(field)?.parse().ok()
    };
    let mut access = match id("/etc/passwd", owner, 2).zip(id("/etc/passwd", owner, 3)) {
        Some((uid, gid)) => Access { uid, gid, mode },
        None => access(owner, None, mode)?,
    };
    if let Some(group) = group {
        access.gid = id("/etc/group", group, 2).map_or_else(|| gid_of(group), Ok)?;
    }
    Ok(access)
}

fn gid_of(group: &str) -> Result<u32> {
    let name = CString::new(group)?;
    // SAFETY: the name outlives the call, and the entry is read before any other look-up.
    let found = unsafe { libc::getgrnam(name.as_ptr()).as_ref() };
    Ok(found
        .with_context(|| format!("there is no group {group}; check `group`"))?
        .gr_gid)
}

/// Returns whether any was missing.
pub fn add_accounts(names: &[String], task: &mut Task) -> Result<bool> {
    let missing = Vec::from_iter(names.iter().filter(|name| access(name, None, 0).is_err()));
    for name in &missing {
        task.record(Verb::AddSystemAccount.of(name));
        if !task.check_mode {
            let useradd = Program::new("useradd").args([
                "--system",
                "--user-group",
                "--shell=/usr/sbin/nologin",
            ]);
            useradd
                .args((*name == "slurm").then_some(SLURMS_UID))
                .args(["--home-dir=/nonexistent", "--no-create-home", "--", name])
                .run()?;
        }
    }
    Ok(!missing.is_empty())
}

/// It must be the same on all nodes. This is the one that Debian keeps for it.
const SLURMS_UID: &str = "--uid=64030";

/// By uid, the name of a folder in `parent` that it owns. A hidden one is no home: a killed run may have left it.
pub fn of_folders(parent: &Path) -> HashMap<u32, String> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let owned = entries.filter_map(|entry| {
        let found = entry
            .metadata()
            .ok()
            .filter(|it| it.is_dir() && it.uid() != 0)?;
        Some((
            found.uid(),
            entry.file_name().to_string_lossy().into_owned(),
        ))
    });
    owned.collect()
}

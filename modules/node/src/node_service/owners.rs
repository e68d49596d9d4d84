//! Owners by name, and directories that keep theirs.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::lchown;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::foreseen::Foreseen;
use muster_protocol::{Program, Task};
use rustix::fs::{Mode, OFlags};

use crate::system::file::Access;
use muster_requests::node_service::Directory;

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
                .args(["--home-dir=/nonexistent", "--no-create-home", "--", name])
                .run()?;
        }
    }
    Ok(!missing.is_empty())
}

pub fn describe(access: Access) -> String {
    format!("{}:{} {:04o}\n", access.uid, access.gid, access.mode)
}

pub fn converge(directory: &Directory, task: &mut Task) -> Result<()> {
    let path = &directory.path;
    let mode = directory.mode.map_or(0o755, |mode| mode.0);
    let wanted = foreseen_access(
        &directory.owner,
        directory.group.as_deref(),
        mode,
        &task.foreseen,
    )?;
    let found = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        other => Some(other?),
    };
    ensure!(
        found.as_ref().is_none_or(fs::Metadata::is_dir),
        "it is a file or a link; move it away"
    );
    let found = found.as_ref().map(Access::of);
    if found == Some(wanted) {
        return Ok(());
    }
    match found {
        Some(found) => task.record_text(
            Verb::Update.of(path.display()),
            &describe(found),
            &describe(wanted),
        ),
        None => task.record(Verb::Create.of(path.display())),
    }
    if task.check_mode {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    crate::system::selinux::relabel(path)?;
    // The directory itself goes last, so that a run that is cut off is finished by the next.
    if let Some(old) = found.filter(|old| (old.uid, old.gid) != (wanted.uid, wanted.gid)) {
        hand_over(path, old, wanted)?;
    }
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(wanted.apply(&File::from(rustix::fs::open(path, flags, Mode::empty())?))?)
}

/// What root has inside stays root's: a folder that was root's is being given out, not renumbered.
fn hand_over(folder: &Path, old: Access, new: Access) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            hand_over(&entry.path(), old, new)?;
        }
        let has = Access::of(&metadata);
        let follows = |has, old, new| (has == old && old != 0).then_some(new);
        let uid = follows(has.uid, old.uid, new.uid);
        let gid = follows(has.gid, old.gid, new.gid);
        if uid.or(gid).is_some() {
            lchown(entry.path(), uid, gid)?;
        }
    }
    Ok(())
}

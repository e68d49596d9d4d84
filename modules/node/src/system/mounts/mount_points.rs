//! The folders beneath shares. They are immutable, so that not even root writes there while a share is away.

use std::path::Path;

use muster_requests::node_shares::JOB_FOLDERS;
use rustix::fs::{CWD, IFlags, Mode, OFlags, ioctl_getflags, ioctl_setflags, openat};
use rustix::mount::{OpenTreeFlags, open_tree};

use super::fstab::Line;

/// One inside another share is on a server, and is left alone.
pub fn guard(old: &[Line], new: &[Line]) {
    let is_nested = |path: &str| {
        (new.iter()).any(|other| other.path != path && Path::new(path).starts_with(&other.path))
    };
    let paths = old.iter().chain(new).map(|line| &line.path);
    for path in paths.filter(|path| !is_nested(path) && *path != JOB_FOLDERS) {
        set_immutable(path, new.iter().any(|line| line.path == *path));
    }
}

/// Not every file system or container allows it. The folder is root's in any case.
fn set_immutable(path: &str, is_immutable: bool) {
    let path = Path::new(path);
    let (Some(above), Some(name)) = (path.parent(), path.file_name()) else {
        return;
    };
    let set = || {
        // A copy of one mount has none of the mounts that are on top of it.
        let above = open_tree(
            CWD,
            above,
            OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC,
        )?;
        let folder = openat(
            &above,
            name,
            OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let mut flags = ioctl_getflags(&folder)?;
        flags.set(IFlags::IMMUTABLE, is_immutable);
        ioctl_setflags(&folder, flags)
    };
    set().ok();
}

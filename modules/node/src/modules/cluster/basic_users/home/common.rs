//! The folder of a home that several service accounts have, or that holds other homes.
//!
//! It is root's and sticky, and an ACL lets its accounts write in it. So none of them can move a
//! home that lies inside, or shut its user out.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result};
use muster_requests::basic_users::overlaps::CommonHome;
use xattr::FileExt;

use crate::modules::cluster::basic_users::acl;

/// The group's bits show the ACL's mask.
const MODE: u32 = 0o1770;
const OTHERS_PASS: u32 = 0o001;

/// Whether this module has made the folder a common home.
pub fn is_common(path: &Path) -> bool {
    let has_the_mode =
        |it: fs::Metadata| it.uid() == 0 && it.mode() & 0o7777 & !OTHERS_PASS == MODE;
    path.symlink_metadata().is_ok_and(has_the_mode) && acl_of(path).is_some()
}

fn acl_of(path: &Path) -> Option<Vec<u8>> {
    xattr::get(path, acl::ACCESS).ok().flatten()
}

fn others(home: &CommonHome) -> u32 {
    if home.holds_homes { OTHERS_PASS } else { 0 }
}

fn acl_for(home: &CommonHome) -> Vec<u8> {
    acl::encode(0o700 | others(home) as u16, &home.uids)
}

pub fn is_at(home: &CommonHome, path: &Path) -> bool {
    is_common(path) && acl_of(path) == Some(acl_for(home))
}

/// The owner changes last, so that the next run finishes what a killed one began.
pub fn apply(home: &CommonHome, folder: &File) -> Result<()> {
    folder.set_xattr(acl::ACCESS, &acl_for(home)).context(
        "a home that accounts have in common needs a file system with ACLs; \
         make it yourself, and set `create_home: false`",
    )?;
    folder.set_permissions(Permissions::from_mode(MODE | others(home)))?;
    Ok(fchown(folder, Some(0), Some(0))?)
}

//! POSIX access control lists, in the form in which Linux keeps them as extended attributes.

use std::collections::BTreeSet;

pub const ACCESS: &str = "system.posix_acl_access";
/// What new files in a folder get.
pub const DEFAULT: &str = "system.posix_acl_default";

const VERSION: u32 = 2;
const OWNER: u16 = 0x01;
const USER: u16 = 0x02;
const GROUP: u16 = 0x04;
const MASK: u16 = 0x10;
const OTHERS: u16 = 0x20;
const NO_ID: u32 = u32::MAX;
const EVERYTHING: u16 = 7;

/// The permissions of `mode`, and all permissions for each of `users`.
pub fn encode(mode: u16, users: &BTreeSet<u32>) -> Vec<u8> {
    let mut entries = vec![(OWNER, (mode >> 6) & 7, NO_ID)];
    entries.extend(users.iter().map(|uid| (USER, EVERYTHING, *uid)));
    entries.push((GROUP, (mode >> 3) & 7, NO_ID));
    entries.extend((!users.is_empty()).then_some((MASK, EVERYTHING, NO_ID)));
    entries.push((OTHERS, mode & 7, NO_ID));
    let mut bytes = VERSION.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        bytes.extend(tag.to_le_bytes());
        bytes.extend(permissions.to_le_bytes());
        bytes.extend(id.to_le_bytes());
    }
    bytes
}

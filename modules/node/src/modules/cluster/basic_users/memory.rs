//! What the module has set on this host, so that it can undo what a later list drops.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use muster_protocol::foreseen::Foreseen;
use serde::{Deserialize, Serialize};

use crate::system::files::stored::Stored;

/// In /etc, so that it lives exactly as long as the accounts do.
pub const PATH: &str = "/etc/muster/basic_users.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub users: BTreeMap<String, Record>,
    /// Gids by name.
    pub groups: BTreeMap<String, u32>,
    /// The users whose accounts are gone, and whose return an admin is to confirm.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub removed: BTreeSet<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub uid: u32,
    /// Was in an exclusive list, and so can vanish from one.
    pub exclusive: bool,
    pub memberships: BTreeSet<String>,
    pub shadow_keys: BTreeSet<ShadowKey>,
    pub seuser: Option<String>,
    pub lock: Option<Lock>,
    /// Of a guest: tells this one from earlier guests of the name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub admission: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShadowKey {
    Password,
    PasswordLock,
    PasswordExpireMin,
    PasswordExpireMax,
    Expires,
}

/// The account as it was before it was locked.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub expiry: String,
    pub password_locked: bool,
}

fn file() -> Stored<'static> {
    Stored {
        path: Path::new(PATH),
        format: 1,
        folder_mode: 0o755,
        mode: 0o600,
        way_out: "restore it, or delete it to forget what earlier lists set",
    }
}

impl Memory {
    pub fn read() -> Result<Self> {
        file().read()
    }

    /// As an earlier step of check mode would have left it.
    pub fn foreseen(foreseen: &Foreseen) -> Result<Self> {
        match foreseen.get(PATH).flatten() {
            Some(found) => file().parse(&found.bytes),
            None => Self::read(),
        }
    }

    pub fn write(&self) -> Result<()> {
        file().write(self)
    }

    pub fn foresee(&self, foreseen: &mut Foreseen) -> Result<()> {
        foreseen.write(PATH, file().text(self)?, file().mode);
        Ok(())
    }

    /// What to hold while the host goes from `self` to `next`, so that a kill forgets nothing.
    pub fn on_the_way_to(&self, next: &Self) -> Self {
        let mut both = self.clone();
        both.groups.extend(next.groups.clone());
        both.removed.extend(next.removed.clone());
        for (name, new) in &next.users {
            let record = both
                .users
                .entry(name.clone())
                .or_insert_with(|| new.clone());
            record.uid = new.uid;
            record.exclusive |= new.exclusive;
            record.memberships.extend(new.memberships.clone());
            record.shadow_keys.extend(&new.shadow_keys);
            record.lock = new.lock.clone().or(record.lock.take());
        }
        both
    }
}

//! What the module has set on this host, so that it can undo what a later list drops.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::system::file::{self, Access};

/// In /etc, so that it lives exactly as long as the accounts do.
const FOLDER: &str = "/etc/muster";
const PATH: &str = "/etc/muster/basic_users.json";
const FORMAT: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub users: BTreeMap<String, Record>,
    /// Gids by name.
    pub groups: BTreeMap<String, u32>,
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

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    contents: T,
}

impl Memory {
    pub fn read() -> Result<Self> {
        let Some(found) = file::read(Path::new(PATH))? else {
            return Ok(Self::default());
        };
        let damaged = || {
            format!("{PATH} is damaged; restore it, or delete it to forget what earlier lists set")
        };
        let Versioned { format, contents }: Versioned<serde_json::Value> =
            serde_json::from_slice(&found.bytes).with_context(damaged)?;
        ensure!(
            format == FORMAT,
            "{PATH} has format {format}, and this Muster reads format {FORMAT}; use a newer Muster"
        );
        serde_json::from_value(contents).with_context(damaged)
    }

    pub fn write(&self) -> Result<()> {
        let mut folder = DirBuilder::new();
        let made = folder.recursive(true).mode(0o755).create(FOLDER);
        made.with_context(|| format!("cannot make {FOLDER}"))?;
        let text = serde_json::to_string_pretty(&Versioned {
            format: FORMAT,
            contents: self,
        })? + "\n";
        file::write(Path::new(PATH), text.as_bytes(), Access::own(0o600))
    }

    /// What to hold while the host goes from `self` to `next`, so that a kill forgets nothing.
    pub fn on_the_way_to(&self, next: &Self) -> Self {
        let mut both = self.clone();
        both.groups.extend(next.groups.clone());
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

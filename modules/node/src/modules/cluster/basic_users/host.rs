//! What this host has.

use std::collections::{BTreeSet, HashMap};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use muster_requests::basic_users::roster::Roster;

use super::accounts::Accounts;
use super::directory::Directory;
use super::memory::Memory;
use super::{logins, selinux, shadow};

/// What the plan is made from, besides the list.
pub struct Host {
    pub accounts: Accounts,
    pub memory: Memory,
    pub directory: Directory,
    /// Slurm's jobs by uid; looked for only when a user is to be removed.
    pub jobs: HashMap<u32, BTreeSet<String>>,
    /// Looked for only when a user has a `seuser`.
    pub has_selinux: bool,
    pub today: u64,
}

impl Host {
    pub fn read(roster: &Roster) -> Result<Self> {
        let accounts = Accounts::read()?;
        let memory = Memory::read()?;
        let mut users = roster.users.iter();
        let is_known =
            |name: &String| accounts.uid(name).is_some() || memory.users.contains_key(name);
        let jobs = match roster.absent_users.iter().any(|user| is_known(&user.name)) {
            true => logins::jobs()?,
            false => HashMap::new(),
        };
        Ok(Self {
            directory: Directory::look_up(roster, &accounts, &memory)?,
            memory,
            accounts,
            jobs,
            has_selinux: users.any(|user| user.settings.seuser.is_some()) && selinux::is_enabled(),
            today: UNIX_EPOCH.elapsed()?.as_secs() / shadow::SECONDS_PER_DAY,
        })
    }

    /// Of an account, or of one whose removal was cut short.
    pub fn uid_of(&self, name: &str) -> Option<u32> {
        let remembered = || Some(self.memory.users.get(name)?.uid);
        self.accounts.uid(name).or_else(remembered)
    }
}

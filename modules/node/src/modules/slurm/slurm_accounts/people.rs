//! Who is to be in each account, from control's own users.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use muster_protocol::foreseen::Foreseen;
use muster_requests::basic_users::GUESTS;
use muster_requests::slurm_accounts::{Args, USERS_ACCOUNT};
use muster_requests::text::is_plain;

use super::plan::Names;
use crate::modules::cluster::basic_users::memory::Memory;
use crate::system::host::owners;

const PASSWD: &str = "/etc/passwd";
/// Of the users whom no list names, as from a site's hook.
const LEAST_UID: u32 = 1000;
const SERVICES: [&str; 2] = ["nobody", "slurm"];

pub struct People {
    pub accounts: BTreeMap<String, Names>,
    local: Names,
    /// Those whom check mode has left in `/etc/passwd`.
    removed: Names,
    guests: Names,
    locked: Names,
    has_directory: bool,
}

impl People {
    pub fn read(args: &Args, foreseen: &Foreseen) -> Result<Self> {
        let (users, groups) = (
            table(&foreseen.read(PASSWD)?),
            table(&foreseen.read("/etc/group")?),
        );
        let listed = Memory::foreseen(foreseen)?.users;
        let locked = listed.iter().filter(|(_, record)| record.lock.is_some());
        let locked = Names::from_iter(locked.map(|(name, _)| name.clone()));
        let local = Names::from_iter(users.iter().map(|user| user[0].clone()));
        let on_disk = table(&fs::read(PASSWD)?)
            .into_iter()
            .map(|mut user| user.swap_remove(0));
        let removed = &Names::from_iter(on_disk) - &local;
        let members = |name: &str| {
            let found = groups.iter().filter(|group| group[0] == name);
            let members = found.flat_map(|group| {
                let by_gid = users
                    .iter()
                    .filter(|user| user[3] == group[2])
                    .map(|user| &*user[0]);
                group[3].split(',').chain(by_gid)
            });
            &Names::from_iter(members.filter(|it| !it.is_empty()).map(String::from)) - &locked
        };
        let guests = if args.has_guests {
            members(GUESTS)
        } else {
            Names::new()
        };
        let is_person = |user: &&Vec<String>| {
            listed.contains_key(&user[0])
                || (user[2].parse().is_ok_and(|uid: u32| uid >= LEAST_UID)
                    && !SERVICES.contains(&&*user[0]))
        };
        // A directory cannot be listed, but those of its users who have logged in have homes.
        let homes = fs::read_dir("/home")?
            .flatten()
            .filter_map(|it| it.file_name().into_string().ok());
        let from_directory = homes.filter(|name| {
            !local.contains(name)
                && !removed.contains(name)
                && owners::access(name, None, 0).is_ok_and(|it| it.uid >= LEAST_UID)
        });
        let everybody = users
            .iter()
            .filter(is_person)
            .map(|user| user[0].clone())
            .chain(from_directory);
        let everybody = Names::from_iter(everybody.filter(|name| is_plain(name, "-_.@$")));
        let projects =
            (args.projects.iter()).map(|name| (name.to_lowercase(), &members(name) - &guests));
        let mut accounts = BTreeMap::from_iter(projects);
        accounts.insert(USERS_ACCOUNT.into(), &(&everybody - &guests) - &locked);
        accounts.extend(args.has_guests.then(|| (GUESTS.into(), guests.clone())));
        Ok(Self {
            accounts,
            local,
            removed,
            guests,
            locked,
            has_directory: args.has_directory,
        })
    }

    /// Whether a member of `users` who is not wanted there is to go. An admin may have added others by hand.
    pub fn has_left(&self, name: &str) -> bool {
        let is_unknown = || !self.local.contains(name) && owners::access(name, None, 0).is_err();
        self.locked.contains(name)
            || self.guests.contains(name)
            || (!self.has_directory && (self.removed.contains(name) || is_unknown()))
    }

    pub fn has_locked_guests(&self) -> bool {
        let is_guests = |name: &String| {
            name.strip_prefix("guest")
                .is_some_and(|it| it.parse::<u16>().is_ok())
        };
        self.locked.iter().any(is_guests)
    }
}

fn table(bytes: &[u8]) -> Vec<Vec<String>> {
    let text = String::from_utf8_lossy(bytes);
    let rows = text
        .lines()
        .map(|line| Vec::from_iter(line.split(':').map(String::from)));
    rows.filter(|row| row.len() > 3).collect()
}

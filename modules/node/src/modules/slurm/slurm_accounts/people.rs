//! Control's users and groups: its own, and a directory's.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use muster_protocol::Program;
use muster_protocol::foreseen::Foreseen;
use muster_requests::basic_users::GUESTS;
use muster_requests::slurm_accounts::{Args, is_user_name};

use super::found::Names;
use crate::modules::cluster::basic_users::memory::Memory;
use crate::system::host::owners;
use crate::system::host::takeover::homes;

const PASSWD: &str = "/etc/passwd";
/// Of the users whom no list names, as from a site's hook.
const LEAST_UID: u32 = 1000;
const SERVICES: [&str; 2] = ["nobody", "slurm"];

#[derive(Default)]
pub struct People {
    /// Without the guests, and without those who are locked.
    pub everybody: Names,
    pub guests: Names,
    pub local_groups: BTreeMap<String, Names>,
    /// Those of the accounts' groups that the directory has answered for.
    pub directory_groups: BTreeMap<String, Names>,
    pub local: Names,
    /// With those whom check mode has left in `/etc/passwd`.
    removed: Names,
    locked: Names,
    has_directory: bool,
}

impl People {
    pub fn read(args: &Args, foreseen: &Foreseen) -> Result<Self> {
        let (passwd, group) = (foreseen.read(PASSWD)?, foreseen.read("/etc/group")?);
        let (passwd, group) = (
            String::from_utf8_lossy(&passwd),
            String::from_utf8_lossy(&group),
        );
        let users = table(&passwd);
        let Memory {
            users: listed,
            mut removed,
            ..
        } = Memory::foreseen(foreseen)?;
        let locked = listed.iter().filter(|(_, record)| record.lock.is_some());
        let locked = Names::from_iter(locked.map(|(name, _)| name.clone()));
        let local = Names::from_iter(users.iter().map(|user| user[0].to_owned()));
        removed.retain(|name| !local.contains(name) && owners::access(name, None, 0).is_err());
        if foreseen.get(PASSWD).is_some() {
            let on_disk = String::from_utf8_lossy(&fs::read(PASSWD)?).into_owned();
            removed.extend(
                table(&on_disk)
                    .iter()
                    .filter(|it| !local.contains(it[0]))
                    .map(|it| it[0].to_owned()),
            );
        }
        // A directory cannot be listed, but those of its users who have logged in have homes.
        let homes = fs::read_dir(homes())?
            .flatten()
            .filter_map(|it| it.file_name().into_string().ok());
        let from_directory = Vec::from_iter(
            homes
                .filter(|name| !local.contains(name) && !removed.contains(name))
                .filter_map(|name| {
                    let ids = owners::access(&name, None, 0)
                        .ok()
                        .filter(|it| it.uid >= LEAST_UID)?;
                    Some((name, ids.gid.to_string()))
                }),
        );
        let mut by_gid: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, gid) in users
            .iter()
            .map(|it| (it[0], it[3]))
            .chain(from_directory.iter().map(|it| (&*it.0, &*it.1)))
        {
            by_gid.entry(gid).or_default().push(name);
        }
        let named = args
            .accounts
            .iter()
            .flat_map(|it| &it.groups)
            .chain(&args.projects)
            .map(|it| it.trim());
        let named = Names::from_iter(
            named
                .chain(args.has_guests.then_some(GUESTS))
                .map(String::from),
        );
        let members_in = |text: &str| {
            let groups = table(text)
                .into_iter()
                .filter(|group| named.contains(group[0]));
            BTreeMap::from_iter(groups.map(|group| {
                let members = group[3]
                    .split_terminator(',')
                    .chain(by_gid.get(group[2]).into_iter().flatten().copied());
                (
                    group[0].to_owned(),
                    Names::from_iter(members.map(String::from)),
                )
            }))
        };
        let local_groups = members_in(&group);
        let mut directory_groups = BTreeMap::new();
        if args.has_directory && !named.is_empty() {
            // It fails for a name that it does not find, and still lists the others.
            let getent = Program::new("getent").args(["--service=sss", "group", "--"]);
            let answer = getent.args(&named).output()?;
            let answer = String::from_utf8_lossy(&answer.stdout);
            directory_groups = members_in(&answer);
            // A group of both is one group only if it has one gid.
            let gids = BTreeMap::from_iter(table(&group).into_iter().map(|it| (it[0], it[2])));
            for theirs in table(&answer) {
                if (args.has_guests && theirs[0] == GUESTS)
                    || gids.get(theirs[0]).is_some_and(|gid| *gid != theirs[2])
                {
                    directory_groups.remove(theirs[0]);
                }
            }
        }
        let is_person = |user: &&[&str; 4]| {
            listed.contains_key(user[0])
                || (user[2].parse().is_ok_and(|uid: u32| uid >= LEAST_UID)
                    && !SERVICES.contains(&user[0]))
        };
        let persons = users.iter().filter(is_person).map(|user| user[0]);
        let persons = Vec::from_iter(persons.chain(from_directory.iter().map(|it| &*it.0)));
        let guests = local_groups.get(GUESTS).filter(|_| args.has_guests);
        let mut people = Self {
            everybody: Names::new(),
            guests: guests.map(|it| it - &locked).unwrap_or_default(),
            local_groups,
            directory_groups,
            local,
            removed,
            locked,
            has_directory: args.has_directory,
        };
        people.everybody = persons
            .into_iter()
            .filter(|it| people.may_join(it))
            .map(String::from)
            .collect();
        Ok(people)
    }

    /// Of any account but the guests'.
    pub fn may_join(&self, name: &str) -> bool {
        is_user_name(name)
            && !self.locked.contains(name)
            && !self.guests.contains(name)
            && !self.removed.contains(name)
    }

    pub fn exists(&self, name: &str) -> bool {
        self.local.contains(name) || owners::access(name, None, 0).is_ok()
    }

    /// An account may go on naming a user whose entry is `state: absent`.
    pub fn is_gone(&self, name: &str) -> bool {
        self.removed.contains(name)
    }

    /// Whether a member whom an admin has added to one of Muster's accounts is to go.
    pub fn has_left(&self, name: &str) -> bool {
        self.locked.contains(name)
            || self.guests.contains(name)
            || (!self.has_directory && (self.removed.contains(name) || !self.exists(name)))
    }

    pub fn has_locked_guests(&self) -> bool {
        let is_guests = |name: &String| {
            name.strip_prefix("guest")
                .is_some_and(|it| it.parse::<u16>().is_ok())
        };
        self.locked.iter().any(is_guests)
    }
}

/// The first four fields of each line.
fn table(text: &str) -> Vec<[&str; 4]> {
    let rows = text.lines().filter_map(|line| {
        let mut fields = line.split(':');
        Some([
            fields.next()?,
            fields.next()?,
            fields.next()?,
            fields.next()?,
        ])
    });
    rows.collect()
}

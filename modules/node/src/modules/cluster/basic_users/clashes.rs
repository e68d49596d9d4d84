//! Where the list and this host disagree about who has a name or an id.

use std::collections::HashSet;

use muster_protocol::faults::Faults;
use muster_requests::basic_users::roster::{Group, Roster, User};

use super::accounts::{NAME, PRIMARY_GID};
use super::directory::Ids;
use super::host::Host;

/// The uid and gid of the account that Muster logs in with, whatever its name.
const ADMIN_ID: u32 = 59000;
const FIRST_ORDINARY_ID: u32 = 1000;
const NOBODY: u32 = 65534;

/// Who holds the names and ids of one kind.
struct Holders<'a> {
    /// "user" or "group", and "uid" or "gid".
    words: (&'a str, &'a str),
    local: Ids,
    directory: &'a Ids,
    /// The id that the module last gave a name.
    remembered: &'a dyn Fn(&str) -> Option<u32>,
}

/// A user or group that is wanted.
struct Claim<'a> {
    name: &'a str,
    id: u32,
    non_unique: bool,
    hides_directory: bool,
}

impl Holders<'_> {
    /// Why the list may not change this local entry.
    fn protection(&self, name: &str) -> Option<String> {
        let (kind, _) = self.words;
        match self.local.id(name)? {
            ADMIN_ID => Some(format!("{name} is Muster's admin {kind}")),
            id @ (0 | NOBODY) => Some(format!("{name} ({id}) is a system {kind}")),
            id if id < FIRST_ORDINARY_ID && (self.remembered)(name) != Some(id) => {
                Some(format!("{name} ({id}) is a system {kind}"))
            }
            _ => None,
        }
    }

    fn clash(&self, claim: &Claim, sharers: &HashSet<&str>) -> Option<String> {
        let &Claim { name, id, .. } = claim;
        let (kind, key) = self.words;
        if let Some(protection) = self.protection(name) {
            return Some(format!("{protection}; choose another name"));
        }
        if id == ADMIN_ID {
            return Some(format!(
                "{key} {id} is Muster's admin {kind}'s; choose another"
            ));
        }
        match self.local.id(name) {
            Some(local) if local == id => return None,
            // Changed by hand: it is put back.
            Some(_) if (self.remembered)(name) == Some(id) => {}
            Some(local) => {
                return Some(format!(
                    "the {kind} {name} has {key} {local} here, not {id}, and files may belong to it; \
                     list the {kind} with `{key}: {local}`, or remove it first with `state: absent`"
                ));
            }
            None => {}
        }
        let others = self.local.names(id).chain(self.directory.names(id));
        let mut others = others.filter(|other| *other != name);
        let may_share = |other: &str| {
            (claim.non_unique || sharers.contains(other)) && self.protection(other).is_none()
        };
        if let Some(other) = others.find(|other| !may_share(other)) {
            return Some(format!(
                "{key} {id} belongs to the {kind} {other}; choose another {key}"
            ));
        }
        let theirs = self.directory.id(name)?;
        (theirs != id && !claim.hides_directory).then(|| {
            format!(
                "the directory has a {kind} {name} with {key} {theirs}; \
                 choose another name, or set `local: true` to hide it"
            )
        })
    }
}

pub fn check(roster: &Roster, host: &Host, faults: &mut Faults) {
    check_users(roster, host, faults);
    check_groups(roster, host, faults);
}

fn check_users(roster: &Roster, host: &Host, faults: &mut Faults) {
    let holders = Holders {
        words: ("user", "uid"),
        local: Ids::of(&host.accounts.passwd),
        directory: &host.directory.users,
        remembered: &|name| Some(host.memory.users.get(name)?.uid),
    };
    let sharers = roster.users.iter().filter(|user| user.non_unique());
    let sharers = sharers.map(|user| user.name.as_str()).collect();
    for user in &roster.users {
        let claim = Claim {
            name: &user.name,
            id: user.uid,
            non_unique: user.non_unique(),
            hides_directory: user.hides_directory,
        };
        if let Some(clash) = holders.clash(&claim, &sharers) {
            faults.add(&user.at, clash);
        }
    }
    for User { at, name, uid, .. } in &roster.absent_users {
        let another_uid = |local: &u32| ![0, *local].contains(uid);
        if let Some(protection) = holders.protection(name) {
            faults.add(at, format!("{protection}; take it off the list"));
        } else if let Some(local) = holders.local.id(name).filter(another_uid) {
            let way_out = format!("set `uid: {local}` if this is the user to remove");
            faults.add(at, format!("{name} has uid {local} here; {way_out}"));
        } else if *uid == ADMIN_ID {
            faults.add(at, "the uid is Muster's admin user's; take it off the list");
        }
    }
}

fn check_groups(roster: &Roster, host: &Host, faults: &mut Faults) {
    let holders = Holders {
        words: ("group", "gid"),
        local: Ids::of(&host.accounts.group),
        directory: &host.directory.groups,
        remembered: &|name| host.memory.groups.get(name).copied(),
    };
    let sharers = roster.groups.iter().filter(|group| group.non_unique);
    let sharers = sharers.map(|group| group.name.as_str()).collect();
    for group in &roster.groups {
        let claim = Claim {
            name: &group.name,
            id: group.gid,
            non_unique: group.non_unique,
            hides_directory: group.hides_directory,
        };
        if is_the_systems(group, host) {
            continue;
        }
        if let Some(clash) = holders.clash(&claim, &sharers) {
            faults.add(&group.at, clash);
        }
    }

    let users = roster.users.iter().chain(&roster.absent_users);
    let listed: HashSet<_> = users.map(|user| &user.name).collect();
    let others = host.accounts.passwd.rows();
    let others = others.filter(|row| !listed.contains(&row[NAME]));
    let in_use: HashSet<_> = others.map(|row| row[PRIMARY_GID].clone()).collect();
    for group in &roster.absent_groups {
        let gid = holders.local.id(&group.name);
        if let Some(protection) = holders.protection(&group.name) {
            faults.add(&group.at, format!("{protection}; take it off the list"));
        } else if !group.force && gid.is_some_and(|gid| in_use.contains(&gid.to_string())) {
            let problem = "is the primary group of a user outside the list; \
                           remove that user first, or set `force: true`";
            faults.add(&group.at, problem);
        }
    }
}

/// Listing a group such as `adm` or `docker` only asks that it exist; it stays the system's.
pub fn is_the_systems(group: &Group, host: &Host) -> bool {
    let local = host.accounts.gid(&group.name);
    !host.memory.groups.contains_key(&group.name)
        && local.is_some_and(|gid| {
            (gid < FIRST_ORDINARY_ID || gid == NOBODY) && (group.any_system_gid || gid == group.gid)
        })
}

pub fn is_admin_group(gid: u32) -> bool {
    gid == ADMIN_ID
}

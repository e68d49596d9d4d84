//! The accounts as they should be. Pure: it reads a `Host` and changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use muster_protocol::faults::Faults;
use muster_requests::basic_users::roster::{Roster, User};

use super::accounts::{
    ADMINISTRATORS, Accounts, ID, MEMBERS, NAME, PASSWORD, PRIMARY_GID, Table, id_of,
};
use super::directory::Ids;
use super::host::Host;
use super::logins::Leaver;
use super::memory::{Memory, Record};
use super::{clashes, shadow};

pub struct Plan {
    pub accounts: Accounts,
    pub memory: Memory,
    /// The users whom an exclusive list no longer has.
    pub unlisted: Vec<String>,
    /// Those of them who still have an account, which is locked.
    pub vanished: Vec<String>,
    /// Absent users whose processes are to end, and former guests whose names go to new ones.
    pub leaving: Vec<Leaver>,
    /// The guests whose names were somebody else's until now.
    pub new_guests: Vec<String>,
    /// The users who were locked or removed, and are listed again.
    pub readmitted: BTreeSet<String>,
}

/// The memberships to end. Those of a user who is not in it are left alone.
type Departures<'a> = HashMap<&'a str, Box<dyn Fn(&str) -> bool + 'a>>;

impl Plan {
    pub fn new(roster: &Roster, host: &Host, faults: &mut Faults) -> Self {
        let mut plan = Self {
            accounts: host.accounts.clone(),
            memory: host.memory.clone(),
            unlisted: Vec::new(),
            vanished: Vec::new(),
            leaving: Vec::new(),
            new_guests: Vec::new(),
            readmitted: BTreeSet::new(),
        };
        plan.set_groups(roster, host);
        let groups = Ids::of(&plan.accounts.group);
        for user in &roster.users {
            plan.set_user(user, roster, host, &groups, faults);
        }
        let mut gone = plan.remove_absent_users(roster, host);
        plan.dismiss_former_guests(roster, host);
        if roster.exclusive {
            gone.extend(plan.lock_vanished_users(roster));
        }
        plan.set_memberships(roster, host, &gone);
        plan.remove_own_groups(roster, &gone);
        plan
    }

    fn set_groups(&mut self, roster: &Roster, host: &Host) {
        let row = |fields: [&str; 4]| fields.map(String::from).to_vec();
        for group in &roster.groups {
            if clashes::is_the_systems(group, host) {
                continue;
            }
            let found = self.accounts.group.get(&group.name);
            let mut entry = found.unwrap_or_else(|| row([&group.name, "x", "", ""]));
            entry[ID] = group.gid.to_string();
            if let Some(gshadow) = &mut self.accounts.gshadow
                && !gshadow.contains(&group.name)
            {
                gshadow.set(row([&group.name, "!", "", &entry[MEMBERS]]));
                entry[PASSWORD] = "x".into();
            }
            self.accounts.group.set(entry);
            self.memory.groups.insert(group.name.clone(), group.gid);
        }
        for group in &roster.absent_groups {
            self.remove_group(&group.name);
        }
    }

    fn remove_group(&mut self, name: &str) {
        self.group_tables().for_each(|table| table.remove(name));
        self.memory.groups.remove(name);
    }

    fn group_tables(&mut self) -> impl Iterator<Item = &mut Table> {
        std::iter::once(&mut self.accounts.group).chain(&mut self.accounts.gshadow)
    }

    fn set_user(
        &mut self,
        user: &User,
        roster: &Roster,
        host: &Host,
        groups: &Ids,
        faults: &mut Faults,
    ) {
        let mut resolve = |key: &str, given: &str, sources: &[&Ids]| {
            let found = sources.iter().find_map(|ids| match given.parse() {
                Ok(gid) => Some((ids.names(gid).next()?.to_owned(), gid)),
                Err(_) => Some((given.to_owned(), ids.id(given)?)),
            });
            let problem = match found {
                Some((_, gid)) if clashes::is_admin_group(gid) => {
                    "is Muster's admin group; drop it"
                }
                Some(_) => return found,
                None => "is not a local group here; add it to the list of groups, or drop it",
            };
            faults.add(
                &user.at,
                format!("`{key}` names {given:?}, which {problem}"),
            );
            None
        };
        let anywhere = [groups, &host.directory.groups];
        let primary = resolve("group", user.primary_group(), &anywhere);
        let memberships = user
            .other_groups()
            .filter_map(|given| Some(resolve("groups", given, &[groups])?.0))
            .collect();

        // A shadow line without a passwd line is a leftover, and its password is not this user's.
        let found = host.accounts.shadow.get(&user.name);
        let found = found.filter(|_| host.accounts.passwd.contains(&user.name));
        let earlier = self.memory.users.remove(&user.name).unwrap_or_default();
        let was_removed =
            self.memory.removed.remove(&user.name) && !host.accounts.passwd.contains(&user.name);
        let is_new_guest = user
            .admission
            .as_ref()
            .is_some_and(|it| *it != earlier.admission);
        let (shadow_entry, shadow_keys) = shadow::entry(user, found.clone(), &earlier, host.today);
        let is_unlocked = found
            .is_some_and(|old| shadow::lets_back_in(&old, &shadow_entry, &earlier, host.today));
        if (earlier.lock.is_some() || was_removed || is_unlocked) && !is_new_guest {
            self.readmitted.insert(user.name.clone());
        }
        self.accounts.shadow.set(shadow_entry);
        self.accounts.passwd.set(vec![
            user.name.clone(),
            "x".into(),
            user.uid.to_string(),
            primary.map_or(user.uid, |(_, gid)| gid).to_string(),
            user.settings.comment.clone().unwrap_or_default(),
            user.home.clone(),
            user.shell.clone(),
        ]);
        let record = Record {
            uid: user.uid,
            exclusive: roster.exclusive || earlier.exclusive,
            memberships,
            shadow_keys,
            seuser: user.settings.seuser.clone().filter(|_| host.has_selinux),
            lock: None,
            admission: user.admission.clone().unwrap_or_default(),
        };
        self.memory.users.insert(user.name.clone(), record);
    }

    /// Returns the names and uids of those who have no account any more.
    fn remove_absent_users(&mut self, roster: &Roster, host: &Host) -> Vec<(String, u32)> {
        let mut gone = Vec::new();
        for user in &roster.absent_users {
            let Some(uid) = host.uid_of(&user.name) else {
                continue;
            };
            let ends_jobs = user.settings.force == Some(true);
            let jobs = host.jobs.get(&uid).filter(|_| !ends_jobs);
            match jobs {
                Some(_) => self.lock(&user.name, uid),
                None => {
                    self.remove_user(&user.name);
                    gone.push((user.name.clone(), uid));
                }
            }
            self.leaving.push(Leaver {
                name: user.name.clone(),
                uid,
                ends_jobs,
                waits_for: jobs.cloned().unwrap_or_default(),
            });
        }
        // Processes have no name: where a uid is shared, they may be the other user's.
        let remaining = Ids::of(&self.accounts.passwd);
        let absent: HashSet<_> = roster.absent_users.iter().map(|u| &*u.name).collect();
        let is_unshared = |uid| {
            remaining.names(uid).all(|name| absent.contains(name))
                && host.directory.users.names(uid).next().is_none()
        };
        self.leaving.retain(|leaver| is_unshared(leaver.uid));
        gone
    }

    /// What a former guest left running could read the new guest's files.
    fn dismiss_former_guests(&mut self, roster: &Roster, host: &Host) {
        for guest in &roster.users {
            let earlier = host.memory.users.get(&guest.name);
            let admissions = guest.admission.as_ref().zip(earlier);
            if admissions.is_some_and(|(admission, earlier)| *admission != earlier.admission) {
                self.new_guests.push(guest.name.clone());
                self.leaving.push(Leaver {
                    name: guest.name.clone(),
                    uid: guest.uid,
                    ends_jobs: false,
                    waits_for: BTreeSet::new(),
                });
            }
        }
    }

    fn remove_user(&mut self, name: &str) {
        self.accounts.passwd.remove(name);
        self.accounts.shadow.remove(name);
        self.memory.users.remove(name);
        self.memory.removed.insert(name.to_owned());
    }

    /// Returns those whose account someone else has removed meanwhile.
    fn lock_vanished_users(&mut self, roster: &Roster) -> Vec<(String, u32)> {
        let listed = roster.users.iter().chain(&roster.absent_users);
        let listed: HashSet<_> = listed.map(|user| &user.name).collect();
        let records = self.memory.users.iter();
        let vanished: Vec<_> = records
            .filter(|(name, record)| record.exclusive && !listed.contains(name))
            .map(|(name, record)| (name.clone(), record.uid))
            .collect();
        let mut gone = Vec::new();
        for (name, uid) in vanished {
            self.unlisted.push(name.clone());
            match self.accounts.uid(&name) {
                Some(local) if local == uid => {
                    self.lock(&name, uid);
                    self.vanished.push(name);
                }
                // The name is now someone else's.
                Some(_) => drop(self.memory.users.remove(&name)),
                None => {
                    self.remove_user(&name);
                    gone.push((name, uid));
                }
            }
        }
        gone
    }

    fn lock(&mut self, name: &str, uid: u32) {
        let record = self.memory.users.entry(name.to_owned()).or_default();
        record.uid = uid;
        if self.accounts.passwd.contains(name) {
            let found = self.accounts.shadow.get(name);
            let mut row = found.unwrap_or_else(|| shadow::blank(name));
            record.lock.get_or_insert(shadow::lock(&mut row));
            self.accounts.shadow.set(row);
        }
    }

    /// One pass over the groups, however many users join or leave.
    fn set_memberships(&mut self, roster: &Roster, host: &Host, gone: &[(String, u32)]) {
        let records = self.memory.users.clone();
        let mut joining: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut leaves: Departures = HashMap::new();
        for user in &roster.users {
            let wanted = &records[&user.name].memberships;
            for group in wanted {
                joining.entry(group).or_default().push(&user.name);
            }
            let exact = user.settings.groups.is_some() && user.settings.append != Some(true);
            let earlier = host.memory.users.get(&user.name);
            let ours = move |group: &str| earlier.is_some_and(|r| r.memberships.contains(group));
            let rule = move |group: &str| !wanted.contains(group) && (exact || ours(group));
            leaves.insert(&user.name, Box::new(rule));
        }
        let gone: HashSet<_> = gone.iter().map(|(name, _)| name.as_str()).collect();

        for table in self.group_tables() {
            for mut row in table.rows().collect::<Vec<_>>() {
                let group = row[NAME].as_str();
                let stays = |member: &str| {
                    !gone.contains(member) && !leaves.get(member).is_some_and(|rule| rule(group))
                };
                let joiners = joining.get(group).map_or(&[][..], Vec::as_slice);
                if let Some(members) = edited(&row[MEMBERS], stays, joiners) {
                    row[MEMBERS] = members;
                    table.set(row);
                }
            }
        }
        if let Some(gshadow) = &mut self.accounts.gshadow {
            for mut row in gshadow.rows().collect::<Vec<_>>() {
                if let Some(kept) = edited(&row[ADMINISTRATORS], |name| !gone.contains(name), &[]) {
                    row[ADMINISTRATORS] = kept;
                    gshadow.set(row);
                }
            }
        }
    }

    /// A removed user's own group goes too, unless it is listed or someone else is in it.
    fn remove_own_groups(&mut self, roster: &Roster, gone: &[(String, u32)]) {
        let listed: HashSet<_> = roster.groups.iter().map(|group| &group.name).collect();
        let users = self.accounts.passwd.rows();
        let in_use: HashSet<_> = users.map(|row| row[PRIMARY_GID].clone()).collect();
        for (name, uid) in gone.iter().filter(|(name, _)| !listed.contains(name)) {
            let is_spare = match self.accounts.group.get(name) {
                Some(row) => {
                    let is_own = id_of(&row) == Some(*uid) || self.memory.groups.contains_key(name);
                    is_own && row[MEMBERS].is_empty() && !in_use.contains(&row[ID])
                }
                None => true,
            };
            if is_spare {
                self.remove_group(name);
            }
        }
    }
}

/// A comma-separated list of names after the edit; `None` when the edit changes nothing.
fn edited(list: &str, stays: impl Fn(&str) -> bool, joiners: &[&str]) -> Option<String> {
    let before = list.split(',').map(str::trim);
    let before: Vec<_> = before.filter(|name| !name.is_empty()).collect();
    let known: HashSet<_> = before.iter().collect();
    let kept = before.iter().filter(|name| stays(name));
    let new = joiners.iter().filter(|name| !known.contains(name));
    let after: Vec<_> = kept.chain(new).copied().collect();
    (after != before).then(|| after.join(","))
}

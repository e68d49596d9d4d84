//! The users and groups that are wanted: defaults applied, and all checked that needs no host.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;

use muster_protocol::faults::{Faults, some_of};
use sha2::{Digest, Sha256};

use super::args::{Args, GroupArgs, Settings, State, UserArgs};
use super::authorized_keys::{self};
use super::entry::{Entry, is_name};
use super::overlaps::{self, CommonHome};
pub use super::user::User;
use crate::slurm_accounts::USERS_ACCOUNT;

/// Above the ranges of subordinate ids, of containers and of sssd's id mapping, and below 2^31.
const DERIVED_GIDS: (u32, u32) = (2_010_000_000, 2_109_999_999);

const MOST_ENTRIES: usize = 50_000;

pub const GUESTS: &str = "guests";

pub struct Roster {
    pub users: Vec<User>,
    pub absent_users: Vec<User>,
    /// Those listed, then the users' own.
    pub groups: Vec<Group>,
    pub absent_groups: Vec<Group>,
    pub common_homes: BTreeMap<String, CommonHome>,
    pub exclusive: bool,
}

pub struct Group {
    pub at: String,
    pub name: String,
    pub gid: u32,
    /// Listed without a gid, so a system group of that name will do.
    pub any_system_gid: bool,
    pub non_unique: bool,
    pub hides_directory: bool,
    pub force: bool,
    pub is_project: bool,
}

impl Roster {
    pub fn new(mut args: Args, faults: &mut Faults) -> Self {
        if args.users.len().max(args.groups.len()) > MOST_ENTRIES {
            faults.add("users", format!("`users` and `groups` may hold {MOST_ENTRIES} entries each; use a directory for more"));
            args = Args::default();
        }
        let defaults = args.user_defaults.take().unwrap_or_default();
        let (guests, none) = (guests(&mut args), Settings::default());
        let listed = std::mem::take(&mut args.users).into_iter();
        let listed = listed.map(|given| (given, &defaults, None));
        let guests = (guests.into_iter())
            .map(|(given, admission)| (given, &none, Some(admission).filter(|it| !it.is_empty())));
        let (absent_users, users): (Vec<_>, Vec<_>) = (listed.chain(guests).enumerate())
            .filter_map(|(index, (given, defaults, admission))| {
                let user = user(index, given, defaults, &args, faults)?;
                Some(User { admission, ..user })
            })
            .partition(|user| user.settings.state == Some(State::Absent));
        let mut roster = Self {
            users,
            absent_users,
            groups: Vec::new(),
            absent_groups: Vec::new(),
            common_homes: BTreeMap::new(),
            exclusive: args.exclusive,
        };
        roster.add_groups(&args, faults);
        roster.check_repeats(faults);
        roster.common_homes = overlaps::common_homes(&mut roster.users, faults);
        roster
    }

    pub fn projects(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.is_project)
    }

    pub fn check_project_names(&self, faults: &mut Faults) {
        for group in self.projects() {
            if [GUESTS, USERS_ACCOUNT, "root"].contains(&&*group.name.to_lowercase()) {
                faults.add(
                    &group.at,
                    "Slurm already has an account of this name; rename the project",
                );
            }
        }
    }

    /// A gid depends on the list alone, never on what a host has free, so all hosts agree.
    fn add_groups(&mut self, args: &Args, faults: &mut Faults) {
        let present = args.groups.iter().filter(|group| !is_absent(group));
        let given_gids: HashSet<_> = present.filter_map(|group| group.gid).collect();
        let owners = self.users.iter();
        let owners = owners.filter(|user| user.primary_group() == user.name);
        let own_gid = |user: &User| match given_gids.contains(&user.uid) && !user.non_unique() {
            true => derived_gid(&user.name, DERIVED_GIDS),
            false => user.uid,
        };
        let mut own_gids: HashMap<_, _> = owners
            .clone()
            .map(|user| (user.name.as_str(), own_gid(user)))
            .collect();

        for (index, given) in args.groups.iter().enumerate() {
            let name = given.name.trim();
            let mut entry = Entry::new("groups", index, name, faults);
            let range = match (given.gid_min, given.gid_max) {
                (None, None) => DERIVED_GIDS,
                (Some(least), Some(most)) if least <= most => (least, most),
                _ => {
                    entry.fault("gid_min", "needs a `gid_max` that is no lower");
                    DERIVED_GIDS
                }
            };
            let gid = given.gid.or(own_gids.remove(name));
            let gid = gid.unwrap_or_else(|| derived_gid(name, range));
            entry.check_id("gid", gid);
            let list = match is_absent(given) {
                true => &mut self.absent_groups,
                false => &mut self.groups,
            };
            list.push(Group {
                at: entry.at,
                name: name.to_owned(),
                gid,
                any_system_gid: given.gid.is_none(),
                non_unique: given.non_unique,
                hides_directory: given.local || args.override_directory,
                force: given.force,
                is_project: given.project,
            });
        }
        self.groups.extend(owners.filter_map(|user| {
            Some(Group {
                at: format!("{}, own group", user.at),
                name: user.name.clone(),
                gid: own_gids.remove(user.name.as_str())?,
                any_system_gid: false,
                non_unique: user.non_unique(),
                hides_directory: user.hides_directory,
                force: false,
                is_project: false,
            })
        }));
    }

    fn check_repeats(&self, faults: &mut Faults) {
        let users = self.users.iter().chain(&self.absent_users);
        let groups = self.groups.iter().chain(&self.absent_groups);
        let user_names = users.clone().map(|user| (&user.at, &user.name));
        report_repeats("name", user_names, faults);
        let group_names = groups.map(|group| (&group.at, &group.name));
        report_repeats("name", group_names, faults);
        let uids = users.filter(|user| user.uid != 0 && !user.non_unique());
        report_repeats("uid", uids.map(|user| (&user.at, user.uid)), faults);
        let gids = self.groups.iter().filter(|group| !group.non_unique);
        report_repeats("gid", gids.map(|group| (&group.at, group.gid)), faults);
    }
}

/// Each with its admission. A default such as `sudo` is not meant for them.
fn guests(args: &mut Args) -> Vec<(UserArgs, String)> {
    if !args.guests.is_empty() && args.groups.iter().all(|it| it.name != GUESTS) {
        args.groups.push(GroupArgs {
            name: GUESTS.into(),
            ..GroupArgs::default()
        });
    }
    let guests = std::mem::take(&mut args.guests).into_iter().map(|guest| {
        (
            UserArgs {
                name: guest.name,
                uid: Some(guest.uid),
                settings: Settings {
                    groups: Some(vec![GUESTS.into()]),
                    password: Some(guest.password),
                    ..Settings::default()
                },
            },
            guest.admission,
        )
    });
    guests.collect()
}

fn is_absent(group: &GroupArgs) -> bool {
    group.state == Some(State::Absent)
}

fn derived_gid(name: &str, (least, most): (u32, u32)) -> u32 {
    let hash = Sha256::digest(name);
    let number = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
    least
        + number
            .checked_rem((most - least).wrapping_add(1))
            .unwrap_or(number)
}

fn report_repeats<'a, T: Display + Eq + std::hash::Hash + Copy>(
    key: &str,
    entries: impl Iterator<Item = (&'a String, T)>,
    faults: &mut Faults,
) {
    let (mut holders, mut repeated) = (HashMap::<T, Vec<_>>::new(), Vec::new());
    for (at, value) in entries {
        let holders = holders.entry(value).or_default();
        holders.push(at);
        repeated.extend((holders.len() == 2).then_some(value));
    }
    for value in repeated {
        let (first, others) = (holders[&value][0], &holders[&value][1..]);
        let problem = format!("{key} {value} is also that of {first}; give each its own");
        faults.add(some_of(others), problem);
    }
}

/// `None` when there is no name or uid to go on with.
fn user(
    index: usize,
    given: UserArgs,
    defaults: &Settings,
    args: &Args,
    faults: &mut Faults,
) -> Option<User> {
    let name = given.name.trim_matches(' ');
    let mut entry = Entry::new("users", index, name, faults);
    let shell = given.settings.shell.clone().or(args.default_shell.clone());
    let names_home = given.settings.home.is_some();
    let settings = given.settings.or(defaults);
    let shell = shell.or(settings.shell.clone());
    let shell = entry.path("shell", shell.as_deref().unwrap_or("/bin/bash"));
    let default_home = || format!("{}/{name}", args.homes.display());
    let home = settings.home.as_ref().map(|home| entry.path("home", home));
    let home = home.unwrap_or_else(default_home);
    entry.check_settings(&settings);

    let mut keys = Vec::new();
    for (number, text) in settings.public_key.iter().flatten().enumerate() {
        match authorized_keys::parse_listed(text) {
            Ok(parsed) => keys.extend(parsed),
            Err(problem) => entry.fault(&format!("public_key[{number}]"), problem),
        }
    }
    if keys.len() > authorized_keys::MOST_KEYS {
        let most = authorized_keys::MOST_KEYS;
        entry.fault("public_key", format_args!("may hold at most {most} keys"));
    }
    let generates = settings.generate_ssh_key.unwrap_or(args.generate_ssh_key);
    let key_file = generates.then(|| entry.key_file(&settings, &home));

    let present = settings.state != Some(State::Absent);
    match given.uid {
        None if present => {
            entry.fault("uid", "is needed, to be the same on every node; set it");
            return None;
        }
        Some(0) => entry.fault("uid", "is root's; choose another"),
        Some(uid) if uid < args.uid_min && settings.system.is_none() => {
            let problem = format!("is below {}; raise it, or set `system: true`", args.uid_min);
            entry.fault("uid", problem);
        }
        Some(uid) => entry.check_id("uid", uid),
        None => {}
    }
    is_name(name).then(|| User {
        at: entry.at,
        name: name.to_owned(),
        uid: given.uid.unwrap_or_default(),
        home,
        names_home,
        admission: None,
        shell,
        keys,
        key_file,
        hides_directory: settings.local == Some(true) || args.override_directory,
        settings,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Files on shared homes carry these gids, so no release may derive others.
    #[test]
    fn derived_gids_are_fixed() {
        assert_eq!(derived_gid("p", DERIVED_GIDS), 2_054_844_741);
        assert_eq!(derived_gid("p", (5000, 5000)), 5000);
    }
}

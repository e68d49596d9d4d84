//! The users and groups that come from a directory such as LDAP, and the caches in front of it.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use muster_protocol::Program;
use muster_requests::basic_users::roster::Roster;

use super::accounts::{Accounts, NAME, Table, id_of};
use super::memory::Memory;

const KEYS_PER_CALL: usize = 5000;
const SOME_NOT_FOUND: i32 = 2;

/// Names and ids, in both directions.
#[derive(Default)]
pub struct Ids {
    by_name: HashMap<String, u32>,
    by_id: HashMap<u32, Vec<String>>,
}

impl Ids {
    pub fn of(table: &Table) -> Self {
        let mut ids = Self::default();
        table.rows().for_each(|row| ids.add(&row));
        ids
    }

    fn add(&mut self, row: &[String]) {
        if let Some(id) = id_of(row) {
            self.by_name.entry(row[NAME].clone()).or_insert(id);
            self.by_id.entry(id).or_default().push(row[NAME].clone());
        }
    }

    pub fn id(&self, name: &str) -> Option<u32> {
        self.by_name.get(name).copied()
    }

    pub fn names(&self, id: u32) -> impl Iterator<Item = &str> {
        let names = self.by_id.get(&id).into_iter().flatten();
        names.map(String::as_str)
    }
}

#[derive(Default)]
pub struct Directory {
    pub users: Ids,
    pub groups: Ids,
}

impl Directory {
    /// Asks only about what the files lack, so a run that adds nothing asks nothing.
    pub fn look_up(roster: &Roster, accounts: &Accounts, memory: &Memory) -> Result<Self> {
        let (mut users, mut groups) = (BTreeSet::new(), BTreeSet::new());
        for user in &roster.users {
            if !accounts.passwd.contains(&user.name) {
                users.extend([user.name.clone(), user.uid.to_string()]);
            }
            let named = user.other_groups().chain([user.primary_group()]);
            let unknown = named.filter(|name| !accounts.group.contains(name));
            groups.extend(unknown.map(String::from));
        }
        for user in &roster.absent_users {
            if !accounts.passwd.contains(&user.name) {
                users.extend(memory.users.get(&user.name).map(|it| it.uid.to_string()));
            }
        }
        for group in &roster.groups {
            if !accounts.group.contains(&group.name) {
                groups.extend([group.name.clone(), group.gid.to_string()]);
            }
        }
        Ok(Self {
            users: getent("passwd", users, &accounts.passwd)?,
            groups: getent("group", groups, &accounts.group)?,
        })
    }
}

fn getent(database: &str, keys: BTreeSet<String>, local: &Table) -> Result<Ids> {
    let mut found = Ids::default();
    let nsswitch = std::fs::read("/etc/nsswitch.conf").unwrap_or_default();
    let sources = other_sources(&String::from_utf8_lossy(&nsswitch), database);
    if sources.is_empty() {
        return Ok(found);
    }
    let keys: Vec<_> = keys.iter().filter(|key| !key.contains('\0')).collect();
    for keys in keys.chunks(KEYS_PER_CALL) {
        let getent = Program::new("getent").args(["-s", &sources, "--", database]);
        let output = getent.args(keys).output()?;
        ensure!(
            matches!(output.status.code(), Some(0 | SOME_NOT_FOUND)),
            "`getent {database}` failed ({}), so clashes with a directory cannot be ruled out",
            output.status
        );
        let answers = Table::parse(&output.stdout, 3);
        for row in answers.rows().filter(|row| !local.contains(&row[NAME])) {
            found.add(&row);
        }
    }
    Ok(found)
}

/// The database's sources without `files`, which would be read through again for every key.
fn other_sources(nsswitch: &str, database: &str) -> String {
    let mut lines = nsswitch.lines().rev().filter_map(|line| {
        let (name, sources) = line.split('#').next()?.split_once(':')?;
        (name.trim() == database).then_some(sources)
    });
    let outside_brackets = lines
        .next()
        .unwrap_or_default()
        .split(['[', ']'])
        .step_by(2);
    let sources = outside_brackets.flat_map(str::split_whitespace);
    Vec::from_iter(sources.filter(|source| *source != "files")).join(" ")
}

/// Most hosts have neither program, and either fails when its daemon is off: neither is an error.
pub fn flush_caches() {
    for table in ["passwd", "group"] {
        Program::new("nscd").args(["-i", table]).output().ok();
    }
    Program::new("sss_cache").arg("-UG").output().ok();
}

#[cfg(test)]
mod tests {
    use super::other_sources;

    #[test]
    fn sources_are_found_among_comments_and_actions() {
        let nsswitch =
            "# group: nis\ngroup: files [ SUCCESS=merge ] sss systemd # ldap\r\npasswd:files";
        assert_eq!(other_sources(nsswitch, "group"), "sss systemd");
        assert_eq!(other_sources(nsswitch, "passwd"), "");
    }
}

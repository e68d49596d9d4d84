//! The people as LDAP entries (RFC 2307).

use std::collections::BTreeMap;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_protocol::Program;
use muster_requests::directory::{BASE, LOCAL_URI, Settings};

use super::people::People;
use crate::system::host::takeover::homes;

type Entry = Vec<(&'static str, Vec<String>)>;
/// By distinguished name.
pub type Entries = BTreeMap<String, Entry>;

fn all<const N: usize>(values: [&dyn ToString; N]) -> Vec<String> {
    values.map(ToString::to_string).into()
}

fn group(name: &str, gid: u32, members: Vec<String>) -> (String, Entry) {
    let entry = vec![
        ("objectClass", all([&"posixGroup"])),
        ("cn", all([&name])),
        ("gidNumber", all([&gid])),
        ("memberUid", members),
    ];
    // A project may be named like a user's own group, which the id tells apart.
    (format!("gidNumber={gid},{BASE}"), entry)
}

pub fn entries(people: &People, settings: &Settings) -> Entries {
    let mut entries = Entries::new();
    for (name, person) in &people.users {
        let unless_locked =
            |values: Vec<String>| if person.is_locked { Vec::new() } else { values };
        let entry = vec![
            (
                "objectClass",
                all([&"account", &"posixAccount", &"extensibleObject"]),
            ),
            ("uid", all([name])),
            ("cn", all([&person.full_name])),
            ("uidNumber", all([&person.uid])),
            ("gidNumber", all([&person.uid])),
            ("homeDirectory", all([&format!("{}/{name}", homes())])),
            ("description", unless_locked(all([&"active"]))),
            (
                "userPassword",
                unless_locked(all([&format!("{{CRYPT}}{}", person.password)])),
            ),
            ("sshPublicKey", unless_locked(person.keys.clone())),
        ];
        entries.extend([
            (format!("uid={name},{BASE}"), entry),
            group(name, person.uid, Vec::new()),
        ]);
    }
    for (project, gid) in &settings.projects {
        let members = people
            .users
            .iter()
            .filter(|(_, it)| it.projects.contains(project));
        entries.extend([group(
            project,
            *gid,
            members.map(|(name, _)| name.clone()).collect(),
        )]);
    }
    entries
}

/// In base64, any text stays one value.
fn lines(attribute: &str, values: &[String]) -> String {
    String::from_iter(
        values
            .iter()
            .map(|it| format!("{attribute}:: {}\n", BASE64_STANDARD.encode(it))),
    )
}

fn body(entry: &Entry) -> String {
    String::from_iter(
        entry
            .iter()
            .map(|(attribute, values)| lines(attribute, values)),
    )
}

/// For `slapadd`.
pub fn whole(entries: &Entries) -> String {
    let rest = entries
        .iter()
        .map(|(dn, entry)| format!("dn: {dn}\n{}\n", body(entry)));
    format!(
        "dn: {BASE}\nobjectClass: domain\n\n{}",
        String::from_iter(rest)
    )
}

/// For `ldapmodify`. No entry ever goes.
pub fn changes(before: &Entries, after: &Entries) -> String {
    let changes = after.iter().filter_map(|(dn, entry)| match before.get(dn) {
        None => Some(format!("dn: {dn}\nchangetype: add\n{}\n", body(entry))),
        Some(old) if old == entry => None,
        Some(old) => {
            let changed = entry.iter().filter(|it| !old.contains(it));
            let parts = changed
                .map(|(name, values)| format!("replace: {name}\n{}-\n", lines(name, values)));
            Some(format!(
                "dn: {dn}\nchangetype: modify\n{}\n",
                String::from_iter(parts)
            ))
        }
    });
    changes.collect()
}

pub fn modify(changes: String) -> Result<()> {
    let ldapmodify =
        Program::new("timeout").args(["20", "ldapmodify", "-Q", "-Y", "EXTERNAL", "-H", LOCAL_URI]);
    ldapmodify.input(changes).run().map(drop)
}

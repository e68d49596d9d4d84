//! `muster directory`: the cluster's own users. They are kept on the state volume, and slapd serves a copy.

mod fields;
mod ldap;
mod people;

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use anyhow::{Context, Result, bail};
use chrono::Utc;
use muster_protocol::Program;
use muster_requests::directory::{SETTINGS, Settings};
use serde::Deserialize;
use serde_json::{Value, json};

use super::store::{edit, read};
use crate::system::host::takeover;
use people::{Application, Cluster, People};

/// The portal has checked who asks.
#[derive(Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case")]
enum Request {
    List,
    Invite {
        name: Option<String>,
    },
    Password {
        name: String,
    },
    Withdraw {
        name: String,
    },
    Invitation {
        key: String,
    },
    Join(Application),
    Approve {
        name: String,
    },
    Refuse {
        name: String,
    },
    Lock {
        name: String,
    },
    Unlock {
        name: String,
    },
    Projects {
        name: String,
        projects: BTreeSet<String>,
    },
    ResetCodes {
        name: String,
    },
    Keys {
        name: String,
    },
    Change {
        name: String,
        password: String,
        keys: String,
    },
}

pub fn run(words: &[&str]) -> Result<String> {
    let request = match *words {
        [] => return Ok(read::<People>()?.table()),
        ["ldif"] => return Ok(ldap::whole(&ldap::entries(&read()?, &settings()?))),
        ["answer"] => return Ok(answer(serde_json::from_reader(io::stdin().lock())?)?.to_string()),
        ["invite"] => json!({"verb": "invite"}),
        [
            verb @ ("invite" | "password" | "withdraw" | "approve" | "refuse" | "lock" | "unlock"),
            name,
        ] => json!({"verb": verb, "name": name}),
        _ => bail!("`muster help` lists what can follow `muster directory`"),
    };
    let printed = answer(serde_json::from_value(request)?)?;
    Ok(printed
        .as_str()
        .map(|it| format!("{it}\n"))
        .unwrap_or_default())
}

fn settings() -> Result<Settings> {
    let text = fs::read(SETTINGS)
        .context("this needs root on the control node of a cluster with the group directory")?;
    Ok(serde_json::from_slice(&text)?)
}

fn answer(request: Request) -> Result<Value> {
    let settings = settings()?;
    let cluster = Cluster {
        settings: &settings,
        now: Utc::now().timestamp(),
        is_known: &is_known,
        homes: &homes,
    };
    let mut published = None;
    let answer = edit(|people: &mut People| {
        let before = ldap::entries(people, &settings);
        people.forget_expired(cluster.now);
        let answer = match request {
            Request::List => people.list(&settings),
            Request::Invite { name } => json!(people.invite(name.as_deref(), &cluster)?),
            Request::Password { name } => json!(people.offer_new_password(&name, &cluster)?),
            Request::Withdraw { name } => json!(people.withdraw_links(&name)),
            Request::Invitation { key } => people.describe_invitation(&key, &cluster)?,
            Request::Join(application) => json!(people.join(application, &cluster)?),
            Request::Approve { name } => json!(people.approve(&name, &cluster)?),
            Request::Refuse { name } => json!(people.take_request(&name).map(drop)?),
            Request::Lock { name } => json!(people.set_lock(&name, true)?),
            Request::Unlock { name } => json!(people.set_lock(&name, false)?),
            Request::Projects { name, projects } => {
                json!(people.set_projects(&name, projects, &settings)?)
            }
            Request::ResetCodes { name } => json!(
                people
                    .person(&name)
                    .and_then(|_| super::reset_factor(&name))?
            ),
            Request::Keys { name } => json!(people.person(&name)?.keys),
            Request::Change {
                name,
                password,
                keys,
            } => json!(people.change(&name, &password, &keys)?),
        };
        // slapd comes first, so that asking again finishes a request that was cut off.
        let changes = ldap::changes(&before, &ldap::entries(people, &settings));
        published = (!changes.is_empty()).then(|| ldap::modify(changes));
        Ok(answer)
    })?;
    if let Some(published) = published {
        let systemctl = |words: &[&str]| Program::new("systemctl").args(words).run().map(drop);
        // It loads everybody as it starts.
        published.or_else(|_| systemctl(&["restart", "muster-directory"]))?;
        Program::new("sss_cache").arg("--everything").output().ok();
        systemctl(&["start", "--no-block", "muster-members"])?;
    }
    Ok(answer)
}

/// As the name or id of a user or group, here or in a site's directory.
fn is_known(key: &str) -> bool {
    let has = |database: &&str| {
        Program::new("getent")
            .args([database, "--", key])
            .run()
            .is_ok()
    };
    ["passwd", "group"].iter().any(has)
}

/// Each with its owner.
fn homes() -> Result<Vec<(String, u32)>> {
    let entries = fs::read_dir(takeover::homes())?.map(|entry| {
        let entry = entry?;
        Ok((
            entry.file_name().to_string_lossy().into_owned(),
            entry.metadata()?.uid(),
        ))
    });
    entries.collect()
}

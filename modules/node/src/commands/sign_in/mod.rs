//! What control knows about signing in: second factors, the cluster's own users, and who is who at the site's single sign-on.

mod codes;
pub mod directory;
mod identities;
pub mod ssh;
mod store;

use std::io;

use anyhow::{Context, Result};
use chrono::Utc;
use muster_protocol::Program;
use muster_requests::sign_in::Admission;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, to_string};

use codes::{Factors, Holder};
use identities::Identities;
use store::{edit, read, settings};

#[derive(Serialize, Deserialize)]
#[serde(tag = "question", rename_all = "snake_case")]
enum Question {
    /// The user has passed the first factor. `attempt` tells this sign-in from others.
    Enrolment { user: String, attempt: String },
    Code {
        user: String,
        attempt: String,
        code: String,
    },
    /// Whose account these claims of the provider open.
    Identity {
        admission: Admission,
        claims: Map<String, Value>,
    },
}

/// `muster sign-in`, for the portal's helper.
pub fn answer_input() -> Result<String> {
    answer(serde_json::from_reader(io::stdin().lock())?)
}

fn answer(question: Question) -> Result<String> {
    Ok(match question {
        Question::Enrolment { user, attempt } => {
            let (holder, issuer) = (holder(&user)?, settings()?.cluster_name);
            to_string(&edit(|all: &mut Factors| {
                all.enrolment(&holder, &attempt, &issuer)
            })?)?
        }
        Question::Code {
            user,
            attempt,
            code,
        } => {
            let (holder, now) = (holder(&user)?, Utc::now().timestamp().try_into()?);
            to_string(&edit(|all: &mut Factors| {
                all.check(&holder, &attempt, &code, now)
            })?)?
        }
        Question::Identity { admission, claims } => to_string(&edit(|all: &mut Identities| {
            all.admit(&admission, &claims, account)
        })?)?,
    })
}

/// The name as the account itself spells it, and the uid.
fn account(name: &str) -> Result<(String, u32)> {
    let entry = Program::new("getent").args(["passwd", "--", name]).run();
    let entry = entry
        .ok()
        .with_context(|| format!("there is no user {name}"))?;
    let fields = Vec::from_iter(entry.split(':'));
    let uid = fields.get(2).context("getent gave no uid")?.parse()?;
    Ok((fields[0].to_owned(), uid))
}

fn holder(name: &str) -> Result<Holder> {
    let (name, uid) = account(name)?;
    // A guest's name and uid go to the next person, and only the passphrase tells them apart.
    let passphrase = match identities::is_guest(&name) {
        true => Program::new("getent").args(["shadow", &name]).run().ok(),
        false => None,
    };
    let tenancy = passphrase.and_then(|entry| Some(codes::digest(entry.split(':').nth(1)?)));
    Ok(Holder { name, uid, tenancy })
}

pub fn list_factors() -> Result<String> {
    Ok(read::<Factors>()?.list())
}

pub fn reset_factor(name: &str) -> Result<String> {
    let (name, uid) = account(name)?;
    edit(|all: &mut Factors| all.reset(&name, uid))?;
    Ok(format!("{name} enrols anew at the next sign-in.\n"))
}

pub fn forget_identity(name: &str) -> Result<String> {
    edit(|all: &mut Identities| all.forget(name))?;
    Ok(format!(
        "{name} goes to the next person whom portal_oidc admits to it.\n"
    ))
}

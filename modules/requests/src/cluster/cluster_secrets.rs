//! What the `cluster_secrets` module takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ssh_key::PrivateKey;

use crate::Request;
use crate::text::is_one_line;

/// The entry of `host_keys` that stands for every login node.
pub const LOGIN: &str = "login";

/// A spreadsheet evaluates a cell that starts with one of these, even between quotes.
const FORMULA_SIGNS: [char; 4] = ['=', '+', '-', '@'];

/// Read the cluster's secrets from the state volume, and generate those that it lacks.
///
/// It runs on control, and fails unless the state volume is mounted: a missing volume never looks like
/// a first run. A value that is given overrides the stored one, and is not stored.
///
/// The result holds the secrets, so give the task `no_log`. No message holds one.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Where the state volume is mounted.
    pub state_dir: PathBuf,
    /// The state volume's id.
    pub state_volume_id: String,
    /// The hosts that need a host key.
    pub hosts: Vec<Host>,
    /// The munge key, in base64.
    pub munge_key: Option<Secret>,
    /// The password of Slurm's account in the database.
    pub database_password: Option<Secret>,
    /// Private host keys in OpenSSH's format, by host; `login` stands for every login node.
    #[serde(default)]
    pub host_keys: BTreeMap<String, Secret>,
    /// How many guest accounts there are.
    #[serde(default)]
    #[schemars(range(max = 999))]
    pub guest_count: u32,
    /// One passphrase for all guests.
    pub guest_passphrase: Option<Secret>,
    /// A secret to generate anew: `munge_key`, `database_password`, `proxy_password`, `logs_password`,
    /// `host_authority`, `host_key:HOST` or a guest's name.
    pub rotate: Option<String>,
    /// A secret to return as `shown`, named in the same way.
    pub show: Option<String>,
    /// Change the munge key although jobs run.
    #[serde(default)]
    pub end_jobs: bool,
    /// Return the munge key that the controller runs with, for a node that joins it between runs.
    #[serde(default)]
    pub joining: bool,
    /// Whether the run misses some nodes. A new munge key is then refused.
    #[serde(default)]
    pub leaves_nodes_out: bool,
}

impl Request for Args {
    const MODULE: &str = "cluster_secrets";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Host {
    /// Its name in the inventory.
    pub host: String,
    /// Login nodes share one key.
    #[serde(default)]
    pub login: bool,
    /// The names and addresses that its certificate is for.
    #[schemars(length(min = 1))]
    pub principals: Vec<String>,
    /// An existing machine keeps its host key, and its certificate is for that public key.
    #[serde(default)]
    pub own_key: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Secrets {
    /// In base64.
    pub munge_key: Secret,
    /// For Slurm's account in the database.
    pub database_password: Secret,
    /// The public key that signs the host certificates.
    pub host_authority: String,
    /// Each host's private key.
    pub private_keys: BTreeMap<String, Secret>,
    /// Each host's public key.
    pub public_keys: BTreeMap<String, String>,
    /// Each host's certificate.
    pub certificates: BTreeMap<String, String>,
    /// With which Zenith's proxy signs in to the portal.
    pub proxy_password: Secret,
    /// With which the nodes send their logs to control.
    pub logs_password: Secret,
    /// Each with its `name`, `uid`, `password` hash and `admission`.
    pub guests: Vec<Account>,
    /// The guests' names and passphrases, as CSV.
    pub handout: Secret,
    /// The secret that `show` names.
    pub shown: Option<Secret>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Account {
    /// The login name.
    pub name: String,
    /// The uid.
    pub uid: u32,
    /// The passphrase's hash.
    pub password: Secret,
    /// Tells this guest from earlier ones of the name.
    pub admission: String,
}

/// Of the values that override the stored ones.
pub fn check(args: &Args, faults: &mut Faults) {
    if let Some(Err(problem)) = args.munge_key.as_ref().map(check_munge_key) {
        faults.add("secrets_munge_key", problem);
    }
    if let Some(Err(problem)) = args.database_password.as_ref().map(check_password) {
        faults.add("secrets_database_password", problem);
    }
    if let Some(Err(problem)) = args.guest_passphrase.as_ref().map(check_passphrase) {
        faults.add("basic_users_guest_passphrase", problem);
    }
    for (name, key) in &args.host_keys {
        let at = format!("secrets_host_keys.{name}");
        if name != LOGIN && args.hosts.iter().all(|it| it.host != *name) {
            faults.add(
                at,
                "there is no such host; use a provisioned host's name, or `login`",
            );
        } else if let Err(problem) = parse_ssh_key(key) {
            faults.add(at, problem);
        }
    }
}

fn check_munge_key(key: &Secret) -> Result<(), &'static str> {
    let coded: String = key.expose().split_whitespace().collect();
    match BASE64_STANDARD.decode(coded).map(|bytes| bytes.len()) {
        Ok(32..=1024) => Ok(()),
        _ => Err("give the base64 of 32 to 1024 bytes"),
    }
}

/// It stands unquoted in `slurmdbd.conf`, and between quotes in SQL.
fn check_password(password: &Secret) -> Result<(), &'static str> {
    let is_safe = |c: char| c.is_ascii_graphic() && !"#'\"\\".contains(c);
    match password.expose().trim().chars().all(is_safe) && password.expose().trim().len() >= 8 {
        true => Ok(()),
        false => Err("use at least 8 ASCII characters, with no space, quote, backslash or #"),
    }
}

fn check_passphrase(given: &Secret) -> Result<(), &'static str> {
    let text = given.expose().trim();
    // In many countries, a spreadsheet starts a new cell at each semicolon.
    let mut cells = text.split(';').map(|it| it.trim_start_matches([' ', '"']));
    if text.chars().count() < 12 || !is_one_line(text) {
        Err("anybody on the internet may try it; use one line of at least 12 characters")
    } else if cells.any(|cell| cell.starts_with(FORMULA_SIGNS)) {
        Err("a spreadsheet would take it for a formula in guests.csv; \
             use one that has no =, +, - or @ at its start or after a semicolon")
    } else if text.parse::<f64>().is_ok() {
        Err("a spreadsheet would round it as a number in guests.csv; use one that has a word in it")
    } else {
        Ok(())
    }
}

pub fn parse_ssh_key(text: &Secret) -> Result<PrivateKey> {
    let lines = text.expose().trim_start_matches('\u{feff}').trim().lines();
    let key = PrivateKey::from_openssh(Vec::from_iter(lines.map(str::trim)).join("\n"));
    (key.ok().filter(|key| !key.is_encrypted()))
        .context("give a private key in OpenSSH's format, without a passphrase")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passphrase_that_a_spreadsheet_would_change_is_refused() {
        let problem = |text: &str| check_passphrase(&text.to_owned().into()).err();
        for text in [
            "=SUM(1,2)+three",
            " +44 is the code",
            "-rainy-tuesday",
            "@the-workshop",
            "rainy day;=1+1",
        ] {
            assert!(problem(text).unwrap().contains("formula"), "{text}");
        }
        assert!(problem("000123456789012345").unwrap().contains("number"));
        assert_eq!(problem("1+1=2; rainy-day @home"), None);
    }
}

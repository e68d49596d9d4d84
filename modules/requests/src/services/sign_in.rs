//! What the command `muster` needs for signing in.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::PathBuf;

use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::is_plain;

pub const SETTINGS: &str = "/etc/muster/sign-in.json";
pub const EMAIL: &str = "email";

#[derive(Deserialize, Serialize)]
pub struct Settings {
    pub cluster_name: String,
    pub state_dir: PathBuf,
    /// Where control answers sshd's questions.
    pub control: SocketAddr,
}

/// Who is admitted as whom.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Admission {
    /// The claim that names a person. `email` counts only when the provider has verified it. Choose none that people can edit.
    #[serde(default = "email")]
    pub claim: String,
    /// By account, the value of that claim which opens it.
    #[serde(default)]
    pub users: BTreeMap<String, String>,
    /// `NAME@` with this domain opens the account `NAME`, unless `users` gives that to somebody.
    pub domain: Option<String>,
}

fn email() -> String {
    EMAIL.into()
}

impl Admission {
    /// Case counts only in a subject.
    pub fn spelling(&self, value: &str) -> String {
        match &*self.claim {
            "sub" => value.trim().into(),
            _ => value.trim().to_ascii_lowercase(),
        }
    }

    pub fn account_of<'a>(&'a self, value: &'a str) -> Option<&'a str> {
        if let Some((name, _)) = self.users.iter().find(|(_, it)| self.spelling(it) == value) {
            return Some(name);
        }
        let (name, domain) = value.rsplit_once('@')?;
        let is_ours = domain.eq_ignore_ascii_case(self.domain.as_deref()?.trim());
        (is_ours && is_plain(name, "-_.") && !self.users.contains_key(name)).then_some(name)
    }

    pub fn check(&self, variable: &str, faults: &mut Faults) {
        if self.users.is_empty() && self.domain.is_none() {
            faults.add(variable, "it admits nobody; give `users`, `domain` or both");
        }
        if self.domain.iter().any(|it| !is_plain(it.trim(), "-.")) {
            faults.add(
                format!("{variable}.domain"),
                "give the part after the @, such as example.org",
            );
        }
        let mut seen = BTreeSet::new();
        for (name, value) in &self.users {
            let at = format!("{variable}.users.{name}");
            if name.contains('@') && !value.contains('@') {
                faults.add(
                    at,
                    "put the account first, as in `alice: alice@example.org`",
                );
            } else if value.trim().is_empty() || !seen.insert(self.spelling(value)) {
                faults.add(at, "give each account a value of its own");
            }
        }
    }
}

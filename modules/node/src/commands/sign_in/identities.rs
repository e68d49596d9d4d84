//! Which account a person at the site's single sign-on has.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use muster_requests::directory::IDS;
use muster_requests::sign_in::{Admission, EMAIL};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::store::Kept;

/// By account. Institutions give an address to a new person, but never a subject.
#[derive(Default, Serialize, Deserialize)]
pub struct Identities {
    users: BTreeMap<String, Identity>,
}

impl Kept for Identities {
    const FILE: &str = "sso.json";
}

#[derive(Serialize, Deserialize)]
struct Identity {
    uid: u32,
    issuer: String,
    claim: String,
    subject: String,
}

pub fn is_guest(name: &str) -> bool {
    name.strip_prefix("guest")
        .is_some_and(|number| number.len() == 3 && number.bytes().all(|it| it.is_ascii_digit()))
}

impl Identities {
    /// The error is for the user to read. The portal then refuses an account that is no person's.
    pub fn admit(
        &mut self,
        admission: &Admission,
        claims: &Map<String, Value>,
        account: impl Fn(&str) -> Result<(String, u32)>,
    ) -> Result<String> {
        let text = |name: &str| {
            let value = claims.get(name).and_then(Value::as_str);
            value.with_context(|| {
                format!("Your institution has not sent your {name}. Tell an admin.")
            })
        };
        let claim = admission.spelling(text(&admission.claim)?);
        // Some providers send it as text.
        let is_verified = claims
            .get("email_verified")
            .is_some_and(|it| *it == true || *it == "true");
        ensure!(
            admission.claim != EMAIL || is_verified,
            "Your institution has not verified the address {claim}."
        );
        let no_account =
            || format!("{claim} has no account on this cluster. Ask an admin for one.");
        let name = admission.account_of(&claim).filter(|it| !is_guest(it));
        // getent takes a number for a uid, and a directory may take other spellings.
        let found = name.and_then(|name| account(name).ok().filter(|(spelt, _)| spelt == name));
        // People in the cluster's own directory have chosen their names themselves.
        let found =
            found.filter(|(name, uid)| admission.users.contains_key(name) || !IDS.contains(uid));
        let (name, uid) = found.with_context(no_account)?;
        let new = Identity {
            uid,
            issuer: text("iss")?.into(),
            claim,
            subject: text("sub")?.into(),
        };
        if let Some(old) = self.users.get(&name) {
            // Any other difference is the inventory's doing.
            let is_as_before = (old.uid, &old.issuer, &old.claim) == (uid, &new.issuer, &new.claim);
            ensure!(
                !is_as_before || old.subject == new.subject,
                "The account {name} belongs to somebody who had {} before you. \
                 If that was you, ask an admin to run `muster sso forget {name}`.",
                new.claim
            );
        }
        self.users.insert(name.clone(), new);
        Ok(name)
    }

    pub fn forget(&mut self, name: &str) -> Result<()> {
        let identity = self.users.remove(name).map(drop);
        identity.with_context(|| format!("nobody has signed in as {name} through portal_oidc"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn admitted(
        all: &mut Identities,
        subject: &str,
        email: &str,
        verified: bool,
    ) -> Option<String> {
        let admission = json!({"domain": "Example.org", "users": {"bob": "Robert@elsewhere.org"}});
        let claims =
            json!({"iss": "here", "sub": subject, "email": email, "email_verified": verified});
        let account = |name: &str| {
            Ok((
                name.replace("2001", "alice"),
                if name == "joined" { IDS.start } else { 2001 },
            ))
        };
        let admission = serde_json::from_value(admission).unwrap();
        all.admit(&admission, claims.as_object().unwrap(), account)
            .ok()
    }

    #[test]
    fn a_claim_opens_only_the_account_that_the_inventory_gives_it() {
        let account = |email| admitted(&mut Identities::default(), "1", email, true);
        assert_eq!(account("Alice@example.org").unwrap(), "alice");
        assert_eq!(account("robert@elsewhere.org").unwrap(), "bob");
        for email in [
            "bob@example.org",
            "joined@example.org",
            "2001@example.org",
            "guest001@example.org",
            "alice@notexample.org",
            "alice@example.org.evil.test",
            "alice@evil.test@example.org",
            "\u{212a}im@example.org",
            "alice",
        ] {
            assert_eq!(account(email), None, "{email}");
        }
        assert_eq!(
            admitted(&mut Identities::default(), "1", "alice@example.org", false),
            None
        );
    }

    #[test]
    fn the_next_holder_of_an_address_does_not_get_the_account() {
        let mut all = Identities::default();
        let tries =
            ["1", "2", "1"].map(|it| admitted(&mut all, it, "alice@example.org", true).is_some());
        assert_eq!(tries, [true, false, true]);
        all.forget("alice").unwrap();
        assert!(admitted(&mut all, "2", "alice@example.org", true).is_some());
    }
}

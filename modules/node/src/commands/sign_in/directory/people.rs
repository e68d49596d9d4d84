//! Who has an account, who asks for one, and who is invited. Nothing here does any I/O.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use muster_requests::directory::{IDS, Settings, Signup};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::super::codes::{digest, new_secret};
use super::super::identities::is_guest;
use super::super::store::Kept;
use super::fields;

const DAY: i64 = 86400;
const INVITATION_DAYS: i64 = 7;
const REQUEST_DAYS: i64 = 30;
const MOST_REQUESTS: usize = 1000;
/// A class may share an address.
const MOST_REQUESTS_OF_AN_ADDRESS: usize = 100;

pub struct Cluster<'a> {
    pub settings: &'a Settings,
    pub now: i64,
    pub is_known: &'a dyn Fn(&str) -> bool,
    pub homes: &'a dyn Fn() -> Result<Vec<(String, u32)>>,
}

/// Nobody is ever taken out, so no name and no id is used twice.
#[derive(Default, Serialize, Deserialize)]
pub struct People {
    pub users: BTreeMap<String, Person>,
    requests: BTreeMap<String, Waiting>,
    /// By the digest of each one's key.
    invitations: BTreeMap<String, Invitation>,
}

impl Kept for People {
    const FILE: &str = "directory.json";
}

#[derive(Default, Serialize, Deserialize)]
pub struct Person {
    pub uid: u32,
    pub full_name: String,
    email: String,
    /// Its hash.
    pub password: String,
    pub keys: Vec<String>,
    pub projects: BTreeSet<String>,
    pub is_locked: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Waiting {
    person: Person,
    address: String,
    expires: i64,
}

#[derive(Serialize, Deserialize)]
struct Invitation {
    /// For somebody who has an account, it sets a new password.
    name: Option<String>,
    expires: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Application {
    /// An invitation's, or empty.
    key: String,
    name: String,
    full_name: String,
    email: String,
    password: String,
    address: String,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Joined {
    Admitted(String),
    Waiting(String),
    NewPassword(String),
}

/// A link that is copied from a mail may have the sentence's full stop.
fn digest_of_link(key: &str) -> String {
    digest(key.trim_matches(|c: char| !c.is_ascii_alphanumeric()))
}

impl People {
    pub fn forget_expired(&mut self, now: i64) {
        self.requests.retain(|_, it| it.expires > now);
        self.invitations.retain(|_, it| it.expires > now);
    }

    pub fn person(&mut self, name: &str) -> Result<&mut Person> {
        (self.users.get_mut(name))
            .with_context(|| format!("The cluster's directory has no {name}."))
    }

    /// Returns the link.
    pub fn invite(&mut self, name: Option<&str>, cluster: &Cluster) -> Result<String> {
        let name = name
            .filter(|it| !it.trim().is_empty())
            .map(fields::name)
            .transpose()?;
        if let Some(name) = &name {
            self.uid_for(name, true, cluster)?;
        }
        self.add_link(name, cluster)
    }

    /// Returns the link.
    pub fn offer_new_password(&mut self, name: &str, cluster: &Cluster) -> Result<String> {
        self.person(name)?;
        self.add_link(Some(name.into()), cluster)
    }

    fn add_link(&mut self, name: Option<String>, cluster: &Cluster) -> Result<String> {
        let expires = cluster.now + INVITATION_DAYS * DAY;
        let (invitation, key) = (Invitation { name, expires }, new_secret());
        self.check_invitation(&invitation, cluster)?;
        self.invitations.insert(digest(&key), invitation);
        Ok(format!("{}/hub/join?key={key}", cluster.settings.url))
    }

    /// Of that user, or with an empty name those that are for nobody in particular.
    pub fn withdraw_links(&mut self, name: &str) {
        self.invitations
            .retain(|_, it| it.name.as_deref().unwrap_or_default() != name);
    }

    fn open_links(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for invitation in self.invitations.values() {
            *counts
                .entry(invitation.name.as_deref().unwrap_or_default())
                .or_default() += 1;
        }
        counts
    }

    fn check_invitation(&self, invitation: &Invitation, cluster: &Cluster) -> Result<()> {
        match invitation.name.as_ref().and_then(|it| self.users.get(it)) {
            Some(person) => ensure!(!person.is_locked, "That account is locked."),
            None => ensure!(
                cluster.settings.signup != Signup::Closed,
                "Nobody can join while directory_signup is closed."
            ),
        }
        Ok(())
    }

    fn invitation(&self, key: &str, cluster: &Cluster) -> Result<&Invitation> {
        let invitation = self.invitations.get(&digest_of_link(key));
        let invitation =
            invitation.context("That link has been used, or is too old. If you have just used it, sign in. Otherwise ask for a new one.")?;
        self.check_invitation(invitation, cluster)
            .map(|()| invitation)
    }

    pub fn describe_invitation(&self, key: &str, cluster: &Cluster) -> Result<Value> {
        let name = &self.invitation(key, cluster)?.name;
        Ok(
            json!({"name": name, "has_account": name.as_ref().is_some_and(|it| self.users.contains_key(it))}),
        )
    }

    /// The id that a new user of this name would get. A name that the inventory trusts needs an invitation that has it.
    fn uid_for(&self, name: &str, is_named: bool, cluster: &Cluster) -> Result<u32> {
        let homes = (cluster.homes)()?;
        let own_home = homes
            .iter()
            .find(|(home, _)| home == name)
            .map(|(_, uid)| *uid);
        let is_promised = || {
            cluster.settings.reserved.contains(name)
                || self
                    .invitations
                    .values()
                    .any(|it| it.name.as_deref() == Some(name))
        };
        let is_free = |uid: &u32| IDS.contains(uid) && !(cluster.is_known)(&uid.to_string());
        // It has outlasted its user in a restore of an older backup.
        let is_left_behind =
            |uid: &u32| is_named && is_free(uid) && self.users.values().all(|it| it.uid != *uid);
        ensure!(
            !(self.users.contains_key(name) || is_guest(name) || (cluster.is_known)(name))
                && (is_named || !is_promised())
                && own_home.iter().all(is_left_behind),
            "The username {name} is taken. Choose another."
        );
        let used = (self.users.values().map(|it| it.uid)).chain(homes.iter().map(|(_, uid)| *uid));
        let first = used
            .filter(|it| IDS.contains(it))
            .max()
            .map_or(IDS.start, |it| it + 1);
        let uid = own_home.or_else(|| (first..IDS.end).find(is_free));
        uid.context("The directory has used all of its ids.")
    }

    pub fn join(&mut self, form: Application, cluster: &Cluster) -> Result<Joined> {
        let invited = match (&*form.key, cluster.settings.signup) {
            ("", Signup::Approve) => None,
            ("", Signup::Closed | Signup::Invite) => {
                bail!("You need an invitation to join this cluster.")
            }
            (key, _) => Some(self.invitation(key, cluster)?.name.clone()),
        };
        let named = invited.clone().flatten();
        let name = fields::name(named.as_ref().unwrap_or(&form.name))?;
        if let Some(person) = self.users.get_mut(&name).filter(|_| named.is_some()) {
            person.password = fields::password(&form.password, &name)?;
            self.withdraw_links(&name);
            return Ok(Joined::NewPassword(name));
        }
        let uid = self.uid_for(&name, named.is_some(), cluster)?;
        ensure!(
            named.is_some() || !self.requests.contains_key(&name),
            "Somebody has already asked for the username {name}. If that was you, wait for an admin."
        );
        let neighbours = self
            .requests
            .values()
            .filter(|it| it.address == form.address);
        ensure!(
            invited.is_some()
                || (self.requests.len() < MOST_REQUESTS
                    && neighbours.count() < MOST_REQUESTS_OF_AN_ADDRESS),
            "Too many requests wait for an admin. Try again later."
        );
        let person = Person {
            full_name: fields::full_name(&form.full_name)?,
            email: fields::email(&form.email)?,
            password: fields::password(&form.password, &name)?,
            ..Default::default()
        };
        if invited.is_none() {
            let (address, expires) = (form.address, cluster.now + REQUEST_DAYS * DAY);
            self.requests.insert(
                name.clone(),
                Waiting {
                    person,
                    address,
                    expires,
                },
            );
            return Ok(Joined::Waiting(name));
        }
        self.invitations.remove(&digest_of_link(&form.key));
        self.withdraw_links(&name);
        self.requests.remove(&name);
        self.users.insert(name.clone(), Person { uid, ..person });
        Ok(Joined::Admitted(name))
    }

    pub fn take_request(&mut self, name: &str) -> Result<Waiting> {
        (self.requests.remove(name)).with_context(|| format!("No request of {name} waits."))
    }

    pub fn approve(&mut self, name: &str, cluster: &Cluster) -> Result<()> {
        let person = self.take_request(name)?.person;
        let uid = self.uid_for(name, false, cluster)?;
        self.users.insert(name.into(), Person { uid, ..person });
        Ok(())
    }

    pub fn set_lock(&mut self, name: &str, is_locked: bool) -> Result<()> {
        self.person(name)?.is_locked = is_locked;
        self.withdraw_links(name);
        Ok(())
    }

    pub fn set_projects(
        &mut self,
        name: &str,
        projects: BTreeSet<String>,
        settings: &Settings,
    ) -> Result<()> {
        if let Some(unknown) = projects
            .iter()
            .find(|it| !settings.projects.contains_key(*it))
        {
            bail!("basic_users_groups has no project {unknown}.");
        }
        self.person(name)?.projects = projects;
        Ok(())
    }

    /// An empty password stays as it is.
    pub fn change(&mut self, name: &str, password: &str, keys: &str) -> Result<()> {
        let person = self.person(name)?;
        person.keys = fields::keys(keys)?;
        if !password.is_empty() {
            person.password = fields::password(password, name)?;
            self.withdraw_links(name);
        }
        Ok(())
    }

    /// For the admins' page, without the hashes.
    pub fn list(&self, settings: &Settings) -> Value {
        let shown = |(name, it): (&String, &Person)| json!({"name": name, "full_name": it.full_name, "email": it.email, "projects": it.projects, "is_locked": it.is_locked});
        json!({
            "users": Vec::from_iter(self.users.iter().map(shown)),
            "requests": Vec::from_iter(self.requests.iter().map(|(name, it)| shown((name, &it.person)))),
            "links": self.open_links(),
            "projects": Vec::from_iter(settings.projects.keys()),
        })
    }

    pub fn table(&self) -> String {
        let users = (self.users.iter())
            .map(|(name, it)| (name, if it.is_locked { "locked" } else { "active" }, it));
        let requests = self
            .requests
            .iter()
            .map(|(name, it)| (name, "waiting", &it.person));
        let line = |(name, state, it): (&String, &str, &Person)| {
            format!("{name:16} {state:8} {} <{}>\n", it.full_name, it.email)
        };
        users.chain(requests).map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: u32 = IDS.start;

    fn within(signup: Signup, test: impl FnOnce(&mut People, &Cluster)) {
        let settings = Settings {
            url: "https://portal".into(),
            signup,
            projects: BTreeMap::new(),
            reserved: ["boss".into()].into(),
        };
        let cluster = Cluster {
            settings: &settings,
            now: 0,
            is_known: &|key| key == "root" || key == (FIRST + 6).to_string(),
            homes: &|| Ok(vec![("local".into(), 2001), ("lost".into(), FIRST + 5)]),
        };
        test(&mut People::default(), &cluster);
    }

    fn join(people: &mut People, cluster: &Cluster, name: &str, link: &str) -> Result<Joined> {
        let form = Application {
            key: link.rsplit('=').next().unwrap().into(),
            name: name.into(),
            full_name: "A B".into(),
            email: "a@b".into(),
            password: "seven purple kites".into(),
            address: String::new(),
        };
        people.join(form, cluster)
    }

    #[test]
    fn no_name_or_id_of_anybody_else_is_given_out() {
        within(Signup::Approve, |people, cluster| {
            let links = ["boss", "lost"].map(|it| people.invite(Some(it), cluster).unwrap());
            for name in [
                "root", "Boss", "local", "lost", "guest001", "1a", "a,dc=x", "é1",
            ] {
                assert!(join(people, cluster, name, "").is_err(), "{name}");
            }
            assert!(people.invite(Some("local"), cluster).is_err());
            for link in links {
                join(people, cluster, "ignored", &link).unwrap();
            }
            assert_eq!(
                [people.users["boss"].uid, people.users["lost"].uid],
                [FIRST + 7, FIRST + 5]
            );
        });
    }

    #[test]
    fn an_invitation_works_once_for_a_week_and_takes_over_no_account() {
        within(Signup::Invite, |people, cluster| {
            assert!(join(people, cluster, "ada", "").is_err());
            let [first, second] = [(); 2].map(|()| people.invite(None, cluster).unwrap());
            assert_eq!(
                join(people, cluster, " Ada", &first).unwrap(),
                Joined::Admitted("ada".into())
            );
            assert!(
                join(people, cluster, "bob", &first).is_err()
                    && join(people, cluster, "ada", &second).is_err()
            );
            assert!(people.invite(Some("ada"), cluster).is_err());
            let forgotten = people.offer_new_password("ada", cluster).unwrap();
            people.change("ada", "eight orange kites", "").unwrap();
            assert!(join(people, cluster, "ada", &forgotten).is_err());
            people.forget_expired(INVITATION_DAYS * DAY);
            assert!(join(people, cluster, "bob", &second).is_err());
        });
        within(Signup::Closed, |people, cluster| {
            assert!(people.invite(None, cluster).is_err())
        });
    }
}

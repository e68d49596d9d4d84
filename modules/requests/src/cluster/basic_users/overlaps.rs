//! Homes that several accounts have, or that hold other homes.
//!
//! That is usual for service accounts and a slip for people, so the list must leave no doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use muster_protocol::faults::{Faults, some_of};

use super::user::User;

const FOR_SERVICE_ACCOUNTS: &str = "Service accounts may have such a home: give each `home` and \
     `system: true` (or `generate_ssh_key: false`), and no `public_key`";

#[derive(Clone)]
pub struct CommonHome {
    /// The accounts whose home it is.
    pub uids: BTreeSet<u32>,
    pub holds_homes: bool,
}

/// By path. Their accounts get no ssh key, since one `authorized_keys` would admit to all of them.
pub fn common_homes(users: &mut [User], faults: &mut Faults) -> BTreeMap<String, CommonHome> {
    let mut residents: BTreeMap<&Path, Vec<&User>> = BTreeMap::new();
    for user in users.iter().filter(|user| user.creates_home()) {
        let home = Path::new(&user.home);
        residents.entry(home).or_default().push(user);
    }
    let mut nested: BTreeMap<&Path, Vec<&User>> = BTreeMap::new();
    for (home, users) in &residents {
        let mut above = home.ancestors().skip(1);
        if let Some(outer) = above.find(|folder| residents.contains_key(folder)) {
            nested.entry(outer).or_default().extend(users);
        }
    }

    let mut common = BTreeMap::new();
    for (home, residents) in &residents {
        let inside = nested.get(home).map_or(&[][..], Vec::as_slice);
        if residents.len() == 1 && inside.is_empty() {
            continue;
        }
        let (first, home) = (residents[0], &residents[0].home);
        let entries = |users: &[&User]| some_of(users.iter().map(|user| &user.at));
        if residents.iter().all(|user| user.is_service_account())
            && inside.iter().all(|user| user.names_home)
        {
            let uids = residents.iter().map(|user| user.uid).collect();
            let holds_homes = !inside.is_empty();
            common.insert(home.clone(), CommonHome { uids, holds_homes });
        } else if inside.is_empty() {
            let problem = format!(
                "home {home} is also that of {}; give each its own",
                first.at
            );
            faults.add(
                entries(&residents[1..]),
                format!("{problem}. {FOR_SERVICE_ACCOUNTS}"),
            );
        } else {
            let problem = format!(
                "home {home} holds the home of {}; put one of them elsewhere, or set \
                 `create_home: false` here. {FOR_SERVICE_ACCOUNTS}, and name the homes inside it in `home`",
                entries(inside)
            );
            faults.add(entries(residents), problem);
        }
    }
    for user in users {
        if user.creates_home() && common.contains_key(&user.home) {
            user.key_file = None;
        }
    }
    common
}

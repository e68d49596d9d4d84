//! A user's password and expiry. What the list never set is left as it is found.

use std::collections::BTreeSet;

use muster_requests::basic_users::UpdatePassword;
use muster_requests::basic_users::roster::User;

use super::accounts::{EXPIRY, LAST_CHANGE, MAX_DAYS, MIN_DAYS, NAME, PASSWORD};
use super::memory::{Lock, Record, ShadowKey};

pub const SECONDS_PER_DAY: u64 = 86_400;
/// Not `!`, which makes an sshd without PAM refuse keys too.
const NO_PASSWORD: &str = "*";
/// Day 0 means "never" to some programs.
const LONG_AGO: u64 = 1;

pub fn blank(name: &str) -> Vec<String> {
    let mut row = vec![String::new(); 9];
    row[NAME] = name.into();
    row[PASSWORD] = NO_PASSWORD.into();
    row
}

/// The user's line, and the keys of the list that shaped it.
pub fn entry(
    user: &User,
    found: Option<Vec<String>>,
    earlier: &Record,
    today: u64,
) -> (Vec<String>, BTreeSet<ShadowKey>) {
    let settings = &user.settings;
    let is_new = found.is_none();
    let mut row = found.unwrap_or_else(|| blank(&user.name));
    if let Some(lock) = earlier.lock.as_ref().filter(|_| !is_new) {
        row[EXPIRY] = lock.expiry.clone();
        set_password_lock(&mut row, lock.password_locked);
    }
    let mut keys = BTreeSet::new();
    // Whether the key is set now or has just been dropped.
    let mut governs = |key, is_set: bool| {
        keys.extend(is_set.then_some(key));
        is_set || earlier.shadow_keys.contains(&key)
    };

    let given = settings.password.as_ref().map(|hash| hash.expose().trim());
    let enforced = settings.update_password != Some(UpdatePassword::OnCreate);
    if (enforced && governs(ShadowKey::Password, given.is_some())) || is_new {
        let hash = given.unwrap_or(NO_PASSWORD);
        if is_new || hash.trim_start_matches('!') != row[PASSWORD].trim_start_matches('!') {
            row[LAST_CHANGE] = today.to_string();
        }
        row[PASSWORD] = hash.to_owned();
    }
    if governs(ShadowKey::PasswordLock, settings.password_lock.is_some()) {
        let given_locked = given.is_some_and(|hash| enforced && hash.starts_with('!'));
        set_password_lock(&mut row, settings.password_lock.unwrap_or(given_locked));
    }

    let expiry = settings.expires.map(|seconds| match seconds < 0.0 {
        true => -1,
        false => (seconds as u64 / SECONDS_PER_DAY).max(LONG_AGO) as i32,
    });
    let (least, most) = (settings.password_expire_min, settings.password_expire_max);
    for (key, field, days) in [
        (ShadowKey::PasswordExpireMin, MIN_DAYS, least),
        (ShadowKey::PasswordExpireMax, MAX_DAYS, most),
        (ShadowKey::Expires, EXPIRY, expiry),
    ] {
        if governs(key, days.is_some()) {
            let days = days.filter(|days| *days >= 0);
            row[field] = days.map(|days| days.to_string()).unwrap_or_default();
        }
    }
    (row, keys)
}

/// Whether the new line ends an expiry that has passed, or a lock that the list had put on the password.
pub fn lets_back_in(old: &[String], new: &[String], earlier: &Record, today: u64) -> bool {
    let has_expired = |row: &[String]| row[EXPIRY].parse().is_ok_and(|day: u64| day <= today);
    let is_locked = |row: &[String]| row[PASSWORD].starts_with('!');
    let was_held = earlier.shadow_keys.contains(&ShadowKey::PasswordLock) && is_locked(old);
    (has_expired(old) && !has_expired(new)) || (was_held && !is_locked(new))
}

/// Expires the account, since a locked password alone lets ssh keys in. Returns how to undo it.
pub fn lock(row: &mut [String]) -> Lock {
    let before = Lock {
        expiry: std::mem::replace(&mut row[EXPIRY], LONG_AGO.to_string()),
        password_locked: row[PASSWORD].starts_with('!'),
    };
    set_password_lock(row, true);
    before
}

fn set_password_lock(row: &mut [String], locked: bool) {
    row[PASSWORD] = match (locked, row[PASSWORD].trim_start_matches('!')) {
        _ if locked == row[PASSWORD].starts_with('!') => return,
        (true, hash) => format!("!{hash}"),
        // An empty field would let anyone in.
        (false, "") => NO_PASSWORD.into(),
        (false, hash) => hash.into(),
    };
}

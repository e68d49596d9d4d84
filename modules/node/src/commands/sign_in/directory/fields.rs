//! What people type about themselves. Each error is for them to read.

use anyhow::{Context, Result, anyhow, ensure};
use muster_requests::text::is_one_line;
use sha_crypt::{Params, PasswordHasher, ShaCrypt};
use ssh_key::PublicKey;
use ssh_key::rand_core::{OsRng, RngCore};

const SHORTEST_PASSWORD: usize = 12;
/// In bytes. `crypt` takes no more than 511.
const LONGEST_PASSWORD: usize = 256;
const ROUNDS: u32 = 200_000;
const MOST_KEYS: usize = 20;
const LONGEST_KEY: usize = 4096;
const LONGEST_TEXT: usize = 200;

/// Phones capitalise the first letter.
pub fn name(typed: &str) -> Result<String> {
    let name = typed.trim().to_ascii_lowercase();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    ensure!(
        (2..=32).contains(&name.len())
            && name.starts_with(char::is_alphabetic)
            && name.chars().all(is_allowed),
        "A username has 2 to 32 letters from a to z, digits, - and _, and starts with a letter."
    );
    Ok(name)
}

/// A colon would end its field of `passwd`.
pub fn full_name(typed: &str) -> Result<String> {
    let text = typed.trim();
    ensure!(
        (1..=LONGEST_TEXT).contains(&text.len()) && is_one_line(text) && !text.contains(':'),
        "Give your full name, without a colon."
    );
    Ok(text.into())
}

pub fn email(typed: &str) -> Result<String> {
    let text = typed.trim();
    ensure!(
        text.len() <= LONGEST_TEXT
            && text.contains('@')
            && is_one_line(text)
            && !text.contains(' '),
        "Give one mail address."
    );
    Ok(text.into())
}

/// Returns its hash.
pub fn password(typed: &str, name: &str) -> Result<String> {
    let password = typed.trim();
    ensure!(
        password.chars().count() >= SHORTEST_PASSWORD
            && password.len() <= LONGEST_PASSWORD
            && is_one_line(password),
        "A password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters. A few words make a good one."
    );
    let rest = password.to_lowercase().replace(name, "");
    ensure!(
        std::collections::BTreeSet::from_iter(rest.chars()).len() > 5,
        "That password is too easy to guess. A few words make a good one."
    );
    let mut salt = [0; 12];
    OsRng.fill_bytes(&mut salt);
    let failure = |error: &dyn std::fmt::Display| anyhow!("cannot hash a password: {error}");
    let hasher = ShaCrypt::from(Params::new(ROUNDS).map_err(|it| failure(&it))?);
    let hash = hasher.hash_password_with_salt(password.as_bytes(), &salt);
    Ok(hash.map_err(|it| failure(&it))?.to_string())
}

pub fn keys(typed: &str) -> Result<Vec<String>> {
    ensure!(
        !typed.contains("PRIVATE KEY"),
        "That is a private key, which must stay with you. Give the file that ends in .pub."
    );
    let mut keys = Vec::new();
    for (line, number) in typed
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .zip(1..)
    {
        if line.is_empty() || keys.iter().any(|it| it == line) {
            continue;
        }
        let key = PublicKey::from_openssh(line).ok();
        key.filter(|_| line.len() <= LONGEST_KEY && is_one_line(line))
            .with_context(|| {
                format!(
                    "Line {number} is no public key. One looks like `ssh-ed25519 AAAA... comment`; `ssh-keygen -i` converts PuTTY's."
                )
            })?;
        keys.push(line.to_owned());
        ensure!(keys.len() <= MOST_KEYS, "You can have {MOST_KEYS} keys.");
    }
    Ok(keys)
}

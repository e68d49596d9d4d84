//! Checks the fields of one user or group.

use std::fmt::Display;
use std::path::{Component, Path, PathBuf};

use muster_protocol::faults::Faults;

use super::args::{KeyType, Settings};

const LONGEST_NAME: usize = 32;
const LONGEST_FIELD: usize = 512;

pub struct Entry<'a> {
    /// How a fault names it.
    pub at: String,
    faults: &'a mut Faults,
}

impl<'a> Entry<'a> {
    pub fn new(list: &str, index: usize, name: &str, faults: &'a mut Faults) -> Self {
        if is_name(name) {
            let at = format!("{list}[{index}] ({name})");
            return Self { at, faults };
        }
        let at = format!("{list}[{index}]");
        let mut entry = Self { at, faults };
        let problem = format!(
            "must be 1 to {LONGEST_NAME} letters, digits, `_`, `-` and `.`, \
             not only digits, and not begin with `-` or `.`"
        );
        entry.fault("name", problem);
        entry
    }

    pub fn fault(&mut self, key: &str, problem: impl Display) {
        self.faults.add(&self.at, format_args!("`{key}` {problem}"));
    }

    /// 65535 and 2^32 - 1 mean "no id" to the kernel, and many programs misread one above 2^31.
    pub fn check_id(&mut self, key: &str, id: u32) {
        if id == u32::from(u16::MAX) || i32::try_from(id).is_err() {
            self.fault(key, "must be below 2147483648 and not 65535");
        }
    }

    fn check_field(&mut self, key: &str, text: &str) {
        if text.contains(|c: char| c == ':' || c.is_control()) {
            self.fault(
                key,
                "holds a colon, newline or control character; remove it",
            );
        } else if text.len() > LONGEST_FIELD {
            self.fault(key, format_args!("is longer than {LONGEST_FIELD} bytes"));
        }
    }

    pub fn path(&mut self, key: &str, text: &str) -> String {
        self.check_field(key, text);
        let path = Path::new(text.trim());
        if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
            self.fault(key, "must be an absolute path without `..`");
        }
        let tidy: PathBuf = path.components().collect();
        tidy.to_string_lossy().into_owned()
    }

    pub fn check_settings(&mut self, settings: &Settings) {
        self.check_field("comment", settings.comment.as_deref().unwrap_or_default());
        self.check_field("group", settings.group.as_deref().unwrap_or_default());
        for group in settings.groups.iter().flatten() {
            self.check_field("groups", group);
        }
        if let Some(skeleton) = &settings.skeleton {
            self.path("skeleton", skeleton);
        }
        if let Some(password) = &settings.password {
            self.check_field("password", password.expose());
            if !is_hash(password.expose()) {
                let problem = "is not a hash; use Ansible's `password_hash` filter or `mkpasswd`";
                self.fault("password", problem);
            }
        }
        let is_context = |text: &String| text.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !settings.seuser.iter().all(is_context) {
            self.fault("seuser", "must be letters, digits and `_`");
        }
        if settings
            .expires
            .is_some_and(|seconds| seconds > 253_402_300_799.0)
        {
            self.fault("expires", "is past the year 9999; give seconds since 1970");
        }
    }

    pub fn key_file(&mut self, settings: &Settings, home: &str) -> PathBuf {
        let key_type = settings.ssh_key_type.unwrap_or(KeyType::Ed25519);
        match (key_type, settings.ssh_key_bits.filter(|bits| *bits != 0)) {
            (KeyType::Rsa, Some(..1024 | 16385..)) => {
                self.fault("ssh_key_bits", "must be from 1024 to 16384 for rsa");
            }
            (KeyType::Ecdsa, Some(bits)) if ![256, 384, 521].contains(&bits) => {
                self.fault("ssh_key_bits", "must be 256, 384 or 521 for ecdsa");
            }
            _ => {}
        }
        let mut comment = settings.ssh_key_comment.iter();
        if comment.any(|text| text.contains(char::is_control)) {
            let problem = "holds a newline or control character; remove it";
            self.fault("ssh_key_comment", problem);
        }
        let Some(given) = &settings.ssh_key_file else {
            return format!(".ssh/id_{}", key_type.name()).into();
        };
        self.check_field("ssh_key_file", given);
        let path = Path::new(given.trim());
        let mut prefixes = [home, "~", "."].into_iter();
        let inside = prefixes.find_map(|prefix| path.strip_prefix(prefix).ok());
        let inside = inside.unwrap_or(path);
        let descends = |part| matches!(part, Component::Normal(_));
        if inside.file_name().is_none() || !inside.components().all(descends) {
            self.fault("ssh_key_file", "must be a file inside the home");
        }
        inside.to_owned()
    }
}

pub fn is_name(name: &str) -> bool {
    let stem = name.strip_suffix('$').unwrap_or(name);
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    name.len() <= LONGEST_NAME
        && stem.chars().all(allowed)
        && !stem.starts_with(['-', '.'])
        && !stem.chars().all(|c| c.is_ascii_digit())
}

/// A crypt(5) hash, perhaps locked, or one of the marks for "no password".
fn is_hash(password: &str) -> bool {
    let hash = password.trim_start_matches(['!', '*']);
    hash.is_empty() || (hash.starts_with('$') && hash.matches('$').count() >= 3)
}

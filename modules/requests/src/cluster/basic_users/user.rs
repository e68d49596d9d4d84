//! One user of the list, with the defaults applied.

use std::path::PathBuf;

use super::args::Settings;
use super::authorized_keys::Key;

pub struct User {
    /// How a fault names the entry.
    pub at: String,
    pub name: String,
    /// Zero for an absent user who is listed without one.
    pub uid: u32,
    pub home: String,
    /// The entry itself has `home`.
    pub names_home: bool,
    /// What tells a guest from earlier ones of the name.
    pub admission: Option<String>,
    pub shell: String,
    pub keys: Vec<Key>,
    /// Relative to the home; `None` when no key is to be generated.
    pub key_file: Option<PathBuf>,
    pub hides_directory: bool,
    pub settings: Settings,
}

impl User {
    pub fn primary_group(&self) -> &str {
        self.settings.group.as_deref().map_or(&self.name, str::trim)
    }

    pub fn other_groups(&self) -> impl Iterator<Item = &str> {
        let groups = self.settings.groups.iter().flatten();
        groups
            .map(|name| name.trim())
            .filter(|name| !name.is_empty())
    }

    pub fn creates_home(&self) -> bool {
        self.settings.create_home != Some(false)
    }

    /// Its entry names its home, and asks for no way in by ssh key.
    pub fn is_service_account(&self) -> bool {
        let asks_for_key = match self.settings.system {
            Some(true) => self.settings.generate_ssh_key == Some(true),
            _ => self.key_file.is_some(),
        };
        self.names_home && self.keys.is_empty() && !asks_for_key
    }

    pub fn non_unique(&self) -> bool {
        self.settings.non_unique == Some(true)
    }
}

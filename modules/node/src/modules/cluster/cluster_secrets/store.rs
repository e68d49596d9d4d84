//! The file on the state volume that holds every generated secret.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use muster_protocol::Secret;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::system::files::file::{self, Access};

const FORMAT: u64 = 1;
/// What the roles put on the volume once they have the secrets.
const LATER_FOLDERS: [&str; 2] = ["mariadb", "slurm"];
const MIGRATED: &str = ".migrated";

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Stored {
    pub munge_key: Option<Secret>,
    pub passwords: BTreeMap<String, Secret>,
    /// Their passphrases.
    pub guests: BTreeMap<String, Secret>,
    /// What tells each guest from earlier ones of the name. It is empty for a guest of the first release.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub guest_admissions: BTreeMap<String, String>,
    /// The first guest's password hash while all have one passphrase, which tells when that changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_guest_hash: Option<Secret>,
    pub host_authority: Option<Secret>,
    pub login_host_key: Option<Secret>,
    pub host_keys: BTreeMap<String, Secret>,
}

impl Stored {
    /// One that is missing is generated.
    pub fn password(&mut self, name: &str) -> &Secret {
        let entry = self.passwords.entry(name.into());
        entry.or_insert_with(super::keys::new_password)
    }
}

pub struct Store {
    path: PathBuf,
    /// Two first runs must not each make their own secrets.
    _lock: File,
}

impl Store {
    pub fn open(state_dir: &Path) -> Result<(Self, Stored)> {
        let lock = File::open(state_dir)?;
        lock.lock()?;
        let path = state_dir.join("muster/secrets.json");
        let shown = path.display();
        let stored = match file::read(&path)? {
            Some(found) => parse(&found.bytes).with_context(|| format!("cannot use {shown}"))?,
            None if LATER_FOLDERS.iter().any(|it| state_dir.join(it).exists()) => bail!(
                "{shown} is missing, although the volume holds this cluster's state. Restore the file; \
                 or, to give the cluster new secrets and host keys, write {{\"format\": 1}} to it"
            ),
            None => match other_database(state_dir, 2) {
                Some(folder) => bail!(
                    "{} is another tool's database, and Slurm would start without its job history. \
                     Dump it, and rename it to end in {MIGRATED}; docs/migration.md has the steps",
                    folder.display()
                ),
                None => Stored::default(),
            },
        };
        Ok((Self { path, _lock: lock }, stored))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn save(&self, stored: &Stored) -> Result<()> {
        let mut folder = DirBuilder::new();
        (folder.recursive(true).mode(0o700)).create(self.path.with_file_name(""))?;
        let mut value = serde_json::to_value(stored)?;
        value["format"] = FORMAT.into();
        file::write(
            &self.path,
            format!("{value:#}\n").as_bytes(),
            Access::own(0o600),
        )
    }
}

/// The data folder of a MySQL or MariaDB, up to `depth` folders down.
fn other_database(folder: &Path, depth: u32) -> Option<PathBuf> {
    if folder.join("ibdata1").exists() {
        return Some(folder.to_owned());
    }
    let depth = depth.checked_sub(1)?;
    let entries = folder.read_dir().ok()?.flatten();
    let mut waiting = entries.filter(|it| !it.file_name().to_string_lossy().ends_with(MIGRATED));
    waiting.find_map(|it| other_database(&it.path(), depth))
}

/// Serde's own message could quote a secret.
fn parse(bytes: &[u8]) -> Result<Stored> {
    const DAMAGED: &str = "it is damaged; restore it from a backup";
    let value: Value = serde_json::from_slice(bytes).ok().context(DAMAGED)?;
    let format = value["format"].as_u64().context(DAMAGED)?;
    ensure!(
        format == FORMAT,
        "a newer Muster wrote it; upgrade this one"
    );
    serde_json::from_value(value).ok().context(DAMAGED)
}

//! What one task of a run leaves for the next, in the run's private folder, which Ansible removes at its end.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How the run has gone on one host.
#[derive(Default, Deserialize, Serialize)]
pub struct HostOutcome {
    pub changed: bool,
    pub failure: Option<String>,
    /// What later tasks have as `muster_facts`.
    pub facts: Map<String, Value>,
}

pub struct Handover(PathBuf);

impl Handover {
    pub fn in_folder(run_folder: &Path) -> Self {
        Self(run_folder.join("muster"))
    }

    /// `name` may have folders.
    pub fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.0.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, serde_json::to_vec(value)?)?)
    }

    /// Each value is read once.
    pub fn take<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let bytes = fs::read(self.0.join(name)).ok()?;
        fs::remove_file(self.0.join(name)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Takes all that are in a folder, and returns their names.
    pub fn take_all(&self, folder: &str) -> Vec<String> {
        let entries = Vec::from_iter(
            fs::read_dir(self.0.join(folder))
                .into_iter()
                .flatten()
                .flatten(),
        );
        let taken = entries
            .into_iter()
            .filter(|entry| fs::remove_file(entry.path()).is_ok());
        taken
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }

    /// Ansible runs a role's task for several hosts at once, and one of those does the work of all.
    pub fn turn(&self) -> Result<File> {
        self.put("turn", &())?;
        let file = File::open(self.0.join("turn"))?;
        file.lock().map(|()| Ok(file))?
    }
}

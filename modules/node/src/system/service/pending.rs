//! Remembers that units have yet to see new files, from before the first is written until they have.
//! It is kept in `/run`, since a boot starts every unit afresh.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use muster_requests::node_service::Notify;

const FOLDER: &str = "/run/muster";

pub struct Pending(PathBuf);

impl Pending {
    pub fn of(service: &str) -> Self {
        Self(Path::new(FOLDER).join(format!("{service}.pending")))
    }

    pub fn get(&self) -> Option<Notify> {
        let text = fs::read(&self.0).ok()?;
        Some(serde_json::from_slice(&text).unwrap_or(Notify::Restart))
    }

    pub fn set(&self, notify: Option<Notify>) -> Result<()> {
        match notify {
            Some(notify) => {
                fs::create_dir_all(FOLDER)?;
                Ok(fs::write(&self.0, serde_json::to_vec(&notify)?)?)
            }
            None if self.0.exists() => Ok(fs::remove_file(&self.0)?),
            None => Ok(()),
        }
    }
}

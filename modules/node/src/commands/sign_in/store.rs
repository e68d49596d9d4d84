//! The files on the state volume, of which a backup has each.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_requests::sign_in::{SETTINGS, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::system::files::file::sync_folders;
use crate::system::files::stored::Stored;

pub trait Kept: Serialize + DeserializeOwned + Default {
    const FILE: &str;
}

pub fn settings() -> Result<Settings> {
    let text = fs::read(SETTINGS).context("this node runs neither mfa nor the portal")?;
    Ok(serde_json::from_slice(&text)?)
}

fn path<K: Kept>() -> Result<PathBuf> {
    let folder = settings()?.state_dir.join("muster");
    // A missing volume must not look as if nobody had enrolled.
    ensure!(
        folder.join("secrets.json").exists(),
        "this needs root on the control node, with the state volume mounted"
    );
    Ok(folder.join(K::FILE))
}

fn stored(path: &Path) -> Stored<'_> {
    Stored::private(path, "take it from a backup")
}

pub fn read<K: Kept>() -> Result<K> {
    stored(&path::<K>()?).read()
}

/// One at a time. Nothing is saved when `change` fails.
pub fn edit<K: Kept, T>(change: impl FnOnce(&mut K) -> Result<T>) -> Result<T> {
    let path = path::<K>()?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    let stored = stored(&path);
    let mut kept: K = stored.read()?;
    let before = stored.text(&kept)?;
    let outcome = change(&mut kept)?;
    if stored.text(&kept)? != before {
        stored.write(&kept)?;
        sync_folders()?;
    }
    Ok(outcome)
}

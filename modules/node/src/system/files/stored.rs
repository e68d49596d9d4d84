//! A JSON file of Muster's own, which has a format number.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::system::files::file::{self, Access};

pub struct Stored<'a> {
    pub path: &'a Path,
    pub format: u32,
    /// Of a folder that has to be made for it.
    pub folder_mode: u32,
    pub mode: u32,
    /// What to do when it is damaged.
    pub way_out: &'a str,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    contents: T,
}

impl<'a> Stored<'a> {
    /// In its first format, and for root alone.
    pub fn private(path: &'a Path, way_out: &'a str) -> Self {
        Self {
            path,
            format: 1,
            folder_mode: 0o700,
            mode: 0o600,
            way_out,
        }
    }

    /// The default stands for a file that is missing.
    pub fn read<T: DeserializeOwned + Default>(&self) -> Result<T> {
        file::read(self.path)?.map_or_else(|| Ok(T::default()), |found| self.parse(&found.bytes))
    }

    pub fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let (path, own) = (self.path.display(), self.format);
        let damaged = || format!("{path} is damaged; {}", self.way_out);
        let Versioned::<Value> { format, contents } =
            serde_json::from_slice(bytes).with_context(damaged)?;
        ensure!(
            format == own,
            "{path} has format {format}, and this Muster reads format {own}; use a newer Muster"
        );
        serde_json::from_value(contents).with_context(damaged)
    }

    pub fn text(&self, contents: &impl Serialize) -> Result<String> {
        let format = self.format;
        Ok(serde_json::to_string_pretty(&Versioned { format, contents })? + "\n")
    }

    pub fn write(&self, contents: &impl Serialize) -> Result<()> {
        let folder = self.path.with_file_name("");
        let made = DirBuilder::new()
            .recursive(true)
            .mode(self.folder_mode)
            .create(&folder);
        made.with_context(|| format!("cannot make {}", folder.display()))?;
        file::write(
            self.path,
            self.text(contents)?.as_bytes(),
            Access::own(self.mode),
        )
    }
}

//! The files that a new home starts with, read once for all users.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;

use super::folder::{Folder, Owner};

const NO_GROUP: u32 = 65534;

#[derive(Default)]
pub struct Skeleton(Vec<(OsString, Item)>);

enum Item {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
    Folder(Skeleton),
}

impl Skeleton {
    /// Where a user could put a link on the way, it is read with that user's privileges.
    pub fn read(path: &Path) -> Result<Self> {
        let owners = path
            .ancestors()
            .filter_map(|it| Some(it.metadata().ok()?.uid()));
        let uid = owners.filter(|uid| *uid != 0).last().unwrap_or_default();
        Owner { uid, gid: NO_GROUP }.does(|| Ok(Self::read_folder(path)?))
    }

    fn read_folder(path: &Path) -> io::Result<Self> {
        let mut items = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let (path, metadata) = (entry.path(), entry.metadata()?);
            let item = if metadata.is_dir() {
                Item::Folder(Self::read_folder(&path)?)
            } else if metadata.is_symlink() {
                Item::Link(fs::read_link(path)?)
            } else if metadata.is_file() {
                let (bytes, mode) = (fs::read(path)?, 0o600 | (metadata.mode() & 0o100));
                Item::File { bytes, mode }
            } else {
                continue;
            };
            items.push((entry.file_name(), item));
        }
        Ok(Self(items))
    }

    pub fn copy_to(&self, folder: &Folder) -> Result<()> {
        self.0.iter().try_for_each(|(name, item)| match item {
            Item::File { bytes, mode } => folder.create(name, bytes, *mode).map(drop),
            Item::Link(target) => folder.link(name, target),
            Item::Folder(inner) => inner.copy_to(&folder.make(Path::new(name))?),
        })
    }
}

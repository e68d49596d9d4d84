//! A tar file whose bytes depend on nothing but its files' names, contents and being programs.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};
use walkdir::{DirEntry, WalkDir};

#[derive(Default)]
pub struct Archive {
    /// With whether each is a program.
    files: BTreeMap<String, (Vec<u8>, bool)>,
    links: BTreeMap<String, String>,
}

impl Archive {
    pub fn add_bytes(&mut self, name: &str, bytes: Vec<u8>) {
        self.files.insert(name.to_owned(), (bytes, false));
    }

    pub fn add_link(&mut self, name: &str, target: &str) {
        self.links.insert(name.to_owned(), target.to_owned());
    }

    pub fn add_file(&mut self, name: &str, path: &Path) -> Result<()> {
        let read = || {
            Ok::<_, std::io::Error>((
                fs::read(path)?,
                path.metadata()?.permissions().mode() & 0o100 != 0,
            ))
        };
        let file = read().with_context(|| format!("cannot read {}", path.display()))?;
        self.files.insert(name.to_owned(), file);
        Ok(())
    }

    pub fn add_folder(&mut self, name: &str, folder: &Path) -> Result<()> {
        let is_wanted = |entry: &DirEntry| match entry.file_name().to_str() {
            Some("__pycache__" | ".git") => false,
            Some("tests" | "docs") => entry.depth() != 1,
            _ => true,
        };
        for entry in WalkDir::new(folder)
            .follow_links(true)
            .into_iter()
            .filter_entry(is_wanted)
        {
            let entry = entry?;
            if entry.file_type().is_file() {
                self.add_file(
                    &format!("{name}/{}", entry.path().strip_prefix(folder)?.display()),
                    entry.path(),
                )?;
            }
        }
        Ok(())
    }

    pub fn digest(&self) -> String {
        let mut digest = Sha256::new();
        for (name, (bytes, is_program)) in &self.files {
            digest.update(format!("\0{name}\0{is_program}\0{}\0", bytes.len()));
            digest.update(bytes);
        }
        format!("{:x}", digest.finalize())
    }

    /// Only root can read what it unpacks to.
    pub fn into_bytes(mut self, version: &str) -> Result<Vec<u8>> {
        self.add_bytes("version", version.into());
        let header = |kind, size: usize, mode| {
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_size(size as u64);
            header.set_mode(mode);
            header
        };
        let mut tar = Builder::new(Vec::new());
        for (name, (bytes, is_program)) in &self.files {
            let mode = if *is_program { 0o700 } else { 0o600 };
            tar.append_data(
                &mut header(EntryType::Regular, bytes.len(), mode),
                name,
                &bytes[..],
            )?;
        }
        for (name, target) in &self.links {
            tar.append_link(&mut header(EntryType::Symlink, 0, 0o700), name, target)?;
        }
        Ok(tar.into_inner()?)
    }
}

//! What check mode has left unwritten, so that later steps of the same call are judged as in a real run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The files that would have been written or removed by now. It is empty in a real run.
#[derive(Default)]
pub struct Foreseen(BTreeMap<PathBuf, Option<File>>);

pub struct File {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

impl Foreseen {
    pub fn write(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>, mode: u32) {
        let bytes = bytes.into();
        self.0.insert(path.into(), Some(File { bytes, mode }));
    }

    pub fn remove(&mut self, path: impl Into<PathBuf>) {
        self.0.insert(path.into(), None);
    }

    /// `None` when the disk has the truth, and `Some(None)` for a file that would be gone.
    pub fn get(&self, path: impl AsRef<Path>) -> Option<Option<&File>> {
        self.0.get(path.as_ref()).map(Option::as_ref)
    }

    /// Those that would have been written.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let written = self.0.iter().filter(|(_, file)| file.is_some());
        written.map(|(path, _)| path.as_path())
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        let foreseen = self.get(&path);
        foreseen.map_or_else(|| path.as_ref().exists(), |file| file.is_some())
    }

    pub fn read(&self, path: impl AsRef<Path>) -> std::io::Result<Vec<u8>> {
        match self.get(&path) {
            Some(Some(file)) => Ok(file.bytes.clone()),
            Some(None) => Err(std::io::ErrorKind::NotFound.into()),
            None => std::fs::read(path),
        }
    }
}

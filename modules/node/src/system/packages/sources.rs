//! Whether this process has refreshed the lists of packages from the sources that the node has now.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::system::host::proxy::OWN_SOURCES;

const FOLDERS: [&str; 4] = ["/etc/apt", "/etc/dnf", "/etc/yum.repos.d", OWN_SOURCES];

/// When each of the package manager's settings was last changed.
#[derive(PartialEq)]
pub struct Stamp(BTreeMap<PathBuf, (i64, i64)>);

thread_local!(static REFRESHED: RefCell<Option<Stamp>> = RefCell::default());

impl Stamp {
    pub fn now() -> Self {
        let entries = FOLDERS.into_iter().flat_map(WalkDir::new).flatten();
        let changes = entries.filter_map(|entry| {
            let found = entry.path().metadata().ok()?;
            Some((entry.into_path(), (found.ctime(), found.ctime_nsec())))
        });
        Self(changes.collect())
    }

    pub fn was_refreshed(&self) -> bool {
        REFRESHED.with_borrow(|last| last.as_ref() == Some(self))
    }

    pub fn note_refresh(self) {
        REFRESHED.set(Some(self));
    }
}

pub fn forget() {
    REFRESHED.take();
}

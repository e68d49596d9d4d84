//! A server's files.

use std::path::{Path, PathBuf};

use muster_planner::observed::ServerId;

use crate::local::store::{ServerRecord, Store};

/// Where a node sees its disk's `seed` folder, which only root can enter.
pub const SEED: &str = "/var/lib/cloud/seed/nocloud";

pub struct Paths(PathBuf);

impl Paths {
    pub fn of(store: &Store, id: &ServerId) -> Self {
        Self::at(&store.folder::<ServerRecord>(&id.0))
    }

    pub fn at(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    /// The supervisor holds a lock on this file for as long as it lives, and touches it at each boot.
    pub fn running(&self) -> PathBuf {
        self.0.join("running")
    }

    pub(super) fn private(&self) -> PathBuf {
        self.0.join("private")
    }

    pub fn devices(&self) -> PathBuf {
        self.private().join("by-id")
    }

    pub fn console(&self) -> PathBuf {
        self.private().join("console.log")
    }

    /// Appears when the supervisor has an outcome: empty once the node's init runs, or the error.
    pub fn outcome(&self) -> PathBuf {
        self.private().join("outcome")
    }

    pub(super) fn disks(&self) -> PathBuf {
        self.private().join("disks")
    }

    pub fn disk(&self, disk_id: &str) -> PathBuf {
        self.disks().join(disk_id)
    }
}

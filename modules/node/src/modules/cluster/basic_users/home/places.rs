//! Which host makes a home: the homes' server if it is on a share, and otherwise each host its own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use muster_requests::basic_users::Args;

use crate::system::mounts::fstab;

/// As `/proc/self/mounts` names them.
const NETWORK_FILE_SYSTEMS: [&str; 13] = [
    "9p", "autofs", "beegfs", "ceph", "cifs", "gpfs", "lustre", "nfs", "nfs4", "panfs", "smb3",
    "virtiofs", "wekafs",
];

pub struct Places {
    homes: PathBuf,
    /// Where this host keeps them, if it is the homes' server.
    pub homes_path: Option<PathBuf>,
    shares: Vec<PathBuf>,
    /// Those of them that the homes' server does not mount.
    unserved_shares: Vec<PathBuf>,
    /// Each mount point, and whether its file system is a network's.
    mounts: Vec<(PathBuf, bool)>,
}

pub enum Place {
    /// This host makes it, at this path.
    Here(PathBuf),
    OnTheServer,
    /// On this share, which the homes' server does not mount.
    Unserved(PathBuf),
}

impl Places {
    pub fn new(args: &Args) -> Result<Self> {
        let paths = |given: &[String]| {
            let paths = given.iter().map(|path| PathBuf::from(path.trim()));
            Vec::from_iter(paths.filter(|path| path.is_absolute()))
        };
        let shares = paths(&args.shares);
        let served = args.server_shares.as_deref().map_or(shares.clone(), paths);
        let table = std::fs::read("/proc/self/mounts")?;
        let table = String::from_utf8_lossy(&table);
        let mounts = table.lines().filter_map(|row| {
            let mut fields = row.split(' ').skip(1);
            let (at, kind) = (fstab::unescape(fields.next()?), fields.next()?);
            let is_network = NETWORK_FILE_SYSTEMS.contains(&kind) || kind.starts_with("fuse.");
            // A root file system is the node's own, wherever it comes from.
            Some((PathBuf::from(&at), is_network && at != "/"))
        });
        Ok(Self {
            homes: args.homes.clone(),
            homes_path: args.manage_homes.then(|| args.homes_path.clone()),
            unserved_shares: Vec::from_iter(
                shares.iter().filter(|it| !served.contains(it)).cloned(),
            ),
            shares,
            mounts: mounts.collect(),
        })
    }

    pub fn of(&self, home: &str) -> Place {
        let home = Path::new(home);
        match &self.homes_path {
            Some(homes_path) => Place::Here(match home.strip_prefix(&self.homes) {
                Ok(inside) => homes_path.join(inside),
                Err(_) => home.into(),
            }),
            // Links are followed only afterwards, so that nothing waits for a share whose server is away.
            None => (self.on_a_share(home))
                .or_else(|| self.on_a_share(&without_links(home)?))
                .unwrap_or_else(|| Place::Here(home.into())),
        }
    }

    fn on_a_share(&self, home: &Path) -> Option<Place> {
        let holds_it = |folder: &&PathBuf| home.starts_with(folder);
        if let Some(share) = self.unserved_shares.iter().find(holds_it) {
            return Some(Place::Unserved(share.clone()));
        }
        let mounts = self.mounts.iter().filter(|(at, _)| home.starts_with(at));
        let innermost = mounts.max_by_key(|(at, _)| at.as_os_str().len());
        let is_shared = home.starts_with(&self.homes)
            || self.shares.iter().any(|share| holds_it(&share))
            || innermost.is_some_and(|(_, is_network)| *is_network);
        is_shared.then_some(Place::OnTheServer)
    }
}

/// The home itself, and folders above it, may be missing.
fn without_links(home: &Path) -> Option<PathBuf> {
    home.ancestors().find_map(|folder| {
        let rest = home.strip_prefix(folder).ok()?;
        Some(folder.canonicalize().ok()?.join(rest))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_mount_decides() {
        let mounts = [("/", false), ("/data", true), ("/data/disk", false)];
        let places = Places {
            homes: "/home".into(),
            homes_path: None,
            shares: Vec::new(),
            unserved_shares: Vec::new(),
            mounts: mounts
                .map(|(at, is_network)| (at.into(), is_network))
                .into(),
        };
        let is_shared = |home| places.on_a_share(Path::new(home)).is_some();
        assert!(is_shared("/data/u") && is_shared("/home/u"));
        assert!(!is_shared("/data/disk/u") && !is_shared("/database/u") && !is_shared("/homes/u"));
    }
}

//! Volumes as loop devices. Each server has a folder of device files, which it sees as
//! `/dev/disk/by-id`, so a volume is plugged in by making a file there.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_planner::observed::VolumeId;
use muster_protocol::Program;
use rustix::fs::{CWD, FileType, Mode, OFlags};

use super::paths::Paths;
use crate::local::store::{ServerRecord, Store, VolumeRecord, names_in};

pub const DATA_FILE: &str = "data.img";

pub fn data_file(store: &Store, volume: &VolumeId) -> PathBuf {
    store.folder::<VolumeRecord>(&volume.0).join(DATA_FILE)
}

/// Makes the loop devices and every server's folder what `servers` says. The caller holds the lock.
pub fn converge(store: &Store, servers: &[ServerRecord]) -> Result<()> {
    let mut loops = loops(store)?;
    let mut needed = BTreeSet::new();
    for server in servers {
        let mut wanted = BTreeMap::new();
        for volume in visible_to(server, servers) {
            let device = match loops.entry(volume.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(missing) => {
                    let losetup = Program::new("losetup").args(["--find", "--show", "--nooverlap"]);
                    missing.insert(losetup.arg(data_file(store, volume)).run()?.trim().into())
                }
            };
            wanted.insert(format!("local-{volume}"), fs::metadata(device)?.rdev());
            needed.insert(volume);
        }
        fill(&Paths::of(store, &server.id).devices(), &wanted)?;
    }
    for (volume, device) in &loops {
        if !needed.contains(volume) && !is_mounted(device) {
            Program::new("losetup").arg("--detach").arg(device).run()?;
        }
    }
    Ok(())
}

/// Containers cannot mount NFS. Every node gets each shared volume itself: on one kernel, a second
/// mount of a device is a bind mount of the first.
fn visible_to<'a>(
    server: &'a ServerRecord,
    servers: &'a [ServerRecord],
) -> impl Iterator<Item = &'a VolumeId> {
    let cluster = servers.iter().filter(|other| other.mark == server.mark);
    let shared = cluster
        .flat_map(|other| &other.volumes)
        .filter(|(_, key)| key.is_shared());
    server
        .volumes
        .keys()
        .chain(shared.map(|(volume, _)| volume))
}

fn fill(folder: &Path, wanted: &BTreeMap<String, u64>) -> Result<()> {
    for name in names_in(folder)? {
        if wanted.get(&name) != Some(&fs::metadata(folder.join(&name))?.rdev()) {
            fs::remove_file(folder.join(name))?;
        }
    }
    for (name, &device) in wanted
        .iter()
        .filter(|(name, _)| !folder.join(name).exists())
    {
        rustix::fs::mknodat(
            CWD,
            folder.join(name),
            FileType::BlockDevice,
            Mode::RUSR | Mode::WUSR,
            device,
        )
        .with_context(|| format!("cannot make a device file in {}", folder.display()))?;
    }
    Ok(())
}

/// The loop device of each of this store's volumes that has one.
pub fn loops(store: &Store) -> Result<BTreeMap<VolumeId, PathBuf>> {
    let volumes = fs::canonicalize(store.root())?.join("volumes");
    let volume_of = |device: &str| {
        let file = fs::read_to_string(format!("/sys/block/{device}/loop/backing_file")).ok()?;
        let folder = Path::new(file.trim_end())
            .strip_prefix(&volumes)
            .ok()?
            .parent()?;
        Some(VolumeId(folder.to_str()?.to_owned()))
    };
    let devices = names_in(Path::new("/sys/block"))?.into_iter();
    Ok(devices
        .filter_map(|device| Some((volume_of(&device)?, Path::new("/dev").join(device))))
        .collect())
}

/// The kernel refuses an exclusive open of a device that is mounted in any namespace.
fn is_mounted(device: &Path) -> bool {
    rustix::fs::open(
        device,
        OFlags::RDONLY | OFlags::EXCL | OFlags::CLOEXEC,
        Mode::empty(),
    )
    .is_err()
}

/// Never shrinks the file.
pub fn grow(file: &File, size_gb: u32) -> Result<()> {
    let bytes = u64::from(size_gb) << 30;
    file.set_len(bytes.max(file.metadata()?.len()))?;
    Ok(file.sync_all()?)
}

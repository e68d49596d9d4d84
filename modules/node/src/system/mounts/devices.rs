//! Finding a volume's device by the volume's id. Device order means nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use muster_protocol::devices::{BY_ID, on_azure, patterns, serial};

/// udev names a device a moment after the cloud has attached it.
const APPEAR_LIMIT: Duration = Duration::from_secs(20);

pub fn of_volume(id: &str) -> Result<PathBuf> {
    let started = Instant::now();
    loop {
        let links = links(id).into_iter();
        let mut found =
            Vec::from_iter(links.filter_map(|path| Some((fs::metadata(&path).ok()?.rdev(), path))));
        found.sort();
        // One device may have several names.
        found.dedup_by_key(|(device, _)| *device);
        match &found[..] {
            [(_, path)] => return Ok(path.clone()),
            [] if id.starts_with("/dev/") => {
                bail!("there is no {id}; mend `device` in node_volumes")
            }
            [] if started.elapsed() < APPEAR_LIMIT => sleep(Duration::from_millis(100)),
            [] => bail!(
                "there is no device for the volume {id} at {}; provision.yml attaches it",
                patterns(id).join(" or ")
            ),
            _ => bail!("{BY_ID} has several devices for the volume {id}; give its whole id"),
        }
    }
}

/// Makes the kernel ask a SCSI disk for its size. Azure does not tell it that a disk has grown; virtio and NVMe do.
pub fn rescan(device: &Path) -> Result<()> {
    let number = fs::metadata(device)?.rdev();
    let (major, minor) = (rustix::fs::major(number), rustix::fs::minor(number));
    let folder = PathBuf::from(format!("/sys/dev/block/{major}:{minor}/device"));
    // A PCI device has a file of that name too, which scans its whole bus.
    if folder.join("scsi_disk").exists() {
        fs::write(folder.join("rescan"), "1")
            .with_context(|| format!("cannot ask {} for its size", device.display()))?;
    }
    Ok(())
}

fn links(id: &str) -> Vec<PathBuf> {
    if id.starts_with("/dev/") {
        return vec![id.into()];
    }
    if let Some(links) = on_azure(id) {
        return links.map(PathBuf::from).into();
    }
    let (entries, serial) = (
        fs::read_dir(BY_ID).into_iter().flatten().flatten(),
        serial(id),
    );
    let named = entries.filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.contains(&serial) && !name.contains("-part")
    });
    named.map(|entry| entry.path()).collect()
}

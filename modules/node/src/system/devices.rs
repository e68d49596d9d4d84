//! Finding a volume's device by the volume's id. Device order means nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

const BY_ID: &str = "/dev/disk/by-id";
/// virtio shows only this much of an id.
const SERIAL_LENGTH: usize = 20;
/// udev names a device a moment after the cloud has attached it.
const APPEAR_LIMIT: Duration = Duration::from_secs(20);

pub fn of_volume(id: &str) -> Result<PathBuf> {
    let serial: String = id.chars().take(SERIAL_LENGTH).collect();
    let started = Instant::now();
    loop {
        let mut found = named_after(&serial);
        // One device may have several names.
        found.dedup_by_key(|(device, _)| *device);
        match &found[..] {
            [(_, path)] => return Ok(path.clone()),
            [] if started.elapsed() < APPEAR_LIMIT => sleep(Duration::from_millis(100)),
            [] => bail!("{BY_ID} has no device for the volume {id}; provision.yml attaches it"),
            _ => bail!("{BY_ID} has several devices for the volume {id}; give its whole id"),
        }
    }
}

/// Each name with its device number, sorted.
fn named_after(serial: &str) -> Vec<(u64, PathBuf)> {
    let entries = fs::read_dir(BY_ID).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.contains(serial) && !name.contains("-part")
        })
        .filter_map(|entry| Some((fs::metadata(entry.path()).ok()?.rdev(), entry.path())))
        .collect();
    found.sort();
    found
}

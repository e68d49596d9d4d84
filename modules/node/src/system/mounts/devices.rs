//! Finding a volume's device by the volume's id. Device order means nothing.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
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
            [] if started.elapsed() < APPEAR_LIMIT => sleep(Duration::from_millis(100)),
            [] => bail!(
                "there is no device for the volume {id} at {}; provision.yml attaches it",
                patterns(id).join(" or ")
            ),
            _ => bail!("{BY_ID} has several devices for the volume {id}; give its whole id"),
        }
    }
}

fn links(id: &str) -> Vec<PathBuf> {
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

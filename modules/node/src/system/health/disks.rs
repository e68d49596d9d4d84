//! Mounts that are missing, hung, read-only or full.

use std::fs;

use muster_protocol::Program;
use muster_requests::node_diagnosis::RUN_SITE;
use muster_requests::node_shares::{JOB_FOLDERS, SCRATCH_SETTINGS};

use super::Fault;
use crate::system::host::bounded::{self, Ending};
use crate::system::mounts::{self, fstab::Line};

const PATIENCE_SECONDS: u32 = 10;
const LEAST_FREE_BYTES: u64 = 32 << 20;
const FEWEST_INODES: u64 = 100;
const ROOT: &str = "/";
pub const HANGS: &str = "hangs";

pub struct Mount {
    pub path: String,
    is_writable: bool,
}

/// The root disk, the jobs' scratch disks, and Muster's lines of `/etc/fstab`.
pub fn watched() -> Vec<Mount> {
    let table = fs::read_to_string("/etc/fstab").unwrap_or_default();
    let own = table
        .lines()
        .filter_map(Line::parse)
        .filter(Line::is_musters);
    let root = Mount {
        path: ROOT.into(),
        is_writable: true,
    };
    let own = own.map(|line| Mount {
        is_writable: !is_read_only(&line),
        path: line.path,
    });
    let has_scratch = fs::exists(SCRATCH_SETTINGS).unwrap_or_default()
        && mounts::source_at(JOB_FOLDERS).is_ok_and(|it| it.is_some());
    let scratch = has_scratch.then(|| Mount {
        path: JOB_FOLDERS.into(),
        is_writable: true,
    });
    [root].into_iter().chain(scratch).chain(own).collect()
}

/// After an error, a newer ext4 has the second and keeps `rw`.
fn is_read_only(line: &Line) -> bool {
    line.options
        .iter()
        .any(|it| it == "ro" || it == "emergency_ro")
}

pub fn fault(mount: &Mount, needs_room: bool) -> Option<Fault> {
    let path = &mount.path;
    let measure = Program::new("stat").args(["--file-system", "--printf=%S %a %c %d", "--", path]);
    let reboot = "on {hosts}, `sudo dmesg` says why; then adhoc/reboot.yml --limit {hosts}";
    let space = match bounded::run(measure, PATIENCE_SECONDS) {
        Ending::Hung => {
            return Some(Fault::new(
                format!("{path} {HANGS}"),
                "start its file server, or mend the network to it",
            ));
        }
        Ending::Failed(_) => None,
        Ending::Succeeded(printed) => Some(printed),
    };
    // It has answered, so a link to it can be followed.
    let real = fs::canonicalize(path).map_or(path.clone(), |it| it.to_string_lossy().into_owned());
    let Some(mounted) = mounts::mounted_at(&real).ok()? else {
        return (path != ROOT).then(|| Fault::new(format!("{path} is not mounted"), RUN_SITE));
    };
    match space {
        None => Some(Fault::new(
            format!("{path} has failed, and cannot be read"),
            reboot,
        )),
        Some(_) if mount.is_writable && is_read_only(&mounted) => {
            Some(Fault::new(format!("{path} is read-only"), reboot))
        }
        Some(space) => lack_of_room(&space)
            .filter(|_| needs_room && mount.is_writable)
            .map(|lack| {
                let mend =
                    format!("on {{hosts}}, make room: `sudo du -xhd1 {path}` shows what takes it");
                Fault::new(format!("{path} {lack}"), mend)
            }),
    }
}

/// A file system that makes inodes as it needs them counts none.
fn lack_of_room(space: &str) -> Option<&'static str> {
    let numbers = Vec::from_iter(space.split(' ').filter_map(|it| it.parse::<u64>().ok()));
    let [block, free_blocks, inodes, free_inodes] = numbers[..] else {
        return None;
    };
    match () {
        _ if block.saturating_mul(free_blocks) < LEAST_FREE_BYTES => Some("is full"),
        _ if inodes > 0 && free_inodes < FEWEST_INODES => Some("is full: it has no inodes left"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::lack_of_room;

    #[test]
    fn a_disk_is_full_without_bytes_or_without_inodes() {
        let lacks = ["4096 8191 500 400", "4096 8192 500 99", "4096 8192 0 0"].map(lack_of_room);
        assert_eq!(
            lacks,
            [
                Some("is full"),
                Some("is full: it has no inodes left"),
                None
            ]
        );
    }
}

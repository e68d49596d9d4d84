//! What kind of machine this is.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use muster_requests::node_facts::Hardware;

pub fn measure() -> Result<Hardware> {
    let mut threads = Vec::new();
    for entry in fs::read_dir("/sys/devices/system/cpu")? {
        // Only a processor that is online has these.
        let topology = entry?.path().join("topology");
        let read = |name| fs::read_to_string(topology.join(name)).ok();
        threads.extend(read("physical_package_id").zip(read("thread_siblings_list")));
    }
    let meminfo = fs::read_to_string("/proc/meminfo")?;
    let kib = meminfo.lines().find_map(|line| {
        let number = line.strip_prefix("MemTotal:")?.split_whitespace().next()?;
        number.parse::<u64>().ok()
    });
    let memory_mib = kib.context("/proc/meminfo has no MemTotal")? / 1024;
    Ok(shape_of(&threads, memory_mib))
}

/// Each thread comes with its socket and its core.
fn shape_of<T: Ord>(threads: &[(T, T)], memory_mib: u64) -> Hardware {
    let sockets = BTreeSet::from_iter(threads.iter().map(|(socket, _)| socket)).len() as u32;
    let cores = BTreeSet::from_iter(threads).len() as u32;
    let threads = threads.len() as u32;
    if threads == 0 || !threads.is_multiple_of(cores) || !cores.is_multiple_of(sockets) {
        return Hardware::flat(threads, memory_mib);
    }
    Hardware {
        sockets,
        cores_per_socket: cores / sockets,
        threads_per_core: threads / cores,
        memory_mib,
    }
}

/// Without its domain.
pub fn hostname() -> String {
    let uname = rustix::system::uname();
    let name = uname.nodename().to_string_lossy();
    name.split('.').next().unwrap_or_default().to_owned()
}

/// A container sees all of its host's processors and memory, and cannot set the clock.
pub fn is_container() -> bool {
    Path::new("/run/systemd/container").exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_sockets_cores_and_threads() {
        let threads: Vec<_> = (0..12).map(|cpu| (cpu / 6, cpu / 2)).collect();
        let found = shape_of(&threads, 1);
        let shape = (
            found.sockets,
            found.cores_per_socket,
            found.threads_per_core,
        );
        assert_eq!(shape, (2, 3, 2));
    }

    #[test]
    fn cores_of_two_kinds_count_as_plain_processors() {
        let threads = [(0, 0), (0, 0), (0, 1)];
        assert_eq!(shape_of(&threads, 1), Hardware::flat(3, 1));
    }
}

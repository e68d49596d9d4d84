//! What kind of machine this is.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Hardware {
    /// Processor packages.
    #[schemars(range(min = 1))]
    pub sockets: u32,
    /// Cores in each.
    #[schemars(range(min = 1))]
    pub cores_per_socket: u32,
    /// Hardware threads in each core.
    #[schemars(range(min = 1))]
    pub threads_per_core: u32,
    /// The memory that the kernel can give out, in MiB.
    pub memory_mib: u64,
}

impl Hardware {
    pub fn measure() -> Result<Self> {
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
        Ok(Self::of(&threads, memory_mib))
    }

    /// Each thread comes with its socket and its core.
    fn of<T: Ord>(threads: &[(T, T)], memory_mib: u64) -> Self {
        let sockets = BTreeSet::from_iter(threads.iter().map(|(socket, _)| socket)).len() as u32;
        let cores = BTreeSet::from_iter(threads).len() as u32;
        let threads = threads.len() as u32;
        if threads == 0 || !threads.is_multiple_of(cores) || !cores.is_multiple_of(sockets) {
            return Self::flat(threads, memory_mib);
        }
        Self {
            sockets,
            cores_per_socket: cores / sockets,
            threads_per_core: threads / cores,
            memory_mib,
        }
    }

    /// For a shape that is unknown. Only with a socket for each processor does slurmd set aside the real
    /// shape; with any other guess it would use one thread of each core.
    pub fn flat(cpus: u32, memory_mib: u64) -> Self {
        Self {
            sockets: cpus.max(1),
            cores_per_socket: 1,
            threads_per_core: 1,
            memory_mib,
        }
    }

    pub fn cpus(&self) -> u32 {
        self.sockets * self.cores_per_socket * self.threads_per_core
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
        let found = Hardware::of(&threads, 1);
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
        assert_eq!(Hardware::of(&threads, 1), Hardware::flat(3, 1));
    }
}

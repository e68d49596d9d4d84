//! This machine's processes, cgroups and bridges.

pub mod cgroup;
pub mod network;
pub mod process;

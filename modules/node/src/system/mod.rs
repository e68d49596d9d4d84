//! What the modules share of the operating system.

pub mod auto_updates;
pub mod call;
pub mod devices;
pub mod family;
pub mod file;
pub mod fstab;
pub mod generation;
pub mod machine;
mod mount_commands;
pub mod mounts;
pub mod packages;
mod processes;
pub mod python;
pub mod queue;
pub mod running_jobs;
pub mod selinux;
pub mod stored;
pub mod systemd;

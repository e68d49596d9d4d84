//! What the modules share of the operating system. Nothing here imports a module.

pub mod call;
pub mod files;
pub mod health;
pub mod host;
pub mod mounts;
pub mod packages;
pub mod service;
pub mod slurm;
pub mod systemd;

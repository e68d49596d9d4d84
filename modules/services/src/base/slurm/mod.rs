//! Slurm's controller, slurmd and the login client.

pub mod controller;
pub mod daemons;
pub mod policy;
pub mod scripts;
pub mod settings;
pub mod stopped;

pub const ROLE: &str = "slurm";

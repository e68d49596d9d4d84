//! Slurm's controller, slurmd and the login client.

pub mod controller;
pub mod daemons;

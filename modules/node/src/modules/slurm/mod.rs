//! Slurm, and the tests that run on it.

pub mod hpctests;
pub mod slurm_accounts;
pub mod slurm_conf;
pub mod slurm_nodes;
pub mod slurm_programs;
pub mod slurm_reservations;
pub mod slurm_usage;

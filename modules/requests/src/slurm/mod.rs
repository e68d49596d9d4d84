//! Slurm.

pub mod keys;
pub mod slurm_accounts;
pub mod slurm_conf;
pub mod slurm_nodes;
pub mod slurm_programs;
pub mod slurm_reservations;
pub mod slurm_usage;

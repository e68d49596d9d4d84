//! Slurm, as the modules ask it and stage its files.

pub mod nodes;
pub mod queue;
pub mod running_jobs;
pub mod stage;
pub mod written;

//! Slurm, as the modules ask it and stage its files.

pub mod budgets;
pub mod nodes;
pub mod queue;
pub mod renewal;
pub mod reservations;
pub mod resources;
pub mod running_jobs;
pub mod sacctmgr;
pub mod stage;
pub mod user_index;
pub mod written;

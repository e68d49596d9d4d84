//! Slurm's notations, shared by the deploy host and the nodes.

pub mod agent;
pub mod drain;
pub mod hostlist;
pub mod jobs;
pub mod layout;
pub mod release;
pub mod state;
pub mod state_volume;
pub mod usage;

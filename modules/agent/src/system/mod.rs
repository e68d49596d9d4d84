//! What the agent uses of control itself.

pub mod clock;
pub mod locks;
pub mod programs;
pub mod runtime;
pub mod slurm;

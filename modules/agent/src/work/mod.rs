//! The work that the agent's loop starts.

pub mod launch;
pub mod roll;
pub mod sweep;
mod waves;

//! The work that the agent's loop starts.

pub mod launch;
pub mod lost;
mod registration;
pub mod repair;
pub mod roll;
pub mod sweep;
mod trial;
mod waves;

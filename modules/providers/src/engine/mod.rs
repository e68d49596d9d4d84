//! The interface between a provider and the program that runs it.

mod boot;
mod interface;
mod runner;

pub use boot::Boot;
pub use interface::{Engine, Proposal, RunAsRoot, STALE, Show};
pub use runner::Runner;

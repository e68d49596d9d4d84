//! The bundle from which control configures nodes.

mod archive;
mod contents;
mod install;
pub mod inventory;
pub mod stored;

pub use crate::agent::memory::Roll;
pub use install::{Prepared, is_due, plan, prepare};

//! The bundle from which control configures nodes.

mod archive;
mod contents;
mod install;
mod inventory;

pub use archive::Archive;
pub use install::{Prepared, is_due, plan, prepare};

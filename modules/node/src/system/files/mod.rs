//! Files that are replaced in one step.

pub mod file;
pub mod generation;
pub mod stored;

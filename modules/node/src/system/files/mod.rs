//! Files that are replaced in one step.

pub mod file;
pub mod generation;
pub mod kept_manifest;
pub mod stored;

//! What the modules share of the operating system.

pub mod file;

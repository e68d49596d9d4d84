//! Ansible's binary-module protocol: typed arguments, results, check mode, diff, secrets and docs.

pub mod args;
pub mod change;
pub mod devices;
pub mod docs;
pub mod failure;
pub mod faults;
mod program;
pub mod public_keys;
mod schema;
mod secret;
mod serve;
mod task;

pub use program::Program;
pub use secret::Secret;
pub use serve::{Entry, Module, Nothing, answer, serve};
pub use task::Task;

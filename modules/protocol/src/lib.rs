//! Ansible's binary-module protocol: typed arguments, results, check mode, diff, secrets and docs.

pub mod args;
pub mod change;
pub mod devices;
pub mod docs;
pub mod failure;
pub mod faults;
pub mod foreseen;
mod logging;
mod module;
mod program;
pub mod public_keys;
mod schema;
mod secret;
mod serve;
mod task;
mod units;

pub use module::{Entry, Module, Nothing, answer, run_part};
pub use program::Program;
pub use secret::Secret;
pub use serve::{READY, serve};
pub use task::{Account, Task, Texts};

//! `site.yml`, from the deploy host: validate, reach, plan, guard, show, confirm, claim, apply.

mod apply;
pub mod dns;
mod driver;
mod environment_files;
pub mod handover;
mod history;
mod plan;
pub mod secrets;
mod slurm;
pub mod variables;

pub use driver::{Job, converge, hand_over, opened};
pub use environment_files::home_files;

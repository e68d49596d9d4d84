//! `site.yml`, from the deploy host: validate, reach, plan, guard, show, confirm, claim, apply.

mod apply;
mod away;
pub mod dns;
mod driver;
mod end;
mod environment_files;
mod handout;
pub mod handover;
mod history;
mod jobs;
mod plan;
pub mod secrets;
mod slurm;
mod start;

pub use end::hand_over;
pub use environment_files::home_files;
pub use start::{Job, check_pool, converge, opened};

//! Bringing manifests to the nodes. The deploy host and control's agent both do it this way.

mod fleet;
pub mod host_keys;
mod keeping;
pub mod lease;
mod phases;
mod run;
mod session;

pub use fleet::{Call, Fleet, outcomes_in};
pub use run::{Pause, Progress, Run, Stage};
pub use session::{Builds, Route};

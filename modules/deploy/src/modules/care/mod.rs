//! Looking after a cluster that runs.

mod doctor;
mod drain;

pub use doctor::ClusterDoctor;
pub use drain::ClusterDrain;

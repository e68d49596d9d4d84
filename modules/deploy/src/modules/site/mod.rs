//! Configuring and testing what runs on the nodes.

mod bundle;
mod converge;
mod host_converge;
mod hpctests;
mod lease;
mod outcome;
mod usage;

pub use bundle::ClusterBundle;
pub use converge::ClusterConverge;
pub use host_converge::HostConverge;
pub use hpctests::ClusterTests;
pub use lease::ClusterLease;
pub use outcome::ClusterOutcome;
pub use usage::ClusterUsage;

//! Starting an environment, and finding its cluster.

mod facts;
mod info;
mod new_environment;

pub use facts::ClusterFacts;
pub use info::ClusterInfo;
pub(super) use info::progress;
pub use new_environment::NewEnvironment;

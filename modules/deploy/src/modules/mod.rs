//! What Ansible calls on the deploy host.

mod care;
mod environment;
mod output;
mod servers;
mod site;
mod state;

pub use care::{ClusterDoctor, ClusterDrain};
pub use environment::{ClusterFacts, ClusterInfo, NewEnvironment};
pub use servers::{
    ClusterHostKeys, ClusterProvision, ClusterReboot, ClusterRelease, ClusterVolumes, ImageBuilder,
    Rebuild, RebuildViaSlurm,
};
pub use site::{
    ClusterBundle, ClusterConverge, ClusterLease, ClusterOutcome, ClusterTests, ClusterUsage,
    HostConverge,
};
pub use state::{ClusterBackup, ClusterRestore, ClusterSecret, ShowSecret};

//! What an engine needs of the program that runs it.

use anyhow::Result;
use async_trait::async_trait;
use muster_inventory::fault::Faults;
use muster_inventory::spec::{Spec, VolumeKey};
use muster_planner::observed::{Observed, Owned, Server, VolumeId};
use muster_planner::plan::{Interruption, Scope};

/// It knows the environment, and reaches the operator and the nodes.
#[async_trait(?Send)]
pub trait Runner {
    fn spec(&self) -> &Spec;

    /// What was found wrong before planning. No plan is made while there is any.
    fn faults(&self) -> &Faults;

    /// Tells the operator a line at once.
    fn show(&self, line: &str) -> Result<()>;

    /// Refuses a cluster that is not this environment's.
    fn check_is_ours(&self, observed: &Observed) -> Result<()>;

    /// The cloud as it will be once `cluster_adopt` is applied.
    fn assume_adopted(&self, observed: &Observed, scope: &Scope) -> Result<Observed>;

    /// Returns once no other run has a claim on the cluster.
    async fn await_claim(&self) -> Result<()>;

    /// Drains the nodes, and waits for their jobs or ends them.
    async fn clear_the_way(&self, owned: &Owned<'_>, interruption: &Interruption) -> Result<()>;

    /// Fails if the server does not answer over ssh.
    async fn check_answers(&self, owned: &Owned<'_>, server: &Server) -> Result<()>;

    /// Fails unless the server keeps its users from the cloud's metadata service.
    async fn check_guards_metadata(&self, owned: &Owned<'_>, server: &Server) -> Result<()>;

    /// If the server is about to be deleted, the processes that use the volume are ended.
    async fn unmount(
        &self,
        owned: &Owned<'_>,
        server: &Server,
        volume: &VolumeId,
        key: &VolumeKey,
        server_goes: bool,
    ) -> Result<()>;

    /// Returns when the server has booted again.
    async fn reboot(&self, owned: &Owned<'_>, server: &Server) -> Result<()>;

    async fn await_boot(&self, owned: &Owned<'_>, server: &Server) -> Result<()>;
}

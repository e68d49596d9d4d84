//! What an engine asks of this program: the environment, the operator, and ssh to the nodes.

mod adoption;
mod shares;
mod slurm;

use anyhow::Result;
use async_trait::async_trait;
use muster_inventory::fault::Faults;
use muster_inventory::spec::{Spec, VolumeKey};
use muster_planner::observed::{Observed, Owned, Server, VolumeId};
use muster_planner::plan::{Interruption, Scope};
use muster_providers::engine::Runner;
use muster_services::base::metadata_guard;

use crate::cluster::Cluster;
use crate::shell::{Processes, Shell};
pub use shares::ask_nodes;
pub use slurm::Slurm;

fn shell<'a>(cluster: &'a Cluster, owned: &'a Owned<'a>) -> Shell<'a> {
    let access = &cluster.access;
    Shell { owned, access }
}

#[async_trait(?Send)]
impl Runner for Cluster {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn faults(&self) -> &Faults {
        &self.key_faults
    }

    fn show(&self, line: &str) -> Result<()> {
        (self.show)(line)
    }

    fn check_is_ours(&self, observed: &Observed) -> Result<()> {
        Cluster::check_is_ours(self, observed)
    }

    fn assume_adopted(&self, observed: &Observed, scope: &Scope) -> Result<Observed> {
        adoption::assume(self, observed, scope)
    }

    async fn await_claim(&self) -> Result<()> {
        self.claimed(async { Ok(()) }).await
    }

    async fn clear_the_way(&self, owned: &Owned<'_>, interruption: &Interruption) -> Result<()> {
        let (shell, interruption) = (&shell(self, owned), &mut interruption.clone());
        ask_nodes(shell, interruption).await;
        let slurm = Slurm {
            shell,
            interruption,
            show: self.show,
        };
        slurm.clear_the_way(&self.spec).await?;
        shares::unmount(shell, interruption).await
    }

    async fn check_answers(&self, owned: &Owned<'_>, server: &Server) -> Result<()> {
        shell(self, owned).answers(server).await
    }

    async fn check_guards_metadata(&self, owned: &Owned<'_>, server: &Server) -> Result<()> {
        let command = ["nft", "list", "table", "inet", metadata_guard::TABLE];
        shell(self, owned).run(server, &command).await.map(drop)
    }

    async fn unmount(
        &self,
        owned: &Owned<'_>,
        server: &Server,
        volume: &VolumeId,
        key: &VolumeKey,
        server_goes: bool,
    ) -> Result<()> {
        let processes = match server_goes {
            true => Processes::End,
            false => Processes::Keep,
        };
        shell(self, owned)
            .unmount(server, volume, key, processes)
            .await
    }

    async fn reboot(&self, owned: &Owned<'_>, server: &Server) -> Result<()> {
        shell(self, owned).reboot(server).await
    }

    async fn await_boot(&self, owned: &Owned<'_>, server: &Server) -> Result<()> {
        shell(self, owned).await_boot(server).await
    }
}

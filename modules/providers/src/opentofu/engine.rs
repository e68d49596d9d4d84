//! OpenTofu as an engine. It plans and applies by itself, and executes none of the planner's steps.

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use muster_inventory::spec::Spec;
use muster_planner::dns::Records;
use muster_planner::observed::{HostKeys, Observed, Server, ServerId, Volume, VolumeNotes};
use muster_planner::opentofu::{self, Snapshot};
use muster_planner::plan::{Op, Scope};
use muster_protocol::{Secret, Task};

use super::apply::TofuProposal;
use super::planning::OpenTofu;
use super::pool;
use crate::engine::{Boot, Engine, Proposal, Runner};
use crate::stepwise;

#[async_trait(?Send)]
impl Engine for OpenTofu {
    async fn observe(&self) -> Result<Observed> {
        let state = self.workspace.state()?;
        let observed = self.observe_all(&state).await;
        self.seen.replace(Some(state));
        observed
    }

    async fn observe_afresh(&self) -> Result<Observed> {
        let stored = self.workspace.state()?;
        let planned = self.workspace.plan(&self.request(&stored)?)?.planned;
        opentofu::check_state(&self.spec, &stored, &planned)?;
        self.observe_all(&planned.before).await
    }

    async fn propose<'a>(
        &'a self,
        runner: &'a dyn Runner,
        scope: &'a Scope,
        task: &Task,
    ) -> Result<Box<dyn Proposal + 'a>> {
        // A reboot is done over ssh, and is nothing that OpenTofu could plan.
        if matches!(scope, Scope::Reboot { .. }) {
            return stepwise::propose(self, runner, scope, task).await;
        }
        runner.faults().clone().or(())?;
        let saved = self.plan(&scope.within(runner.spec())).await?;
        runner.check_is_ours(&saved.observed)?;
        pool::check_identity_is_guarded(runner, &saved).await?;
        Ok(Box::new(TofuProposal {
            tofu: self,
            runner,
            scope,
            saved,
        }))
    }

    async fn converge_dns(
        &self,
        zone: &str,
        ttl: u32,
        wanted: &Records,
        task: &mut Task,
    ) -> Result<()> {
        self.apply_dns(zone, ttl, wanted, task)
    }

    async fn claim(&self, holder: &str) -> Result<()> {
        self.claim.replace(Some(self.workspace.claim(holder)?));
        Ok(())
    }

    async fn release(&self) -> Result<()> {
        self.claim.take();
        Ok(())
    }

    async fn execute(&self, op: &Op, _: Option<&Boot>) -> Result<()> {
        let Op::SaveImage { server, name } = op else {
            bail!("OpenTofu applies only its own plans");
        };
        let servers = self.servers()?;
        if servers.listed(server).is_none() {
            let mut observed = self.observed(&self.seen_state()?)?;
            servers.list(&self.spec, &mut observed).await?;
        }
        let server = servers.listed(server).context("the server is gone")?;
        servers.compute.save_image(&server, name).await
    }

    async fn check_image_name(&self, name: &str) -> Result<(&'static str, String)> {
        self.servers()?.compute.check_image_name(name).await
    }

    fn snapshot(&self) -> Result<Option<Snapshot>> {
        Ok(Snapshot::of(self.cloud, &self.spec, &self.seen_state()?)?)
    }

    /// Its server has the identity, so there is no secret.
    async fn credential_for(&self, _: &ServerId, _: &Spec) -> Result<Secret> {
        Ok(String::new().into())
    }

    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()> {
        self.record_host_keys(&[(server, keys)]).await
    }

    async fn set_volume_notes(&self, all: &[(&Volume, VolumeNotes)]) -> Result<()> {
        let request = self.request(&self.workspace.state()?)?;
        self.apply_quietly(&self.workspace.plan(&request.only_volume_notes(all))?)
    }

    async fn set_all_host_keys(&self, all: &[(&Server, HostKeys)], _: usize) -> Result<()> {
        self.record_host_keys(&Vec::from_iter(
            all.iter().map(|(server, keys)| (&server.id, keys)),
        ))
        .await
    }
}

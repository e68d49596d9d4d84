//! OpenTofu as an engine. It plans and applies by itself, and executes none of the planner's steps.

use anyhow::{Result, bail};
use async_trait::async_trait;
use muster_planner::dns::Records;
use muster_planner::observed::{HostKeys, Observed, Server, ServerId, Volume, VolumeNotes};
use muster_planner::opentofu;
use muster_planner::plan::{Op, Scope};
use muster_protocol::Task;

use super::apply::TofuProposal;
use super::planning::OpenTofu;
use crate::engine::{Boot, Engine, Proposal, Runner};
use crate::stepwise;

#[async_trait(?Send)]
impl Engine for OpenTofu {
    async fn observe(&self) -> Result<Observed> {
        self.observe_stored()
    }

    async fn observe_afresh(&self) -> Result<Observed> {
        let stored = self.workspace.state()?;
        let planned = self.workspace.plan(&self.request(&stored)?)?.planned;
        opentofu::check_state(&self.spec, &stored, &planned)?;
        self.observed(&planned.before)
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
        let saved = self.plan(&scope.within(runner.spec()))?;
        runner.check_is_ours(&saved.observed)?;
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

    async fn execute(&self, _: &Op, _: Option<&Boot>) -> Result<()> {
        bail!("OpenTofu applies only its own plans")
    }

    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()> {
        self.record_host_keys(&[(server, keys)])
    }

    async fn set_volume_notes(&self, all: &[(&Volume, VolumeNotes)]) -> Result<()> {
        let request = self.request(&self.workspace.state()?)?;
        self.apply_quietly(&self.workspace.plan(&request.only_volume_notes(all))?)
    }

    async fn set_all_host_keys(&self, all: &[(&Server, HostKeys)], _: usize) -> Result<()> {
        self.record_host_keys(&Vec::from_iter(
            all.iter().map(|(server, keys)| (&server.id, keys)),
        ))
    }
}

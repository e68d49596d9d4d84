//! The interface that every provider implements.

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_inventory::spec::Spec;
use muster_planner::dns::Records;
use muster_planner::observed::{HostKeys, Observed, Server, ServerId, Volume, VolumeNotes};
use muster_planner::opentofu::Snapshot;
use muster_planner::plan::{Op, Plan, Scope};
use muster_protocol::{Secret, Task};

use super::boot::Boot;
use super::runner::Runner;

/// What Muster needs of a cloud.
#[async_trait(?Send)]
pub trait Engine {
    /// Changes nothing, and needs no claim.
    async fn observe(&self) -> Result<Observed>;

    /// For a provider whose `observe` does not ask the cloud.
    async fn observe_afresh(&self) -> Result<Observed> {
        self.observe().await
    }

    /// Makes a plan, and changes nothing. An engine that executes the planner's steps calls `stepwise::propose`.
    async fn propose<'a>(
        &'a self,
        runner: &'a dyn Runner,
        scope: &'a Scope,
        task: &Task,
    ) -> Result<Box<dyn Proposal + 'a>>;

    /// Adds what only a plan with changes has to be checked against, such as quotas.
    async fn add_limits(&self, _: &mut Observed) -> Result<()> {
        Ok(())
    }

    async fn public_key(&self, key_pair: &str) -> Result<String> {
        bail!("this provider has no keypair {key_pair}")
    }

    /// Keeps other runs out until it is released or this run dies. It comes before any write, and
    /// its error says who holds the cluster.
    async fn claim(&self, holder: &str) -> Result<()>;

    /// For a claim that does not end with the process.
    async fn release(&self) -> Result<()> {
        Ok(())
    }

    /// Returns when the step's effect is there: a server is running, a volume is attached.
    /// `boot` comes with the steps that make a root disk.
    async fn execute(&self, op: &Op, boot: Option<&Boot>) -> Result<()>;

    /// The name of the flavor that `execute` gave the host's server, if the cloud had no room for the first.
    fn fallback_of(&self, _host: &str) -> Option<String> {
        None
    }

    /// Stores the keys with the server's mark.
    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()>;

    async fn set_all_host_keys(
        &self,
        all: &[(&Server, HostKeys)],
        parallelism: usize,
    ) -> Result<()> {
        let writes = stream::iter(all).map(async |(server, keys)| {
            self.set_host_keys(&server.id, keys)
                .await
                .context(server.host.clone())
        });
        writes.buffer_unordered(parallelism).try_collect().await
    }

    /// Replaces the notes of volumes that the cluster owns.
    async fn set_volume_notes(&self, _: &[(&Volume, VolumeNotes)]) -> Result<()> {
        bail!("only the deploy host changes a volume's notes")
    }

    /// Makes these the cluster's records in the cloud's own DNS service.
    async fn converge_dns(&self, zone: &str, _ttl: u32, _: &Records, _: &mut Task) -> Result<()> {
        bail!("this provider cannot keep the zone {zone}")
    }

    /// Without it, `observe` may spare itself the look for a credential that control has yet to get.
    fn look_for_credential(&self) {}

    /// Takes the error with which control failed to sign in, and returns whether the cloud refused its
    /// credential. If so, `observe` says that from now on.
    fn note_failed_sign_in(&self, _: &anyhow::Error) -> bool {
        false
    }

    /// What control is to know of the cluster, where it cannot ask the cloud for all of it.
    fn snapshot(&self) -> Result<Option<Snapshot>> {
        Ok(None)
    }

    /// The variable and the value by which an inventory will name a new image. It refuses a name that cannot be had.
    async fn check_image_name(&self, name: &str) -> Result<(&'static str, String)> {
        Ok(("node_image_name", name.into()))
    }

    /// What control is to pass to `connect_from_control`: the inventory's credential, or Muster's own
    /// with a new secret. No deploy host keeps a secret, so the one before stops working.
    async fn credential_for(&self, _control: &ServerId, _: &Spec) -> Result<Secret> {
        bail!("only the deploy host gives out credentials")
    }
}

/// A plan, with the means to apply it.
#[async_trait(?Send)]
pub trait Proposal {
    fn plan(&self) -> &Plan;

    /// The cloud as it was found.
    fn found(&self) -> &Observed;

    /// The cloud as the plan takes it to be: what is adopted already has the cluster's mark.
    fn assumed(&self) -> &Observed {
        self.found()
    }

    /// The caller holds the claim. It fails with [`STALE`] if the cluster has changed since the plan was made.
    async fn apply(&self, task: &mut Task) -> Result<()>;
}

pub const STALE: &str = "The cluster changed after this plan was made, so the plan was not applied. Run again for a new one.";

/// Runs a command on the deploy host as root, through Ansible's `become`.
pub type RunAsRoot = fn(&[String]) -> Result<()>;

/// Tells the operator a line at once.
pub type Show = fn(&str) -> Result<()>;

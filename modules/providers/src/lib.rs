//! Observing a cloud, and carrying out a plan's steps there.
//!
//! A provider makes no choices: the planner has made them. It only has to keep these rules:
//!
//! - a resource carries its owner's mark from the moment it exists, and the mark is checked again
//!   before the resource is changed;
//! - a step that is cut off leaves something that `observe` reports and the next plan finishes;
//! - an address that the provider picks is none that the inventory fixes;
//! - deleting what is gone succeeds.

pub mod dns;
pub mod executor;
pub mod local;
mod openstack;
pub mod opentofu;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_inventory::spec::{Node, Spec};
use muster_inventory::vars;
use muster_planner::cloud_config;
use muster_planner::observed::{HostKeys, Observed, Server, ServerId, Volume, VolumeNotes};
use muster_planner::opentofu::Cloud;
use muster_planner::plan::Op;
use muster_planner::planner::access_gateways;
use muster_protocol::Secret;
use serde::{Deserialize, Serialize};
use ssh_key::rand_core::OsRng;
use ssh_key::{Algorithm, LineEnding, PrivateKey};

#[async_trait(?Send)]
pub trait Provider {
    /// Changes nothing, and needs no claim.
    async fn observe(&self) -> Result<Observed>;

    /// For a provider whose `observe` does not ask the cloud.
    async fn observe_afresh(&self) -> Result<Observed> {
        self.observe().await
    }

    /// It makes and applies plans itself, in place of the planner and `execute`.
    fn opentofu(&self) -> Option<&opentofu::OpenTofu> {
        None
    }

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

    /// Without it, `observe` may spare itself the look for a credential that control has yet to get.
    fn look_for_credential(&self) {}

    /// What control is to pass to [`connect_from_control`]: the inventory's credential, or Muster's own
    /// with a new secret. No deploy host keeps a secret, so the one before stops working.
    async fn credential_for(&self, _control: &ServerId, _: &Spec) -> Result<Secret> {
        bail!("only the deploy host gives out credentials")
    }
}

/// Runs a command on the deploy host as root, through Ansible's `become`.
pub type RunAsRoot = fn(&[String]) -> Result<()>;

/// Tells the operator a line at once.
pub type Show = fn(&str) -> Result<()>;

/// `path` finds a file that the inventory names.
pub async fn connect(
    spec: &Spec,
    (environment, path): (&Path, impl Fn(&str) -> PathBuf),
    run_as_root: RunAsRoot,
    show: Show,
) -> Result<Box<dyn Provider>> {
    let provider = spec.vars.cluster_provider;
    Ok(match Cloud::of(provider) {
        Some(cloud) => Box::new(opentofu::OpenTofu::new(
            cloud,
            spec,
            opentofu::open(spec, environment, path)?,
        )),
        None if provider == vars::Provider::Local => Box::new(local::Local::new(spec, run_as_root)),
        None => Box::new(openstack::OpenStack::connect(spec, show).await?),
    })
}

/// Control takes no claim: it changes only servers that deploy hosts leave to it.
pub async fn connect_from_control(
    spec: &Spec,
    credential: &Secret,
    show: Show,
) -> Result<Box<dyn Provider>> {
    Ok(match spec.vars.cluster_provider {
        vars::Provider::Local => Box::new(local::FromControl::new(credential)),
        _ => Box::new(openstack::OpenStack::from_control(spec, credential, show).await?),
    })
}

/// What a new root disk first boots with. It is made when the step runs, and is in no plan.
#[derive(Clone, Deserialize, Serialize)]
pub struct Boot {
    pub user_data: Secret,
    pub host_key: String,
}

impl Boot {
    pub fn new(spec: &Spec, observed: &Observed, node: &Node) -> Result<Self> {
        let key = PrivateKey::random(&mut OsRng, Algorithm::Ed25519)?;
        let host_key = key.public_key().to_openssh()?;
        let user_data = cloud_config::render(
            spec,
            node,
            &access_gateways(spec, observed, node),
            &key.to_openssh(LineEnding::LF)?,
            &host_key,
        );
        Ok(Self {
            user_data: user_data.into(),
            host_key,
        })
    }

    pub fn host_keys(&self) -> HostKeys {
        HostKeys {
            throwaway: Some(self.host_key.clone()),
            lasting: Vec::new(),
        }
    }
}

//! OpenStack, with no state but the marks on its resources.

mod claim;
pub(crate) mod client;
mod cloud;
mod credential;
mod manila;
mod mark;
mod observe;
mod record;
mod resources;
mod steps;
mod watch;

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_inventory::fault::Faults;
use muster_inventory::spec::{
    Pick, Public, ROOT_TYPE, SCRATCH_TYPE, SERVER_GROUP, SHARE_SUFFIX, ShareSource, Spec,
    VolumeSource, ZONE,
};
use muster_planner::control;
use muster_planner::observed::{HostKeys, Observed, ServerId, Volume, VolumeNotes};
use muster_planner::plan::{Op, Scope};
use muster_protocol::{Secret, Task};
use serde_json::Value;

use crate::engine::{Boot, Engine, Proposal, Runner, Show};
use crate::none::Machines;
use crate::stepwise;
use claim::Claim;
use client::api::{Api, OLDEST_NOVA, Service, escaped};
use client::config::Config;
use client::identity::Identity;
use client::lease::Lease;
use cloud::{Cloud, Lookups};

const NOTES_AT_ONCE: usize = 10;

pub struct OpenStack {
    cloud: Cloud,
    machines: Machines,
    claim: RefCell<Option<Claim>>,
    show: Show,
}

impl OpenStack {
    pub async fn connect(spec: &Spec, machines: Machines, show: Show) -> Result<Self> {
        let vars = &spec.vars;
        let config = Config::find(
            vars.cluster_cloud.as_deref(),
            vars.cluster_region.as_deref(),
        );
        let connected = async { Self::with(spec, machines, config?, false, show).await };
        Ok(connected
            .await
            .map_err(|error| Faults::one("cluster_cloud", format!("{error:#}")))?)
    }

    pub async fn from_control(spec: &Spec, credential: &Secret, show: Show) -> Result<Self> {
        // Serde's own message could quote the secret.
        let config = serde_json::from_str(credential.expose()).ok();
        Self::with(
            spec,
            Machines::from_control(spec),
            config.context("control's credential is damaged; run site.yml")?,
            true,
            show,
        )
        .await
    }

    async fn with(
        spec: &Spec,
        machines: Machines,
        config: Config,
        is_control: bool,
        show: Show,
    ) -> Result<Self> {
        let api = Api {
            identity: Arc::new(Identity::sign_in(config).await?),
            lease: if is_control {
                Lease::needless()
            } else {
                Lease::default()
            },
        };
        let nova_version = api.newest_version(Service::Nova).await?;
        anyhow::ensure!(
            nova_version >= OLDEST_NOVA,
            "Muster needs Nova's microversion {OLDEST_NOVA} (Pike), and this cloud has {nova_version}"
        );
        let cloud = Cloud {
            api: Arc::new(api),
            mark: spec.mark.clone(),
            nova_version,
            is_control,
            lookups: lookups(spec),
            catalog: Default::default(),
            zones: Default::default(),
            refuses_given_credential: Default::default(),
            refuses_controls_credential: Default::default(),
            ids: Default::default(),
            stale_ports: Default::default(),
            servers: Default::default(),
            volumes: Default::default(),
            shares: Default::default(),
            new_ports: Default::default(),
            fallbacks: Default::default(),
            metadata_turn: Default::default(),
        };
        Ok(Self {
            cloud,
            machines,
            claim: RefCell::new(None),
            show,
        })
    }
}

fn lookups(spec: &Spec) -> Lookups {
    let nodes = || spec.in_cloud();
    let places = |key| nodes().any(|node| node.placement.contains_key(key));
    let mut sources = nodes().flat_map(|node| &node.volumes).map(|it| &it.source);
    let ids = nodes().filter_map(|node| match &node.image {
        Pick::Id(id) => Some(id.clone()),
        _ => None,
    });
    let existing_shares = spec.shares.iter().filter_map(|share| match &share.source {
        ShareSource::Existing(given) => Some(given.clone()),
        ShareSource::Own(_) => None,
    });
    let mut to_delete = spec.vars.cluster_delete_volumes.iter();
    Lookups {
        has_shares: !spec.shares.is_empty(),
        needs_shares: !spec.shares.is_empty() && !spec.is_absent(),
        existing_shares: existing_shares.collect(),
        deletes_shares: to_delete
            .any(|name| name.ends_with(SHARE_SUFFIX) || (name == "all" && spec.is_absent())),
        image_ids: ids.collect(),
        pool: spec
            .pool()
            .filter(|_| !spec.is_absent())
            .map(|node| node.name.clone())
            .collect(),
        // An existing control has no metadata in which it could be recorded.
        credential: (spec.is_absent() || spec.needs_agent() || spec.nodes[&spec.control].existing)
            .into(),
        given_credential: (spec.vars.cluster_control_credential.clone())
            .filter(|_| !spec.is_absent() && spec.needs_agent()),
        public_networks: nodes()
            .filter(|node| node.public != Public::No)
            .filter_map(|node| node.interfaces[0].network.clone())
            .collect(),
        zones: places(ZONE),
        server_groups: places(SERVER_GROUP),
        volume_types: places(ROOT_TYPE)
            || places(SCRATCH_TYPE)
            || sources.any(|it| matches!(it, VolumeSource::Own { kind: Some(_), .. })),
    }
}

#[async_trait(?Send)]
impl Engine for OpenStack {
    async fn observe(&self) -> Result<Observed> {
        Ok(self.machines.join(self.cloud.observe().await?))
    }

    async fn propose<'a>(
        &'a self,
        runner: &'a dyn Runner,
        scope: &'a Scope,
        task: &Task,
    ) -> Result<Box<dyn Proposal + 'a>> {
        stepwise::propose(self, runner, scope, task).await
    }

    async fn add_limits(&self, observed: &mut Observed) -> Result<()> {
        self.cloud.add_limits(observed).await
    }

    async fn public_key(&self, key_pair: &str) -> Result<String> {
        let call = Service::Nova.get(format!("/os-keypairs/{}", escaped(key_pair)));
        let found: Option<Value> = self.cloud.api.show(&call, "keypair").await?;
        let key = found.as_ref().and_then(|it| it["public_key"].as_str());
        let problem = format!(
            "you have no keypair {key_pair}, and cannot see those of the project's other members; put its public key in cluster_ssh_keys"
        );
        Ok(key
            .context(Faults::one("cluster_key_pair", problem))?
            .trim()
            .to_owned())
    }

    async fn claim(&self, holder: &str) -> Result<()> {
        if self.claim.borrow().is_none() && !self.cloud.is_control {
            let claim = self.cloud.claim(holder, self.show).await?;
            self.claim.replace(Some(claim));
        }
        Ok(())
    }

    async fn release(&self) -> Result<()> {
        match self.claim.take() {
            Some(claim) => self.cloud.release(claim).await,
            None => Ok(()),
        }
    }

    async fn execute(&self, op: &Op, boot: Option<&Boot>) -> Result<()> {
        self.cloud.execute(op, boot, self.show).await
    }

    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()> {
        self.cloud
            .merge_metadata(&server.0, record::host_key_entries(keys))
            .await
    }

    async fn set_volume_notes(&self, all: &[(&Volume, VolumeNotes)]) -> Result<()> {
        let writes = stream::iter(all).map(async |(volume, notes)| {
            let written = self.cloud.set_volume_notes(&volume.id.0, notes).await;
            written.with_context(|| format!("volume {}", volume.name))
        });
        writes.buffer_unordered(NOTES_AT_ONCE).try_collect().await
    }

    async fn credential_for(&self, control: &ServerId, spec: &Spec) -> Result<Secret> {
        let config = match &spec.vars.cluster_control_credential {
            Some(given) => self.cloud.config_of(given)?,
            None => {
                self.cloud
                    .renew_credential(
                        Some(control).filter(|it| !self.machines.has(it)),
                        control::powers(spec),
                    )
                    .await?
            }
        };
        Ok(serde_json::to_string(&config)?.into())
    }

    fn fallback_of(&self, host: &str) -> Option<String> {
        self.cloud.fallbacks.borrow().get(host).cloned()
    }

    fn look_for_credential(&self) {
        self.cloud.lookups.credential.set(true);
    }

    fn note_failed_sign_in(&self, error: &anyhow::Error) -> bool {
        let is_refused = client::identity::is_refused_sign_in(error);
        self.cloud.refuses_controls_credential.set(is_refused);
        is_refused
    }
}

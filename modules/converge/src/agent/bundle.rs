//! The bundle as it lies on control's state volume.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_inventory::spec::Spec;
use muster_planner::opentofu::Snapshot;
use muster_planner::resolved::cloud_shares::CloudShare;
use muster_protocol::Secret;
use muster_requests::cluster_secrets::Secrets;
use muster_requests::node_facts::Family;
use muster_services::settings::Variables;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ssh_key::PublicKey;

pub const FORMAT: u64 = 2;
/// Names the bundle to the modules of a play that the agent runs.
pub const BUNDLE_VARIABLE: &str = "MUSTER_BUNDLE";
pub const COLLECTION: &str = "collections/ansible_collections/muster/hpc";
const DAMAGED: &str = "the bundle is damaged, or of another version of Muster; run site.yml";

/// The bundle's `manifest.json`.
#[derive(Deserialize, Serialize)]
pub struct Manifest {
    pub format: u64,
    pub location: String,
    pub spec: Spec,
    /// The hosts that control can configure.
    pub hosts: Vec<String>,
    /// There are hooks or makers' roles for those hosts.
    pub runs_ansible: bool,
    /// The folders of the environments that have hooks, in order.
    pub layers: Vec<String>,
    /// The `muster_cache_dir` of each host that has one.
    pub caches: BTreeMap<String, String>,
    /// On the clouds that OpenTofu drives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
}

/// The bundle's `services.json`: all that the hosts' manifests are compiled from, beside their facts.
#[derive(Deserialize, Serialize)]
pub struct Services {
    pub variables: Variables,
    /// The variables that differ by distribution.
    pub by_family: BTreeMap<Family, Variables>,
    pub secrets: Secrets,
    /// Control never asks Manila.
    #[serde(default)]
    pub cloud_shares: Vec<CloudShare>,
}

/// What `site.yml` left on the state volume.
pub struct Bundle {
    pub folder: PathBuf,
    pub version: String,
    pub manifest: Manifest,
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs::read(path).context("there is no bundle; run site.yml")?;
    // Serde's own message could quote a variable.
    serde_json::from_slice(&text).ok().context(DAMAGED)
}

impl Bundle {
    pub fn open(folder: &Path) -> Result<Self> {
        let manifest: Manifest = read(&folder.join("manifest.json"))?;
        Ok(Self {
            manifest: Some(manifest)
                .filter(|it| it.format == FORMAT)
                .context(DAMAGED)?,
            version: fs::read_to_string(folder.join("version"))?,
            folder: folder.to_owned(),
        })
    }

    /// In a play that control's agent runs.
    pub fn of_this_play() -> Result<Option<Self>> {
        std::env::var_os(BUNDLE_VARIABLE)
            .map(|folder| Self::open(folder.as_ref()))
            .transpose()
    }

    pub fn services(&self) -> Result<Services> {
        read(&self.folder.join("services.json"))
    }

    /// The node binary, by machine.
    pub fn builds(&self) -> Result<BTreeMap<String, PathBuf>> {
        let machines = fs::read_dir(self.folder.join(COLLECTION).join("bin"))?.flatten();
        Ok(machines
            .map(|machine| {
                (
                    machine.file_name().to_string_lossy().into_owned(),
                    machine.path().join("muster-node"),
                )
            })
            .collect())
    }

    /// The agent's own files, which outlast a bundle.
    pub fn own(&self, name: &str) -> PathBuf {
        self.folder.with_file_name("agent").join(name)
    }

    pub fn credential(&self) -> Result<Secret> {
        let text = fs::read_to_string(self.own("credential"));
        Ok(text
            .context("control has no credential; run site.yml")?
            .into())
    }

    /// With the agent's own key as the deploy key.
    pub fn spec(&self) -> Result<Spec> {
        let mut spec = self.manifest.spec.clone();
        let public = PublicKey::read_openssh_file(&self.own("id_ed25519.pub"));
        spec.admin_keys.push(
            public
                .context("the agent has no key; run site.yml")?
                .to_openssh()?,
        );
        spec.vars.cluster_ssh_private_key_file = Some(self.own("id_ed25519").display().to_string());
        Ok(spec)
    }
}

/// A value for the inventory of control's Ansible. Text that was rendered once must not be rendered again.
pub fn as_text(value: Value) -> Value {
    match value {
        Value::String(text) if text.contains('{') => json!({"__ansible_unsafe": text}),
        Value::Array(items) => items.into_iter().map(as_text).collect(),
        Value::Object(entries) => entries
            .into_iter()
            .map(|(key, it)| (key, as_text(it)))
            .collect(),
        other => other,
    }
}

//! The bundle from which control configures nodes, as a deploy host makes and installs it.

mod archive;
pub mod inventory;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use muster_planner::control;
use muster_planner::observed::Observed;
use muster_protocol::{Secret, Task};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::agent::memory::Roll;
use crate::agent::{FORMAT, Manifest};
use crate::cluster::Cluster;
use crate::control::Control;
use crate::dialogue;
use archive::Archive;

const COLLECTIONS: &str = "collections/ansible_collections";
const OF_THE_COLLECTION: [&str; 4] = ["meta", "playbooks", "plugins", "roles"];
/// The variables that belong to the deploy host, or to one run.
const STAY_BEHIND: [&str; 31] = [
    "backup_*",
    "basic_users_home_files",
    "build_image_*",
    "cluster_auto_approve",
    "cluster_control_credential",
    "cluster_delete_volumes",
    "cluster_drain_timeout",
    "cluster_end_jobs",
    "cluster_force_detach",
    "cluster_max_removals",
    "cluster_replace",
    "cluster_user_ssh_public_key",
    "dns_cloudflare_token",
    "dns_forget_previous",
    "dns_key_secret",
    "hpctests_*",
    "mail_password",
    "monitoring_heartbeat_url",
    "monitoring_slack_url",
    "monitoring_webhook_url",
    "portal_key",
    "openondemand_key",
    "zenith_token_*",
    "rebuild_batch_size",
    "rebuild_image",
    "rebuild_max_failures",
    "secrets_rotate",
    "secrets_show",
    "tf_backend",
    "update_packages_*",
    "wake_minutes",
];

/// What only Ansible's process knows.
#[derive(Deserialize)]
pub struct Contents {
    #[serde(flatten)]
    inventory: inventory::Gathered,
    collection: PathBuf,
    /// By program, and then by architecture.
    binaries: BTreeMap<String, BTreeMap<String, PathBuf>>,
    /// By their paths below `hooks/`; a vaulted one's is of a decrypted copy.
    hooks: BTreeMap<String, PathBuf>,
    /// By name.
    other_collections: BTreeMap<String, PathBuf>,
    /// Variables and files that hold the vault's password or the deploy key.
    withheld: Vec<String>,
}

/// Brings control's bundle, credential and agent up to date. `roll` is started with them.
pub async fn install(
    cluster: &Cluster,
    observed: &Observed,
    roll: Option<Roll>,
    task: &mut Task,
) -> Result<()> {
    let (spec, owned) = (&cluster.spec, observed.owned_by(&cluster.spec.mark));
    let control = Control::new(cluster, &owned)?;
    let found = control.inspect().await?;
    let mut hosts = BTreeSet::from_iter(spec.pool().map(|node| &node.name).chain([&spec.control]));
    hosts.extend(
        found
            .memory
            .roll
            .hosts
            .keys()
            .filter(|host| found.memory.roll.is_open(host)),
    );
    hosts.extend(roll.iter().flat_map(|it| it.hosts.keys()));
    let manifest = Manifest {
        format: FORMAT,
        location: observed.location.clone(),
        spec: control::pinned(spec, &owned),
        hosts: hosts
            .into_iter()
            .filter(|host| spec.nodes.contains_key(*host))
            .cloned()
            .collect(),
    };
    let contents = dialogue::bundle_contents(
        &manifest.hosts,
        &spec.vars.cluster_hook_collections,
        &STAY_BEHIND,
        &cluster.access.private_key,
    )?;
    for name in &contents.withheld {
        task.warn(format!(
            "Control does not get {name}, which holds the vault's password or the deploy key."
        ));
    }
    let archive = archive_of(&manifest, contents, &found.machine)?;
    // With the secrets, so that running nodes get one that was rotated.
    let version = format!(
        "{}-{:.12}",
        env!("CARGO_PKG_VERSION"),
        archive.digest(&found.secrets_digest)
    );
    let is_new = found.version != version;
    if is_new {
        task.change_text(
            "control's bundle",
            &format!("{}\n", found.version),
            &format!("{version}\n"),
        );
    }
    if task.check_mode {
        return Ok(());
    }
    let folder = if is_new { "bundle.new" } else { "bundle" };
    if is_new {
        control
            .unpack(folder, archive.into_bytes(&version)?)
            .await?;
    }
    let label = credential_label(cluster);
    if found.credential_label != label || control.agent_in(folder, &["sign-in"], &[]).await.is_err()
    {
        let issued = cluster
            .claimed(cluster.provider.credential_for(&control.server.id, spec))
            .await?;
        control.store_credential(&issued, &label).await?;
        task.change();
        let signed_in = control.agent_in(folder, &["sign-in"], &[]).await;
        signed_in
            .context("Control cannot use its credential; it needs a way to the cloud's API")?;
    }
    if is_new {
        control.agent_in(folder, &["check"], &[]).await?;
        control.put_in_place(folder).await?;
    }
    if !control.agent(&["start"]).await?.trim().is_empty() {
        task.change();
    }
    if let Some(roll) = roll {
        control
            .agent_in("bundle", &["roll"], &serde_json::to_vec(&roll)?)
            .await?;
    }
    Ok(())
}

/// Changes when control is to have another credential.
fn credential_label(cluster: &Cluster) -> String {
    match &cluster.spec.vars.cluster_control_credential {
        Some(given) => format!(
            "given {:x}",
            Sha256::digest([&given.id, Secret::expose(&given.secret)].concat())
        ),
        None => format!("own {}", json!(control::powers(&cluster.spec))),
    }
}

fn archive_of(manifest: &Manifest, contents: Contents, machine: &str) -> Result<Archive> {
    let mut archive = Archive::default();
    let own = format!("{COLLECTIONS}/muster/hpc");
    for folder in OF_THE_COLLECTION {
        archive.add_folder(
            &format!("{own}/{folder}"),
            &contents.collection.join(folder),
        )?;
    }
    for (program, builds) in &contents.binaries {
        ensure!(
            builds.contains_key(machine),
            "control is {machine}, for which this copy of Muster has no {program}; install a release's tarball"
        );
        for (built_for, path) in builds
            .iter()
            .filter(|(it, _)| program != "muster-deploy" || *it == machine)
        {
            archive.add_file(&format!("{own}/bin/{built_for}/{program}"), path)?;
        }
    }
    archive.add_link(
        "muster-deploy",
        &format!("{own}/bin/{machine}/muster-deploy"),
    );
    for (name, path) in &contents.hooks {
        archive.add_file(&format!("hooks/{name}"), path)?;
    }
    for (name, path) in &contents.other_collections {
        archive.add_folder(&format!("{COLLECTIONS}/{}", name.replace('.', "/")), path)?;
    }
    archive.add_bytes("manifest.json", serde_json::to_vec(manifest)?);
    archive.add_bytes(
        "inventory.json",
        serde_json::to_vec(&inventory::of(contents.inventory, &manifest.spec.control))?,
    );
    Ok(archive)
}

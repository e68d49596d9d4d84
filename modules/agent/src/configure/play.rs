//! One run that configures some nodes. Ansible runs only for hooks and makers' roles.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use muster_converge::agent::bundle::{BUNDLE_VARIABLE, Bundle, COLLECTION, as_text};
use muster_converge::cluster::Cluster;
use muster_converge::show::in_log;
use muster_slurm::agent::LAUNCH_LIMIT;
use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;
use tracing::info;

use super::failure::{Failure, Outcome};
use super::manifests;

const PLAYBOOK: &str = "playbooks/parts/from_control.yml";

/// What the callback plugin wrote of one host.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Noted {
    Configured,
    Failed(String),
}

/// It has the outcome of at least one of the hosts.
pub async fn run(bundle: &Bundle, hosts: &[String]) -> Result<BTreeMap<String, Outcome>> {
    if !bundle.manifest.runs_ansible {
        return run_directly(bundle, hosts).await;
    }
    let folder = environment(bundle).await?;
    fs::write(folder.path().join("limit"), hosts.join("\n"))?;
    let printed = ansible(bundle, folder.path(), "--limit=@limit").await?.1;
    info!("{printed}");
    let noted = fs::read(folder.path().join("outcomes.json")).unwrap_or_default();
    let mut noted: BTreeMap<String, Noted> = serde_json::from_slice(&noted).unwrap_or_default();
    noted.retain(|host, _| hosts.contains(host));
    ensure!(
        !noted.is_empty(),
        "Ansible configured nothing: {}",
        last_words(&printed)
    );
    let outcome = |noted| match noted {
        Noted::Configured => Ok(()),
        Noted::Failed(details) => Err(Failure::of_setup(&details)),
    };
    Ok(noted
        .into_iter()
        .map(|(host, it)| (host, outcome(it)))
        .collect())
}

async fn run_directly(bundle: &Bundle, hosts: &[String]) -> Result<BTreeMap<String, Outcome>> {
    let folder = private_folder()?;
    let cluster = Cluster::on_control(bundle, folder.path()).await?;
    let run = manifests::stage(
        bundle,
        &cluster,
        hosts.iter().cloned().collect(),
        Default::default(),
        in_log,
    )
    .await?;
    let outcome = |host| {
        run.progress
            .failures
            .get(host)
            .map_or(Ok(()), |why| Err(Failure::of_setup(why)))
    };
    Ok(hosts
        .iter()
        .map(|host| (host.clone(), outcome(host)))
        .collect())
}

/// Finds a hook that control cannot run before any job depends on it.
pub async fn check(bundle: &Bundle) -> Result<()> {
    if !bundle.manifest.runs_ansible {
        return Ok(());
    }
    let folder = environment(bundle).await?;
    let (is_sound, printed) = ansible(bundle, folder.path(), "--syntax-check").await?;
    ensure!(
        is_sound,
        "Control cannot run the hooks. It has only hooks/ and the collections of cluster_hook_collections. {}",
        last_words(&printed)
    );
    Ok(())
}

fn private_folder() -> Result<TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    Ok(tempfile::Builder::new()
        .prefix("muster-")
        .permissions(private)
        .tempdir_in(runtime())?)
}

/// What `site.yml`'s first play would have left.
async fn environment(bundle: &Bundle) -> Result<TempDir> {
    let folder = private_folder()?;
    let cluster = Cluster::on_control(bundle, folder.path()).await?;
    let published = cluster.publish(&cluster.observe().await?)?;
    let values = as_text(json!({"all": {"vars": {"muster_cluster": published.cluster}}}));
    fs::write(
        folder.path().join("inventory/values.json"),
        values.to_string(),
    )?;
    Ok(folder)
}

/// The service's folder goes when the service is stopped, and with it what a run that was cut off has left.
fn runtime() -> String {
    std::env::var("RUNTIME_DIRECTORY").unwrap_or("/run".into())
}

async fn ansible(bundle: &Bundle, folder: &Path, option: &str) -> Result<(bool, String)> {
    let printed = folder.join("printed");
    let log = fs::File::create(&printed)?;
    let mut ansible = Command::new("timeout");
    ansible
        .args([
            &(LAUNCH_LIMIT / 2).to_string(),
            "ansible-playbook",
            "--forks=20",
            option,
        ])
        .arg("--inventory")
        .arg(bundle.folder.join("inventory.json"))
        .args(
            bundle
                .manifest
                .layers
                .iter()
                .map(|layer| format!("--inventory={}/{layer}/inventory", bundle.folder.display())),
        )
        .args(["--inventory", "inventory"])
        .arg(bundle.folder.join(COLLECTION).join(PLAYBOOK))
        .current_dir(folder)
        // Where the distribution's own Ansible is too old.
        .env(
            "PATH",
            format!(
                "/opt/muster/ansible/bin:{}",
                std::env::var("PATH").unwrap_or_default()
            ),
        )
        .env("HOME", folder)
        .env("LC_ALL", "C.UTF-8")
        .env(
            "ANSIBLE_COLLECTIONS_PATH",
            bundle.folder.join("collections"),
        )
        .env("ANSIBLE_CALLBACKS_ENABLED", "muster.hpc.outcomes")
        .env("ANSIBLE_DISPLAY_SKIPPED_HOSTS", "false")
        .env("ANSIBLE_DISPLAY_OK_HOSTS", "false")
        // A hook may name a group that only the deploy host's run has hosts of.
        .env("ANSIBLE_HOST_PATTERN_MISMATCH", "ignore")
        .env("MUSTER_OUTCOMES", folder.join("outcomes.json"))
        .env(BUNDLE_VARIABLE, &bundle.folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    let status = ansible
        .status()
        .await
        .context("cannot run ansible-playbook")?;
    Ok((
        status.success(),
        String::from_utf8_lossy(&fs::read(printed)?).into_owned(),
    ))
}

fn last_words(printed: &str) -> String {
    let lines = Vec::from_iter(printed.trim().lines());
    lines[lines.len().saturating_sub(12)..].join("\n")
}

//! restic, with the repository and the keys of the cluster's settings.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use muster_protocol::Program;
use muster_requests::node_backup::{Settings, Snapshot};
use muster_requests::text::pem;
use tempfile::TempDir;

use crate::system::files::file::{self, Access};
use crate::system::host::bounded::{self, Ending};
use crate::system::host::proxy::with_proxy;

/// By itself restic tries for a quarter of an hour, also when a key is wrong or the bucket is missing.
const PATIENCE_SECONDS: u32 = 45;
const MOST_TRIES: usize = 4;
const RETRYING: &str = "returned error, retrying after";
/// `restic init` makes the bucket too.
const MISSING: [&str; 2] = ["repository does not exist", "bucket does not exist"];
const TAG: &str = "muster";

pub struct Restic<'a> {
    pub settings: &'a Settings,
    /// It holds the files that ssh needs.
    keys: TempDir,
}

impl<'a> Restic<'a> {
    pub fn new(settings: &'a Settings) -> Result<Self> {
        let keys = tempfile::Builder::new()
            .prefix("muster-restic")
            .tempdir_in("/run")?;
        if let Some((key, host_key)) = settings.ssh_key.as_ref().zip(settings.host_key.as_ref()) {
            let key = pem(key.expose(), "PRIVATE KEY").unwrap_or_default();
            file::write(&keys.path().join("key"), key.as_bytes(), Access::own(0o600))?;
            fs::write(
                keys.path().join("known_hosts"),
                format!("backup {}\n", host_key.trim()),
            )?;
        }
        if settings.repository.starts_with('/') {
            check_folder(settings)?;
        }
        Ok(Self { settings, keys })
    }

    pub fn command(&self, words: &[&str]) -> Program {
        let (settings, keys) = (self.settings, self.keys.path().display());
        let ssh = format!(
            "sftp.args=-oBatchMode=yes -oIdentitiesOnly=yes -oIdentityFile={keys}/key -oStrictHostKeyChecking=yes \
             -oHostKeyAlias=backup -oUserKnownHostsFile={keys}/known_hosts -oGlobalKnownHostsFile=/dev/null -oServerAliveInterval=30"
        );
        let mut restic = with_proxy(Program::new("restic"))
            .env("RESTIC_REPOSITORY", &settings.repository)
            .env("RESTIC_PASSWORD", settings.passphrase.expose())
            .env("RESTIC_CACHE_DIR", "/var/cache/muster-restic");
        // Without both, which the checks insist on, its S3 client would ask the cloud's metadata address.
        for (name, key) in [
            ("AWS_ACCESS_KEY_ID", &settings.access_key),
            ("AWS_SECRET_ACCESS_KEY", &settings.secret_key),
        ] {
            restic = restic.env(name, key.as_ref().map_or("", |it| it.expose().trim()));
        }
        let options = ["--option", &ssh]
            .into_iter()
            .filter(|_| settings.repository.starts_with("sftp:"));
        restic.args(words).args(options)
    }

    /// Only the cluster's own backups count, so several clusters can share a repository.
    pub fn for_cluster(&self, words: &[&str]) -> Program {
        self.command(words)
            .args(["--host", &self.settings.cluster_name, "--tag", TAG])
    }

    /// Returns whether the repository exists. It fails when that cannot be told, or the passphrase is wrong.
    pub fn exists(&self) -> Result<bool> {
        let repository = &self.settings.repository;
        let is_hopeless =
            |said: &str| is_missing(said) || said.matches(RETRYING).count() >= MOST_TRIES;
        let question = self.command(&["cat", "config", "--no-lock"]);
        match bounded::run_until(question, PATIENCE_SECONDS, Some(is_hopeless)) {
            Ending::Succeeded(_) => Ok(true),
            Ending::Failed(said) if is_missing(&said) => Ok(false),
            Ending::Failed(said) if said.contains("wrong password") => {
                bail!(
                    "backup_passphrase: it does not open {repository}; set the one that it was made with, or use another backup_repository"
                )
            }
            Ending::Failed(said) => bail!(
                "backup_repository: control cannot use {repository}; check it and its keys: {}",
                last_words(&said)
            ),
            Ending::Hung => bail!(
                "backup_repository: {repository} does not answer control; check its address, and the way to it"
            ),
        }
    }

    /// Oldest first.
    pub fn snapshots(&self) -> Result<Vec<Snapshot>> {
        let listed = run(self.for_cluster(&["snapshots", "--json", "--no-lock"]))?;
        let mut snapshots: Vec<Snapshot> =
            serde_json::from_str(&listed).context("restic's list is unreadable")?;
        snapshots.sort_by_key(Snapshot::began);
        Ok(snapshots)
    }
}

fn is_missing(said: &str) -> bool {
    MISSING.iter().any(|it| said.contains(it))
}

pub fn run(restic: Program) -> Result<String> {
    let output = restic.output()?;
    ensure!(
        output.status.success(),
        "restic: {}",
        last_words(&String::from_utf8_lossy(&output.stderr))
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn last_words(said: &str) -> String {
    let lines = Vec::from_iter(said.lines().map(str::trim).filter(|it| !it.is_empty()));
    let fatal = lines.iter().rfind(|it| it.starts_with("Fatal"));
    let line = fatal.or(lines.last()).unwrap_or(&"it says nothing");
    let cause = line
        .split_once(RETRYING)
        .and_then(|(_, rest)| rest.split_once(": "));
    cause.map_or(*line, |(_, cause)| cause).to_owned()
}

/// A backup on the disk that it is to guard is none. This also finds a share that is not mounted.
fn check_folder(settings: &Settings) -> Result<()> {
    let device = |path: &Path| {
        path.ancestors()
            .find_map(|it| Some(it.metadata().ok()?.dev()))
    };
    ensure!(
        device("/".as_ref()) != device(settings.repository.as_ref()),
        "backup_repository: {} is on the root disk, and would be lost with it. If its volume or share is not mounted, run without --check, or run site.yml; \
         otherwise choose a folder on one of nfs_shares or control's node_volumes",
        settings.repository
    );
    for path in settings.volumes.values().chain([&settings.state_dir]) {
        ensure!(
            device(path.as_ref()) != device(settings.repository.as_ref()),
            "backup_repository: {} is on the same disk as {path}, and would be lost with it; choose a folder on one of nfs_shares or control's node_volumes",
            settings.repository
        );
    }
    Ok(())
}

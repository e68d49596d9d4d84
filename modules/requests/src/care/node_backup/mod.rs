//! What the `node_backup` module takes, and the scripts that pack and unpack control's state.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::text::{is_plain, is_url, pem};

pub const SETTINGS: &str = "/etc/muster/backup.json";
pub const PACK: &str = include_str!("pack.sh");
pub const UNPACK: &str = include_str!("unpack.sh");
pub const SHORTEST_PASSPHRASE: usize = 12;

/// Set up control's scheduled backups, list them, or restore from one.
///
/// The role `backup` and `adhoc/restore.yml` call it.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// What is saved, where and when.
    pub settings: Settings,
    /// What to do.
    #[serde(default)]
    pub action: Action,
    /// For a restore, the backup's id.
    pub snapshot: Option<String>,
    /// For `restore_folder`, the folder or file, as users see it.
    pub folder: Option<String>,
}

impl Request for Args {
    const MODULE: &str = "node_backup";
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Configure,
    List,
    RestoreEverything,
    RestoreState,
    RestoreFolder,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Settings {
    /// Its backups are kept under this name.
    pub cluster_name: String,
    /// Where the state volume is mounted.
    pub state_dir: String,
    /// By label, where each shared volume that is saved is mounted.
    #[serde(default)]
    pub volumes: BTreeMap<String, String>,
    /// A folder, `sftp:...` or `s3:...`.
    pub repository: String,
    /// It encrypts the repository.
    pub passphrase: Secret,
    /// As systemd's `OnCalendar` takes it.
    pub schedule: String,
    /// Which backups stay.
    #[serde(default)]
    pub keep: Keep,
    /// For S3.
    pub access_key: Option<Secret>,
    /// For S3.
    pub secret_key: Option<Secret>,
    /// For SFTP, control's private key.
    pub ssh_key: Option<Secret>,
    /// For SFTP, the server's public key.
    pub host_key: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Keep {
    /// The newest ones.
    #[schemars(range(min = 1))]
    pub last: u32,
    /// The last one of this many days.
    pub daily: u32,
    /// The last one of this many weeks.
    pub weekly: u32,
    /// The last one of this many months.
    pub monthly: u32,
}

impl Keep {
    /// Each with restic's name.
    pub fn counts(&self) -> [(&'static str, u32); 4] {
        [
            ("last", self.last),
            ("daily", self.daily),
            ("weekly", self.weekly),
            ("monthly", self.monthly),
        ]
    }
}

impl Default for Keep {
    fn default() -> Self {
        Self {
            last: 3,
            daily: 7,
            weekly: 4,
            monthly: 6,
        }
    }
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Outcome {
    /// For `list`, the cluster's backups, oldest first.
    pub snapshots: Vec<Snapshot>,
    /// For a restore, where things have been put.
    pub notes: Vec<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Snapshot {
    /// Its id in the repository.
    pub id: String,
    /// When it began, in RFC 3339.
    pub time: String,
    /// The folders of control that it holds.
    #[serde(default)]
    pub paths: Vec<String>,
    /// restic's tags.
    #[serde(default)]
    pub tags: Vec<String>,
}

impl Snapshot {
    pub fn began(&self) -> DateTime<Utc> {
        DateTime::parse_from_rfc3339(&self.time)
            .unwrap_or_default()
            .to_utc()
    }

    pub fn shown_time(&self) -> String {
        self.began().format("%F %T UTC").to_string()
    }
}

/// The faults are named for the role's variables.
pub fn check(settings: &Settings, faults: &mut Faults) {
    let repository = &settings.repository;
    let mut need = |is_there: bool, variable: &str, problem: &str| {
        if !is_there {
            faults.add(variable, problem);
        }
    };
    let is_well_formed = if let Some(url) = repository.strip_prefix("s3:") {
        let problem = "an S3 repository needs it; set it, best in a vault";
        let is_set = |key: &Option<Secret>| key.iter().any(|it| !it.expose().trim().is_empty());
        need(is_set(&settings.access_key), "backup_access_key", problem);
        need(is_set(&settings.secret_key), "backup_secret_key", problem);
        is_url(url, &["https", "http"]) && !url.contains('@')
    } else if let Some(place) = repository.strip_prefix("sftp:") {
        need(
            settings
                .ssh_key
                .iter()
                .any(|it| pem(it.expose(), "PRIVATE KEY").is_some()),
            "backup_ssh_key",
            "an SFTP repository needs the text of a private key without a passphrase; set it, best in a vault",
        );
        need(
            settings
                .host_key
                .iter()
                .any(|it| ssh_key::PublicKey::from_openssh(it).is_ok()),
            "backup_host_key",
            "an SFTP repository needs the server's public key; set it to a line such as `ssh-ed25519 AAAA...`",
        );
        is_plain(place, "-._~:/@[]") && place.contains('@')
    } else {
        repository.starts_with('/')
    };
    need(
        is_well_formed,
        "backup_repository",
        "write it as /mnt/backups, sftp:USER@HOST:/FOLDER or s3:https://HOST/BUCKET",
    );
    need(
        settings.passphrase.expose().chars().count() >= SHORTEST_PASSPHRASE,
        "backup_passphrase",
        "it guards all of the cluster's secrets and data; use at least 12 characters",
    );
    need(
        is_plain(&settings.schedule, " *-:,./~_+"),
        "backup_schedule",
        "write it as systemd's OnCalendar takes it, such as \"02:00\" or \"Sun 03:00\"",
    );
}

use std::collections::BTreeMap;

use muster_inventory::spec::SHARED_LABELS;
use muster_planner::resolved::ClusterValues;
use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::node_backup::{self, Action, Keep};
use muster_requests::node_service::{self, Unit};
use muster_requests::text::pem;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::checks::require;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, file};
use crate::service::{Compiled, Place, Service, Switch, packages, strings};
use crate::settings::Line;

pub struct Backup;

/// Scheduled backups of the cluster's state and its shared volumes, through restic.
///
/// Any host in the group `backup` switches it on, and these are read from control's variables.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Where they go: a folder on a share, `sftp:USER@HOST:/FOLDER` or `s3:https://HOST/BUCKET`.
    backup_repository: Option<Line>,
    /// It encrypts them, and without it they are lost. Keep it in a vault.
    backup_passphrase: Option<Secret>,
    /// When they are made, as systemd's `OnCalendar` takes it, in quotes.
    backup_schedule: Line,
    /// Which of them stay.
    backup_keep: Keep,
    /// Those of `home`, `project` and `scratch` that are saved, if the cluster has them.
    #[schemars(extend("x-commas" = true))]
    backup_volumes: Vec<Line>,
    /// For S3, the access key.
    backup_access_key: Option<Secret>,
    /// For S3, its secret.
    backup_secret_key: Option<Secret>,
    /// For SFTP, the text of the private key with which control logs in.
    backup_ssh_key: Option<Secret>,
    /// For SFTP, the server's public host key.
    backup_host_key: Option<Line>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backup_repository: None,
            backup_passphrase: None,
            backup_schedule: Line::of("02:00"),
            backup_keep: Keep::default(),
            backup_volumes: vec![Line::of("home"), Line::of("project")],
            backup_access_key: None,
            backup_secret_key: None,
            backup_ssh_key: None,
            backup_host_key: None,
        }
    }
}

impl Settings {
    /// As far as the variables alone decide them.
    fn own(&self) -> node_backup::Settings {
        let passphrase = self.backup_passphrase.as_ref().map_or("", Secret::expose);
        let ssh_key =
            |key: &Secret| pem(key.expose(), "PRIVATE KEY").map_or(key.clone(), Secret::from);
        node_backup::Settings {
            cluster_name: String::new(),
            state_dir: String::new(),
            volumes: BTreeMap::new(),
            repository: self.backup_repository.as_deref().unwrap_or_default().into(),
            // A YAML block, or a file, ends in a line break that nobody would type.
            passphrase: passphrase.trim_end_matches(['\r', '\n']).to_owned().into(),
            schedule: self.backup_schedule.to_string(),
            keep: self.backup_keep,
            access_key: self.backup_access_key.clone(),
            secret_key: self.backup_secret_key.clone(),
            ssh_key: self.backup_ssh_key.as_ref().map(ssh_key),
            host_key: self.backup_host_key.as_deref().map(String::from),
        }
    }

    pub fn request(&self, cluster: &ClusterValues, action: Action) -> node_backup::Args {
        let is_saved = |label: &&String| self.backup_volumes.iter().any(|it| **it == ***label);
        let volumes = cluster.shared_volumes.iter().filter(is_saved);
        let settings = node_backup::Settings {
            cluster_name: cluster.name.clone(),
            state_dir: cluster.state_dir.clone(),
            volumes: volumes
                .map(|label| (label.clone(), format!("/{label}")))
                .collect(),
            ..self.own()
        };
        node_backup::Args {
            settings,
            action,
            snapshot: None,
            folder: None,
        }
    }
}

impl Service for Backup {
    const ROLE: &str = "backup";
    const SWITCH: Switch = Switch::Groups(&["backup"]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        require(
            Self::ROLE,
            "backup_repository",
            &settings.backup_repository,
            faults,
        );
        require(
            Self::ROLE,
            "backup_passphrase",
            &settings.backup_passphrase,
            faults,
        );
        if settings.backup_repository.is_some() && settings.backup_passphrase.is_some() {
            node_backup::check(&settings.own(), faults);
        }
        for label in settings
            .backup_volumes
            .iter()
            .filter(|it| !SHARED_LABELS.contains(&&***it))
        {
            faults.add(
                "backup_volumes",
                format!("{label} is no shared volume; list any of home, project and scratch"),
            );
        }
        // YAML reads 12:30 without quotes as the number 750.
        if settings.backup_schedule.parse::<u32>().is_ok() {
            faults.add(
                "backup_schedule",
                "write the time in quotes, such as \"12:30\"",
            );
        }
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        manifest.add(
            Phase::Portal,
            settings.request(node.cluster()?, Action::Configure),
        );
        let timer = format!(
            "# Written by Muster.\n[Timer]\nOnCalendar={}\nAccuracySec=1s\nPersistent=true\n[Install]\nWantedBy=timers.target\n",
            settings.backup_schedule
        );
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            on_retire: strings(["rm", "--force", node_backup::SETTINGS]),
            files: vec![
                file(
                    "/etc/systemd/system/muster-backup.service",
                    include_str!("muster-backup.service"),
                ),
                file("/etc/systemd/system/muster-backup.timer", timer),
            ],
            units: vec![Unit::started("muster-backup.timer")],
            ..Default::default()
        };
        manifest.add(Phase::Portal, service);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |_| vec!["restic"])
    }
}

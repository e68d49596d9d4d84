//! What control remembers of its scheduled backups.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, Utc};
use muster_protocol::Program;
use muster_requests::node_backup::{Settings, Snapshot};
use serde::{Deserialize, Serialize};
use ssh_key::rand_core::{OsRng, RngCore};

use crate::system::files::stored::Stored;
use crate::system::systemd::systemctl;

pub const GONE: &str = "the repository is gone; site.yml makes a new one";
/// After its time, a backup may take this long to begin.
const GRACE_SECONDS: i64 = 300;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Record {
    /// A tag of all backups of this cluster, and of those that it was restored from. A new cluster of the name has another.
    lineage: String,
    pub last_success: Option<i64>,
    /// Why the last backup failed.
    pub failure: Option<String>,
    /// When the next one is to begin.
    pub due: Option<i64>,
}

fn path(settings: &Settings) -> PathBuf {
    Path::new(&settings.state_dir).join("muster/backup.json")
}

fn stored(path: &Path) -> Stored<'_> {
    Stored::private(path, "restore it from a backup")
}

impl Record {
    pub fn read(settings: &Settings) -> Result<Self> {
        let mut record: Self = stored(&path(settings)).read()?;
        if record.lineage.is_empty() {
            record.lineage = format!("{:016x}", OsRng.next_u64());
        }
        Ok(record)
    }

    pub fn write(&self, settings: &Settings) -> Result<()> {
        stored(&path(settings)).write(self)
    }

    pub fn tag(&self) -> String {
        format!("lineage={}", self.lineage)
    }

    /// An empty cluster's backups would otherwise become the newest, and push out those that it is to be restored from.
    pub fn check_owns(&self, settings: &Settings, snapshots: &[Snapshot]) -> Result<()> {
        ensure!(
            snapshots.iter().all(|it| it.tags.contains(&self.tag())),
            "backup_repository: {} has the backups of an earlier cluster named {}. Bring that back with adhoc/restore.yml, or give this one another folder there",
            settings.repository,
            settings.cluster_name
        );
        Ok(())
    }

    pub fn lacks_repository(&self) -> bool {
        self.failure.as_deref() == Some(GONE)
    }

    pub fn problem(&self) -> Option<String> {
        let last = self
            .last_success
            .map_or("there is no good one".into(), |it| {
                format!("the last good one is of {}", shown(it))
            });
        if let Some(why) = &self.failure {
            return Some(format!("the last backup has failed ({why}); {last}"));
        }
        let due = self
            .due
            .filter(|due| Utc::now().timestamp() > due + GRACE_SECONDS)?;
        let is_under_way = systemctl("is-active").arg("muster-backup").run().is_ok();
        (!is_under_way).then(|| format!("the backup of {} was missed; {last}", shown(due)))
    }
}

fn shown(time: i64) -> String {
    DateTime::from_timestamp(time, 0)
        .unwrap_or_default()
        .format("%F %R UTC")
        .to_string()
}

/// In control's own time zone, as the timer has it.
pub fn next_time(schedule: &str) -> Result<i64> {
    let script = r#"next=$(systemd-analyze calendar -- "$1" | sed -n 's/^ *Next elapse: //p') && [ -n "$next" ] && date --date="$next" +%s"#;
    let printed = Program::new("sh")
        .args(["-c", script, "sh", schedule])
        .run()
        .ok();
    (printed.and_then(|it| it.trim().parse().ok()))
        .context("backup_schedule: it names no time to come; write it as systemd's OnCalendar takes it, such as \"02:00\" or \"Sun 03:00\"")
}

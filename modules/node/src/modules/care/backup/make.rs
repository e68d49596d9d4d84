//! Making one backup.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Result, ensure};
use chrono::Utc;
use muster_protocol::Program;
use muster_requests::node_backup::{PACK, Settings};
use muster_requests::node_quotas;
use serde_json::json;

use super::record::{GONE, Record, next_time};
use super::restic::{self, Restic, last_words};
use crate::system::files::file;
use crate::system::mounts;

/// The state's tar file is here while it is saved or restored.
pub const STAGE: &str = "/var/lib/muster-backup";
pub const STATE_FILE: &str = "/var/lib/muster-backup/state.tar";
/// A restore's own folders, at the top of a volume.
pub const RESTORING: &str = ".muster-restoring";
pub const REPLACED: &str = ".muster-replaced";
const FORMAT_TAG: &str = "format=1";
/// restic has made the backup, without some files that it could not read.
const INCOMPLETE: i32 = 3;

/// One backup or restore works at a time.
pub fn take_turn() -> Result<File> {
    let file = file::lock("/run/muster-backup.lock")?;
    fs::remove_dir_all(STAGE).ok();
    DirBuilder::new().mode(0o700).create(STAGE)?;
    Ok(file)
}

pub fn need_mounted(path: &str) -> Result<()> {
    ensure!(
        mounts::source_at(path)?.is_some(),
        "{path} is not mounted; run site.yml"
    );
    Ok(())
}

pub fn is_readable(tags: &[String]) -> bool {
    tags.iter().any(|it| it == FORMAT_TAG)
}

pub fn now() -> Result<String> {
    let settings = super::settings()?;
    let _turn = take_turn()?;
    need_mounted(&settings.state_dir)?;
    let mut record = Record::read(&settings)?;
    let outcome = save(&settings, &record);
    fs::remove_dir_all(STAGE).ok();
    record.failure = outcome.as_ref().err().map(|error| format!("{error:#}"));
    record.last_success = outcome
        .as_ref()
        .map_or(record.last_success, |_| Some(Utc::now().timestamp()));
    record.due = next_time(&settings.schedule).ok();
    let written = record.write(&settings);
    outcome.and_then(|printed| written.map(|()| printed))
}

fn save(settings: &Settings, record: &Record) -> Result<String> {
    settings
        .volumes
        .values()
        .try_for_each(|path| need_mounted(path))?;
    let restic = Restic::new(settings)?;
    ensure!(restic.exists()?, GONE);
    record.check_owns(settings, &restic.snapshots()?)?;
    // It removes only the locks of processes that have died.
    restic::run(restic.command(&["unlock"]))?;
    let header = json!({"cluster_name": settings.cluster_name}).to_string();
    let script = format!("exec >{STATE_FILE}\n{PACK}");
    let packed = Program::new("sh")
        .args(["-c", &script, "sh", &settings.state_dir, &header])
        .output()?;
    ensure!(
        packed.status.success(),
        "{}",
        last_words(&String::from_utf8_lossy(&packed.stderr))
    );

    let mut backup = restic.for_cluster(&[
        "backup",
        "--one-file-system",
        "--no-scan",
        "--group-by=host",
        "--tag",
        &record.tag(),
        "--tag",
        FORMAT_TAG,
        STAGE,
    ]);
    for path in settings.volumes.values() {
        let own = [RESTORING, REPLACED, node_quotas::RECORD]
            .map(|name| format!("--exclude={}", Path::new(path).join(name).display()));
        backup = backup.arg(path).args(own);
    }
    let output = backup.output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success()
            || (output.status.code() == Some(INCOMPLETE) && has_only_vanished(&said)),
        "restic: {}",
        last_words(&said)
    );
    let keep = settings
        .keep
        .counts()
        .map(|(period, count)| format!("--keep-{period}={count}"));
    restic::run(
        restic
            .for_cluster(&["forget", "--prune", "--group-by=host", "--retry-lock=1h"])
            .args(keep),
    )?;
    restic::run(restic.command(&["check", "--retry-lock=1h"]))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Jobs delete files while they are being saved, which loses nothing.
fn has_only_vanished(said: &str) -> bool {
    said.lines()
        .filter(|it| it.starts_with("error"))
        .all(|it| it.contains("no such file or directory"))
}

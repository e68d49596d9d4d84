//! The `node_backup` module, and the scheduled backups that it sets up.

pub mod make;
mod record;
mod restic;
mod restore;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::{Change, Verb};
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Task};
use muster_requests::node_backup::{Action, Args, Outcome, SETTINGS, Settings, Snapshot, check};

use crate::system::files::file::{self, Access};
use crate::system::packages;
use record::{Record, next_time};
use restic::Restic;

pub struct NodeBackup;

impl Module for NodeBackup {
    const NAME: &str = "node_backup";
    const EXAMPLES: &str = r#"
- name: List the backups
  muster.hpc.node_backup:
    action: list
    settings:
      cluster_name: hpc
      state_dir: /var/lib/state
      repository: /mnt/backups
      passphrase: "{{ backup_passphrase }}"
      schedule: "02:00"
  register: backups
"#;
    type Args = Args;
    type Output = Outcome;

    fn run(args: Args, task: &mut Task) -> Result<Outcome> {
        let (settings, mut outcome) = (&args.settings, Outcome::default());
        Faults::of(settings, check).into_result(Self::NAME)?;
        if packages::install(&["restic".into()], task)? && task.check_mode {
            ensure!(
                args.action == Action::Configure,
                "control has no restic yet, so --check cannot read the backups; a real run installs it, and asks before it replaces anything"
            );
            next_time(&settings.schedule)?;
            task.mark_partial();
            return Ok(outcome);
        }
        if args.action == Action::Configure {
            return configure(settings, task).map(|()| outcome);
        }
        let restic = Restic::new(settings)?;
        ensure!(
            restic.exists()?,
            "backup_repository: there is no repository at {}; check it",
            settings.repository
        );
        outcome.snapshots = restic.snapshots()?;
        if args.action == Action::List {
            return Ok(outcome);
        }
        let snapshot = outcome
            .snapshots
            .iter()
            .find(|it| Some(&it.id) == args.snapshot.as_ref());
        let snapshot = snapshot.context("that backup is gone; run again")?;
        ensure!(
            make::is_readable(&snapshot.tags),
            "a newer Muster made that backup; upgrade this one"
        );
        task.change();
        let folder = args.folder.unwrap_or_default();
        if task.check_mode && args.action == Action::RestoreFolder {
            restore::Wanted::find(&restic, snapshot, &folder)?;
        }
        if task.check_mode {
            return Ok(outcome);
        }
        let _turn = make::take_turn()?;
        let notes = match args.action {
            Action::RestoreFolder => restore::folder(&restic, snapshot, &folder).map(|it| vec![it]),
            action => restore::everything(&restic, snapshot, action == Action::RestoreEverything),
        };
        fs::remove_dir_all(make::STAGE).ok();
        outcome.notes = notes?;
        Ok(outcome)
    }
}

/// New settings are kept only once they have opened the repository, or made it.
fn configure(settings: &Settings, task: &mut Task) -> Result<()> {
    let (text, access) = (serde_json::to_vec(settings)?, Access::own(0o600));
    let mut record = Record::read(settings)?;
    let is_written =
        file::read(Path::new(SETTINGS))?.is_some_and(|it| it.bytes == text && it.access == access);
    if is_written && record.due.is_some() && !record.lacks_repository() {
        return Ok(());
    }
    let losses = self::settings().map_or(Vec::new(), |before| losses(&before, settings));
    losses.iter().try_for_each(|it| task.permit(it))?;
    record.due = Some(next_time(&settings.schedule)?);
    let restic = Restic::new(settings)?;
    if restic.exists()? {
        record.check_owns(settings, &restic.snapshots()?)?;
    } else {
        task.record(Verb::Create.of(format!("the repository {}", settings.repository)));
        if !task.check_mode {
            restic::run(restic.command(&["init"]))
                .context("backup_repository: control cannot make it")?;
        }
    }
    task.record(Verb::Write.of(SETTINGS));
    if task.check_mode {
        return Ok(());
    }
    losses.into_iter().for_each(|it| task.record(it));
    record.failure = None;
    record.write(settings)?;
    file::write(Path::new(SETTINGS), &text, access)
}

/// Later backups push out the earlier ones that had more.
fn losses(before: &Settings, after: &Settings) -> Vec<Change> {
    let dropped = before
        .volumes
        .keys()
        .filter(|it| !after.volumes.contains_key(*it));
    let mut losses = Vec::from_iter(dropped.map(|it| Verb::Stop.of(format!("backing up /{it}"))));
    let mut counts = before.keep.counts().into_iter().zip(after.keep.counts());
    if before.repository == after.repository && counts.any(|(old, new)| new.1 < old.1) {
        losses.push(Verb::Delete.of("the backups that backup_keep no longer keeps"));
    }
    losses
}

fn settings() -> Result<Settings> {
    let found = file::read(Path::new(SETTINGS))?;
    let found = found.context(
        "there are no scheduled backups here; they are on control, once it is in the group backup and site.yml has run",
    )?;
    serde_json::from_slice(&found.bytes)
        .ok()
        .with_context(|| format!("{SETTINGS} is damaged; run site.yml"))
}

/// Why the backups cannot be relied on. `None` also where there are none.
pub fn problem() -> Option<String> {
    Record::read(&settings().ok()?).map_or_else(
        |error| Some(format!("{error:#}")),
        |record| record.problem(),
    )
}

pub fn list() -> Result<String> {
    let settings = settings()?;
    let restic = Restic::new(&settings)?;
    ensure!(
        restic.exists()?,
        "there is no repository at {}",
        settings.repository
    );
    let line = |it: &Snapshot| format!("{:.8}  {}\n", it.id, it.shown_time());
    let lines = String::from_iter(restic.snapshots()?.iter().map(line));
    let lines = if lines.is_empty() {
        "There is no backup yet.\n".into()
    } else {
        lines
    };
    Ok(lines + &String::from_iter(problem().map(|it| format!("Warning: {it}\n"))))
}

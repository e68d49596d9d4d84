//! One service: its packages, accounts, mounts, directories, files and units.

mod directories;
mod files;
mod lines;
pub mod originals;
mod pending;
pub mod record;
mod units;

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use muster_protocol::Task;
use muster_protocol::change::{Change, Verb};
use muster_protocol::faults::Faults;
use muster_requests::Request;
use muster_requests::node_service::{
    Args, Belongings, File, Mount, Notify, Succession, Unit, UnitState, Versions, check,
};
use muster_slurm::release::check_upgrade;

use crate::system::host::{owners, selinux};
use crate::system::mounts::fstab::Line;
use crate::system::mounts::{Mounts, devices};
use crate::system::packages::{self, conda, npm, python};
use crate::system::slurm::running_jobs::Guard;
use crate::system::systemd::{self, Status};
use files::Edit;
use originals::Originals;
use pending::Pending;
pub use units::Stops;

/// For a module that has one service. Returns the versions of its packages.
pub fn converge(args: Args, task: &mut Task) -> Result<Versions> {
    Prepared::new(args, Stops::AreHarmful, task)?.apply(task)
}

/// A service whose harmful changes are permitted. Nothing of it has been written.
pub struct Prepared {
    args: Args,
    mounts: Mounts,
    stops: Stops,
    /// The admins' keys that enter or leave its files.
    admin_keys: Vec<Change>,
    /// What an optional service is to be recorded as having.
    record: Option<record::Record>,
    /// What it gives up. `args` has these files as absent, and these units as stopped.
    dropped: Belongings,
}

impl Prepared {
    /// A module that has several services prepares those that may do harm before it applies any.
    pub fn new(args: Args, stops: Stops, task: &mut Task) -> Result<Self> {
        Faults::of(&args, check).into_result(Args::MODULE)?;
        let dropped = record::dropped(&args)?;
        Self::dropping(dropped, args, stops, task)
    }

    pub fn dropping(
        dropped: Belongings,
        mut args: Args,
        stops: Stops,
        task: &mut Task,
    ) -> Result<Self> {
        let is_in_use = || Path::new("/etc/slurm/slurm.conf").exists();
        if args.asks_first && !record::path_of(&args.name).exists() && is_in_use() {
            let change = Verb::SwitchOn.of(&args.name);
            task.permit(&change)?;
            task.record(change);
        }
        let record = args.optional.then(|| record::Record::of(&args));
        let stopped = |name: &String| Unit::new(name.clone(), UnitState::Stopped);
        args.files
            .splice(..0, dropped.files.iter().map(File::absent));
        args.units.extend(dropped.units.iter().map(stopped));
        // One that stops may hold a folder or a port of one that starts.
        args.units
            .sort_by_key(|unit| unit.state != UnitState::Stopped);
        let lines = args.mounts.iter().map(line).collect::<Result<_>>()?;
        let mounts = Mounts::plan(&args.name, lines, Guard::of_node(args.end_jobs), task)?;
        systemd::expect(args.units.iter().map(|it| &*it.name));
        let admin_keys = files::admin_key_changes(&args.files)?;
        let lost_keys = admin_keys.iter().filter(|it| it.verb.is_harmful());
        for harm in lost_keys.chain(&units::harms(&args.units, stops)?) {
            task.permit(harm)?;
        }
        Ok(Self {
            args,
            mounts,
            stops,
            admin_keys,
            record,
            dropped,
        })
    }

    pub fn apply(self, task: &mut Task) -> Result<Versions> {
        self.apply_and_prove(task, &|| Ok(()))
    }

    /// `prove` runs once the units have the new files. If it fails, the old files are put back.
    pub fn apply_and_prove(
        self,
        task: &mut Task,
        prove: &dyn Fn() -> Result<()>,
    ) -> Result<Versions> {
        let Self {
            args,
            mounts,
            stops,
            admin_keys,
            record,
            dropped,
        } = self;
        if args.kernel_headers {
            packages::kernel::install_headers(task)?;
        }
        let mut installed = packages::install_from(&args.packages, &args.repositories, task)?;
        if let Some(python) = &args.python {
            installed |= python::install(python, task)?;
        }
        if let Some(conda) = &args.conda {
            installed |= conda::install(conda, task)?;
        }
        if let Some(npm) = &args.npm {
            installed |= npm::install(npm, task)?;
        }
        if (owners::add_accounts(&args.accounts, task)? || installed) && task.check_mode {
            task.mark_partial();
        }
        if task.is_partial() {
            // The owners, files and units that the packages bring are not there to compare with.
            files::foresee(&args.files, task);
            return Ok(Versions::new());
        }
        let versions = packages::versions(&args.packages)?;
        if let Some(ceiling) = &args.no_newer_than {
            ceiling.check(&versions)?;
        }
        if let Some(Succession {
            package,
            last_version_file,
        }) = &args.succeeds
            && let Some((last, own)) = std::fs::read_to_string(last_version_file)
                .ok()
                .zip(versions.get(package))
        {
            check_upgrade(&last, own).map_err(anyhow::Error::msg)?;
        }
        let pending = Pending::of(&args.name);
        if installed {
            pending.set(Some(Notify::Restart))?;
        }
        mounts.apply(task)?;
        for directory in &args.directories {
            directories::converge(directory, task).with_context(|| at(&directory.path))?;
        }
        let (originals, mut edits) = (Originals::of(&dropped)?, Vec::new());
        for file in &args.files {
            let edit = match dropped.files.contains(&file.path) {
                true => Edit::to(file, originals.file(&file.path)?),
                false => Edit::of(file, &task.foreseen),
            };
            edits.extend(edit.with_context(|| at(&file.path))?);
        }
        // A run that is cut off must forget neither what is new nor what is to go.
        if let Some(record) = record.as_ref().filter(|_| !task.check_mode) {
            if args.keep_originals {
                originals::keep(&record.has)?;
            }
            let mut both = record::Record::of(&args);
            both.has.lines.extend(dropped.lines.clone());
            record::write(&args.name, &both, task)?;
        }
        edits.iter().for_each(|edit| edit.foresee(task));
        install_and_start(&args, stops, &edits, &pending, task, prove)?;
        admin_keys.into_iter().for_each(|it| task.record(it));
        args.lines
            .iter()
            .try_for_each(|it| lines::set(it, true, task))?;
        originals.take_out(&dropped.lines, task)?;
        record.map_or(Ok(()), |record| record::write(&args.name, &record, task))?;
        if !task.check_mode {
            originals::forget(&dropped)?;
        }
        Ok(versions)
    }
}

fn at(path: &Path) -> String {
    path.display().to_string()
}

fn line(mount: &Mount) -> Result<Line> {
    Ok(Line {
        source: match &mount.volume_id {
            Some(id) => at(&devices::of_volume(id)?),
            None => mount.source.clone().unwrap_or_default(),
        },
        path: mount.path.trim_end_matches('/').to_owned(),
        kind: mount.kind.clone(),
        options: mount.options.clone(),
    })
}

fn install_and_start(
    args: &Args,
    stops: Stops,
    edits: &[Edit],
    pending: &Pending,
    task: &mut Task,
    prove: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let owed = pending.get();
    let notify = edits.iter().map(|edit| edit.file.notify).chain(owed).max();
    let mut were_running = Vec::new();
    if task.check_mode {
        rehearse(args, edits, task)?;
    } else if notify.is_some() {
        let staged: Vec<_> = edits.iter().map(Edit::stage).collect::<Result<_>>()?;
        pending.set(notify)?;
        for (edit, staged) in edits.iter().zip(staged) {
            edit.install(staged)?;
        }
        systemd::forget();
        // Nothing tells which files a package has brought, or a killed run has written.
        if owed.is_some() && !args.units.is_empty() {
            systemd::reload()?;
        }
        systemd::expect(args.units.iter().map(|it| &*it.name));
        for unit in args
            .units
            .iter()
            .filter(|it| it.state != UnitState::Stopped)
        {
            were_running.extend(Status::of(&unit.name)?.is_running().then_some(unit));
        }
    }
    edits.iter().for_each(|edit| edit.report(task));
    let notify = notify.unwrap_or(Notify::Nothing);
    let fail = |mut words: String, can_go_back: bool| {
        words += &selinux::explain_failure();
        if can_go_back && !edits.is_empty() {
            words += &match roll_back(edits, &were_running, notify) {
                Ok(()) => "\nThe old files are back, and it runs with them.".into(),
                Err(error) => format!("\nIt does not run with the old files either: {error:#}"),
            };
            pending.set(owed)?;
        }
        Err(anyhow!(words))
    };
    units::catch_up(task)?;
    for (index, unit) in args.units.iter().enumerate() {
        systemd::expect(args.units[index..].iter().map(|it| &*it.name));
        if let Err(error) = units::converge(unit, notify, stops, task) {
            let was_running = were_running.iter().any(|it| it.name == unit.name);
            return fail(explanation(args, unit, &error), was_running);
        }
    }
    if !task.check_mode
        && let Err(error) = prove()
    {
        return fail(format!("{error:#}"), !were_running.is_empty());
    }
    if !task.check_mode {
        pending.set(None)?;
    }
    Ok(())
}

/// A checker may need a directory or a mount that check mode has not made.
fn rehearse(args: &Args, edits: &[Edit], task: &mut Task) -> Result<()> {
    let folders = args
        .directories
        .iter()
        .map(|it| Verb::Create.of(it.path.display()));
    let mounts = args
        .mounts
        .iter()
        .map(|it| Verb::Mount.of(it.path.trim_end_matches('/')));
    let lacks_some = folders.chain(mounts).any(|it| task.has_recorded(&it));
    match edits.iter().try_for_each(Edit::rehearse) {
        Err(error) if lacks_some => {
            task.mark_partial();
            task.warn(format!(
                "A real run checks again, once the directories and mounts are there. {error:#}"
            ));
            Ok(())
        }
        verdict => verdict,
    }
}

fn explanation(args: &Args, unit: &Unit, error: &anyhow::Error) -> String {
    let name = &unit.name;
    let more = match units::log(unit) {
        log if log.is_empty() => log,
        _ if args.files.iter().any(File::is_secret) => {
            format!("\n`journalctl -u {name}` on the node says why.")
        }
        log => format!("\nIts log ends:\n{log}"),
    };
    format!("{name} failed: {error:#}{more}")
}

fn roll_back(edits: &[Edit], were_running: &[&Unit], notify: Notify) -> Result<()> {
    edits.iter().try_for_each(Edit::undo)?;
    systemd::forget();
    let mut units = were_running.iter();
    units
        .try_for_each(|unit| units::converge(unit, notify, Stops::AreHarmful, &mut Task::default()))
}

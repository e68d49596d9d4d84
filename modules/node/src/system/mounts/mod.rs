//! One owner's mounts, in `/etc/fstab` and in the kernel. A line is saved only once it is known to mount.

mod commands;
pub mod devices;
pub mod fstab;
mod mount_points;
pub mod scratch;

use std::fs;
use std::net::{IpAddr, ToSocketAddrs};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use muster_protocol::Task;
use muster_protocol::change::{Change, Verb};

use crate::system::files::file::{self, Access};
use crate::system::slurm::running_jobs::Guard;
use crate::system::systemd;
use fstab::Line;

const FSTAB: &str = "/etc/fstab";
/// The owner of the shares' lines.
pub const SHARES: &str = "nfs";

/// What it takes to get to the wanted mounts. Working it out changes nothing.
pub struct Mounts {
    owner: String,
    before: String,
    after: String,
    access: Access,
    /// The paths that have the wanted source already.
    mounted: Vec<String>,
    /// The owner's lines, as far as the steps have come.
    lines: Vec<Line>,
    steps: Vec<Step>,
    guard: Option<Guard>,
}

enum Step {
    Unmount(Line),
    Mount { line: Line, is_new: bool },
    ChangeOptions { old: Line, new: Line },
    ChangeSource { old: Line, new: Line },
}

impl Mounts {
    /// `wanted` has a folder before those inside it. It fails for options that are known to be bad, and for a change
    /// that the guard refuses or that is not permitted.
    pub fn plan(owner: &str, wanted: Vec<Line>, guard: Guard, task: &mut Task) -> Result<Self> {
        let wanted: Vec<_> = wanted.into_iter().map(|it| it.owned_by(owner)).collect();
        let found = file::read(Path::new(FSTAB))?;
        let access = found.as_ref().map_or(Access::own(0o644), |it| it.access);
        let before = String::from_utf8(found.map(|it| it.bytes).unwrap_or_default())
            .with_context(|| format!("{FSTAB} is not UTF-8; mend it"))?;
        let old = fstab::lines_of(&before, owner);
        let mut mounted = Vec::new();
        for line in &wanted {
            let is_there = source_at(&line.path)?.is_some_and(|it| is_mounted_from(line, &it));
            mounted.extend(is_there.then(|| line.path.clone()));
        }
        let (mut lines, mut steps) = (old.clone(), Vec::new());
        for line in old.iter().rev() {
            if !wanted.iter().any(|it| it.path == line.path) && source_at(&line.path)?.is_some() {
                steps.push(Step::Unmount(line.clone()));
            }
        }
        for line in &wanted {
            match Step::towards(line, old.iter().find(|it| it.path == line.path))? {
                Some(step) => steps.push(step),
                None => put(&mut lines, &line.path, Some(line)),
            }
        }
        let harm = Vec::from_iter(steps.iter().filter_map(Step::harm));
        for change in steps
            .iter()
            .flat_map(Step::changes)
            .filter(|it| it.verb.is_harmful())
        {
            task.permit(&change)?;
        }
        let guard = (!harm.is_empty()).then_some(guard);
        guard.map_or(Ok(()), |guard| guard.check(&harm.join(" and ")))?;
        Ok(Self {
            owner: owner.to_owned(),
            after: match old == wanted {
                true => before.clone(),
                false => fstab::merge(&before, owner, &wanted, &mounted)?,
            },
            before,
            access,
            mounted,
            lines,
            steps,
            guard,
        })
    }

    pub fn apply(mut self, task: &mut Task) -> Result<()> {
        let edits = self.after != self.before;
        if edits {
            task.record_text(Verb::Update.of(FSTAB), &self.before, &self.after);
        }
        for step in &self.steps {
            step.changes().into_iter().for_each(|it| task.record(it));
            if let Step::Mount { line, .. } = step
                && hides_files(line)
            {
                task.warn(format!(
                    "The files that are in {} stay on the disk below, hidden by the new mount.",
                    line.path
                ));
            }
        }
        if task.check_mode {
            return Ok(());
        }
        if let Some(guard) = self.guard {
            guard.clear_the_way(task);
        }
        let outcome = self.take_steps(edits, task);
        if !self.steps.is_empty() {
            systemd::forget();
        }
        // systemd makes units of fstab.
        match edits {
            true if self.after.starts_with(&self.before) => systemd::reload_later()?,
            true => drop(systemd::reload()),
            false => {}
        }
        outcome?;
        // Until then, systemd may undo a mount whose old line names a device that is gone.
        for step in &self.steps {
            if let Step::Mount { line, .. } | Step::ChangeSource { new: line, .. } = step
                && source_at(&line.path)?.is_none()
            {
                commands::mount(line)?;
            }
        }
        if self.owner == SHARES {
            let [old, new] = [&self.before, &self.after].map(|text| fstab::lines_of(text, SHARES));
            mount_points::guard(&old, &new);
        }
        Ok(())
    }

    /// The file follows each step, so that it tells the truth after a later one has failed.
    fn take_steps(&mut self, edits: bool, task: &mut Task) -> Result<()> {
        let mut saved = self.before.clone();
        let mut save = |text: &str| match std::mem::replace(&mut saved, text.to_owned()) == text {
            true => Ok(()),
            false => file::write(Path::new(FSTAB), text.as_bytes(), self.access),
        };
        for step in &self.steps {
            let (path, line) = step.take(task)?;
            put(&mut self.lines, path, line);
            if edits {
                save(&fstab::merge(
                    &self.before,
                    &self.owner,
                    &self.lines,
                    &self.mounted,
                )?)?;
            }
        }
        if edits { save(&self.after) } else { Ok(()) }
    }
}

/// Sets or removes the line of a path.
fn put(lines: &mut Vec<Line>, path: &str, line: Option<&Line>) {
    lines.retain(|other| other.path != path);
    lines.extend(line.cloned());
    lines.sort_by(|a, b| a.path.cmp(&b.path));
}

fn hides_files(line: &Line) -> bool {
    line.source != line.path
        && fs::read_dir(&line.path).is_ok_and(|mut entries| entries.next().is_some())
}

impl Step {
    fn towards(line: &Line, old: Option<&Line>) -> Result<Option<Self>> {
        let new = line.clone();
        let Some(mounted) = mounted_at(&line.path)? else {
            let is_new = old.is_none();
            return Ok(Some(Self::Mount { line: new, is_new }));
        };
        if is_mounted_from(line, &mounted.source)
            || old.is_some_and(|old| is_renamed_share(old, line))
        {
            commands::check_options(line, &mounted)?;
            let old = old
                .filter(|old| !old.options_of_mount().eq(line.options_of_mount()))
                .cloned();
            return Ok(old.map(|old| Self::ChangeOptions { old, new }));
        }
        match old.cloned() {
            Some(old) => Ok(Some(Self::ChangeSource { old, new })),
            None => bail!(
                "{} is mounted at {}; unmount it, or choose another mount point",
                mounted.source,
                line.path
            ),
        }
    }

    fn changes(&self) -> Vec<Change> {
        match self {
            Self::Unmount(line) => vec![Verb::Unmount.of(&line.path)],
            Self::Mount { line, .. } => vec![Verb::Mount.of(&line.path)],
            Self::ChangeOptions { new, .. } => vec![Verb::Remount.of(&new.path)],
            Self::ChangeSource { new, .. } => {
                vec![Verb::Unmount.of(&new.path), Verb::Mount.of(&new.path)]
            }
        }
    }

    /// What it does that a running job may not survive.
    fn harm(&self) -> Option<String> {
        match self {
            Self::Unmount(line) => Some(format!("unmount {}", line.path)),
            Self::Mount { line, is_new } => {
                (*is_new && hides_files(line)).then(|| format!("hide the files in {}", line.path))
            }
            Self::ChangeOptions { new, .. } => Some(format!("remount {}", new.path)),
            Self::ChangeSource { new, .. } => {
                Some(format!("mount {} from {}", new.path, new.source))
            }
        }
    }

    /// Returns its path, and the line that the path now has.
    fn take(&self, task: &mut Task) -> Result<(&str, Option<&Line>)> {
        let line = match self {
            Self::Unmount(line) => {
                commands::unmount_for_good(line)?;
                return Ok((&line.path, None));
            }
            Self::Mount { line, .. } => commands::mount(line).map(|()| line)?,
            Self::ChangeSource { old, new } => {
                // A volume that is exported stays so.
                match old.is_remote() {
                    true => commands::unmount_for_good(old)?,
                    false => commands::unmount(&old.path)?,
                }
                commands::mount_or_go_back(new, old).map(|()| new)?
            }
            // Only a fresh mount puts every option to use, as the next boot will.
            Self::ChangeOptions { old, new } => match commands::unmount(&old.path) {
                Ok(()) => commands::mount_or_go_back(new, old).map(|()| new)?,
                Err(_) => commands::remount(new, task).map(|()| new)?,
            },
        };
        Ok((&line.path, Some(line)))
    }
}

/// The source of the topmost mount at a path.
pub fn source_at(path: &str) -> Result<Option<String>> {
    Ok(mounted_at(path)?.map(|mounted| mounted.source))
}

/// The topmost mount at a path, as the kernel lists it.
pub fn mounted_at(path: &str) -> Result<Option<Line>> {
    // Only the folder above is resolved: the mount itself may be a share whose server is away.
    let given = Path::new(path);
    let resolved = (given.parent().and_then(|above| above.canonicalize().ok()))
        .zip(given.file_name())
        .map_or(given.to_owned(), |(above, name)| above.join(name));
    let table = fs::read("/proc/self/mounts")?;
    Ok(String::from_utf8_lossy(&table)
        .lines()
        .rev()
        .filter_map(Line::parse)
        .find(|line| Path::new(&format!("{}/", line.path)) == resolved))
}

pub fn holds_device(path: &Path, device: &Path) -> bool {
    let numbers = fs::metadata(path).ok().zip(fs::metadata(device).ok());
    numbers.is_some_and(|(folder, device)| folder.dev() == device.rdev())
}

/// The kernel lists these under another source than they were mounted from.
fn is_renamed_share(old: &Line, wanted: &Line) -> bool {
    ["ceph", "lustre"].contains(&&*wanted.kind)
        && (&old.source, &old.kind) == (&wanted.source, &wanted.kind)
}

fn is_mounted_from(line: &Line, mounted_source: &str) -> bool {
    let identity = |path: &str| fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    if line.options.iter().any(|option| option == "bind") {
        identity(&line.source) == identity(&line.path)
    } else if line.source.starts_with("/dev/") {
        holds_device(Path::new(&line.path), Path::new(&line.source))
    } else {
        let sources = [&line.source, mounted_source].map(|it| it.trim_end_matches('/'));
        sources[0] == sources[1] || is_the_same_share(sources).unwrap_or_default()
    }
}

/// One may have the server's name, and the other its address.
fn is_the_same_share([wanted, mounted]: [&str; 2]) -> Option<bool> {
    let ((server, path), (name, mounted_path)) =
        (wanted.split_once(":/")?, mounted.split_once(":/")?);
    let address: IpAddr = server.parse().ok().filter(|_| path == mounted_path)?;
    Some(
        (name, 0)
            .to_socket_addrs()
            .ok()?
            .any(|it| it.ip() == address),
    )
}

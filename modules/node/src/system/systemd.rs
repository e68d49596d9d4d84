//! Asking systemd about units, and having it read their files again. Both are costly, so a call does each seldom.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use muster_protocol::Program;

/// It exists while a reload is put off, so that a call that is killed leaves word of it.
const RELOAD_IS_OWED: &str = "/run/muster/systemd-reload";
/// What is in `/etc/systemd` and is read by a daemon of its own.
const OTHERS_FOLDERS: [&str; 3] = ["journald.conf.d", "logind.conf.d", "resolved.conf.d"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileEdit {
    Changed,
    New,
    /// It restarts nothing, so only the start of the unit that it belongs to waits for it.
    NewAndQuiet,
}

#[derive(Default)]
struct Known {
    statuses: BTreeMap<String, Status>,
    /// They are asked about along with the next.
    expected: BTreeSet<String>,
    /// The files that have changed since the last reload.
    unread: BTreeMap<PathBuf, FileEdit>,
    /// The units that were enabled or disabled since then.
    relinked: BTreeSet<String>,
    owes_reload: bool,
    /// The next call of the session is to settle it.
    may_owe: bool,
}

thread_local!(static KNOWN: RefCell<Known> = RefCell::default());

pub fn systemctl(verb: &str) -> Program {
    Program::new("systemctl").args(["--quiet", verb])
}

/// When this is dropped, it stops those whose unit file has gone meanwhile.
///
/// Packages are installed with systemctl offline, so one that another replaces cannot stop its daemon. chrony does
/// that to systemd-timesyncd, which would go on setting the clock, and then fail.
pub struct RunningServices(Vec<PathBuf>);

impl RunningServices {
    /// There are none where systemd does not run.
    pub fn now() -> Self {
        let listing = systemctl("show")
            .args(["--state=running", "--property=FragmentPath", "--value"])
            .arg("*.service")
            .run();
        let listing = listing.unwrap_or_default();
        let files = listing.lines().map(PathBuf::from);
        Self(files.filter(|file| file.exists()).collect())
    }
}

impl Drop for RunningServices {
    fn drop(&mut self) {
        let gone = self.0.iter().filter(|file| !file.exists());
        for unit in gone.filter_map(|file| file.file_name()) {
            // The installation has succeeded, or has an error of its own to report.
            systemctl("stop").arg("--").arg(unit).run().ok();
        }
    }
}

/// What `systemctl show` says of one unit.
#[derive(Clone)]
pub struct Status(String);

impl Status {
    /// It is kept until [`forget`].
    pub fn of(unit: &str) -> Result<Self> {
        KNOWN.with_borrow_mut(|known| {
            if !known.statuses.contains_key(unit) {
                let mut units = std::mem::take(&mut known.expected);
                units.insert(unit.to_owned());
                units.retain(|it| !known.statuses.contains_key(it));
                // Another's bad name must not fail this one.
                known
                    .statuses
                    .extend(show(units).or_else(|_| show([unit.to_owned()].into()))?);
            }
            Ok(known.statuses[unit].clone())
        })
    }

    fn value(&self, property: &str) -> &str {
        let mut lines = self.0.lines();
        let value = lines.find_map(|line| line.strip_prefix(property)?.strip_prefix('='));
        value.unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        matches!(self.value("ActiveState"), "active" | "reloading")
    }

    pub fn has_failed(&self) -> bool {
        self.value("ActiveState") == "failed"
    }

    pub fn is_at_rest(&self) -> bool {
        self.has_failed() || self.value("ActiveState") == "inactive"
    }

    pub fn is_enabled(&self) -> bool {
        self.value("UnitFileState") == "enabled"
    }

    pub fn is_disabled(&self) -> bool {
        self.value("UnitFileState") == "disabled"
    }

    pub fn is_masked(&self) -> bool {
        self.value("LoadState") == "masked"
    }

    pub fn is_not_found(&self) -> bool {
        self.value("LoadState") == "not-found"
    }

    /// Whether systemd knows that its files have changed.
    pub fn is_outdated(&self) -> bool {
        self.value("NeedDaemonReload") == "yes"
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        let drop_ins = self.value("DropInPaths").split_whitespace();
        drop_ins.chain([self.value("FragmentPath")]).map(Path::new)
    }

    /// The other names that it gets when it is enabled.
    pub fn aliases(&self) -> Vec<String> {
        let texts = Vec::from_iter(
            self.files()
                .filter_map(|path| fs::read_to_string(path).ok()),
        );
        let values = texts
            .iter()
            .flat_map(|text| text.lines())
            .filter_map(|line| line.strip_prefix("Alias="));
        values
            .flat_map(str::split_whitespace)
            .map(String::from)
            .collect()
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.value("Names").split_whitespace().any(|it| it == name)
    }
}

fn show(units: BTreeSet<String>) -> Result<Vec<(String, Status)>> {
    let properties = "--property=LoadState,ActiveState,UnitFileState,NeedDaemonReload,Names,FragmentPath,DropInPaths";
    let shown = systemctl("show")
        .args([properties, "--"])
        .args(&units)
        .run()?;
    let statuses = Vec::from_iter(shown.split("\n\n").map(|it| Status(it.to_owned())));
    ensure!(
        statuses.len() == units.len(),
        "{units:?}: give the name of one unit, and no pattern"
    );
    Ok(units.into_iter().zip(statuses).collect())
}

/// Names units that will be asked about, so that one question does for all.
pub fn expect<'a>(units: impl IntoIterator<Item = &'a str>) {
    let names = units.into_iter().filter(|it| !it.contains(['*', '?', '[']));
    KNOWN.with_borrow_mut(|known| known.expected.extend(names.map(String::from)));
}

/// For after any change, since that of one unit or package may change other units.
pub fn forget() {
    KNOWN.with_borrow_mut(|known| (known.statuses.clear(), known.expected.clear()));
}

/// Notes a change of a file, which systemd has to read before it starts a unit if it is one of its own.
pub fn note_edit(path: &Path, edit: FileEdit) -> Result<()> {
    match path.strip_prefix("/etc/systemd") {
        Ok(inside) if !OTHERS_FOLDERS.iter().any(|it| inside.starts_with(it)) => {
            KNOWN.with_borrow_mut(|known| {
                known
                    .unread
                    .entry(path.to_owned())
                    .and_modify(|it| *it = FileEdit::Changed)
                    .or_insert(edit);
            });
            reload_later()
        }
        _ => Ok(()),
    }
}

/// Whether systemd could start a unit as its files were. It reads those of a unit that it has not loaded by itself.
pub fn is_behind(unit: &Status) -> bool {
    let belongs_to_it = |path: &Path| {
        let mut names = path.iter().filter_map(|it| it.to_str());
        names.any(|name| unit.has_name(name.trim_end_matches(".d")))
    };
    unit.is_outdated()
        || KNOWN.with_borrow_mut(|known| {
            let unread = &mut known.unread;
            unread.retain(|path, edit| {
                *edit == FileEdit::Changed || !unit.files().any(|it| it == path)
            });
            unread
                .iter()
                .any(|(path, edit)| *edit != FileEdit::NewAndQuiet || belongs_to_it(path))
        })
}

/// Enables or disables a unit. Offline, systemctl only makes the links; otherwise it, and Debian's update-rc.d too,
/// would reload systemd for each unit.
pub fn relink(verb: &str, unit: &str) -> Result<()> {
    reload_later()?;
    KNOWN.with_borrow_mut(|known| known.relinked.insert(unit.to_owned()));
    let offline = systemctl(verb)
        .env("SYSTEMD_OFFLINE", "1")
        .env("SYSTEMCTL_SKIP_SYSV", "1");
    offline.args(["--", unit]).run().map(drop)
}

/// Whether systemd may be wrong about whether the unit is enabled.
pub fn is_relinked(unit: &str) -> bool {
    KNOWN.with_borrow(|known| known.relinked.contains(unit))
}

/// For a change that no start depends on. One reload at the end of the call does for all.
pub fn reload_later() -> Result<()> {
    if !KNOWN.with_borrow_mut(|known| std::mem::replace(&mut known.owes_reload, true)) {
        fs::create_dir_all(Path::new(RELOAD_IS_OWED).with_file_name(""))?;
        fs::write(RELOAD_IS_OWED, "")?;
    }
    Ok(())
}

pub fn owes_reload() -> bool {
    KNOWN.with_borrow(|known| known.owes_reload)
}

/// Whether an earlier call was killed before its reload.
pub fn has_missed_reload() -> bool {
    !owes_reload() && Path::new(RELOAD_IS_OWED).exists()
}

pub fn reload() -> Result<()> {
    // A host where systemd does not run has nothing to update.
    if Path::new("/run/systemd/system").exists() {
        systemctl("daemon-reload").run()?;
    }
    KNOWN.take();
    fs::remove_file(RELOAD_IS_OWED).ok();
    Ok(())
}

pub fn leave_to_next_call() {
    KNOWN.with_borrow_mut(|known| known.may_owe = true);
}

/// Ends a call.
pub fn settle() -> Result<()> {
    if KNOWN.with_borrow_mut(|known| std::mem::take(&mut known.may_owe)) {
        return Ok(());
    }
    match KNOWN.take().owes_reload {
        true => reload(),
        false => Ok(()),
    }
}

//! Bringing back everything, or one folder. Nothing that is there is overwritten or deleted.

use std::fs::{self, DirBuilder, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use chrono::Utc;
use muster_protocol::Program;
use muster_requests::node_backup::{Snapshot, UNPACK};
use rustix::fs::{Mode, OFlags};

use super::make::{REPLACED, RESTORING, STAGE, STATE_FILE, need_mounted};
use super::record::Record;
use super::restic::{self, Restic, last_words};
use crate::system::files::file::Access;
use crate::system::host::owners;
use crate::system::host::takeover;

const HOME_LABEL: &str = "home";
const TIME: &str = "%Y%m%d-%H%M%S";

/// Everything is fetched before anything is replaced. Returns where things have been set aside.
pub fn everything(restic: &Restic, snapshot: &Snapshot, with_volumes: bool) -> Result<Vec<String>> {
    let settings = restic.settings;
    let saved = snapshot
        .paths
        .iter()
        .filter(|path| with_volumes && *path != STAGE);
    let volumes = Vec::from_iter(saved.map(Path::new));
    for volume in &volumes {
        need_mounted(&volume.to_string_lossy()).ok().with_context(|| {
            format!("the backup has {}, and the cluster has no such volume; add it to the inventory and run provision.yml", volume.display())
        })?;
    }
    let fetch_all = || {
        fetch(restic, snapshot, STAGE.as_ref(), STAGE.as_ref(), None)?;
        volumes.iter().try_for_each(|volume| {
            let stage = volume.join(RESTORING);
            fs::remove_dir_all(&stage).ok();
            private_folder(&stage)?;
            fetch(restic, snapshot, volume, &stage, None)
        })?;
        let homes = settings.volumes.get(HOME_LABEL).map(Path::new);
        let homes = homes.filter(|it| volumes.contains(it));
        homes.map_or(Ok(()), |it| check_owners(&it.join(RESTORING)))
    };
    if let Err(error) = fetch_all() {
        volumes
            .iter()
            .for_each(|it| drop(fs::remove_dir_all(it.join(RESTORING))));
        return Err(error.context("nothing was changed"));
    }
    let now = Utc::now().format(TIME).to_string();
    let script = format!("exec <{STATE_FILE}\n{UNPACK}");
    let unpacked = Program::new("sh")
        .args([
            "-c",
            &script,
            "sh",
            &settings.state_dir,
            &format!("replaced-{now}"),
        ])
        .output()?;
    ensure!(
        unpacked.status.success(),
        "{}",
        last_words(&String::from_utf8_lossy(&unpacked.stderr))
    );
    let mut asides = Vec::from_iter(
        String::from_utf8_lossy(&unpacked.stdout)
            .lines()
            .map(PathBuf::from),
    );
    for volume in volumes {
        asides.extend(put_in_place(volume, &now)?);
    }
    // The record that came back is from before the backup's own end.
    let mut record = Record::read(settings)?;
    (record.last_success, record.failure, record.due) =
        (Some(snapshot.began().timestamp()), None, None);
    record.write(settings)?;
    rustix::fs::sync();
    Ok(asides
        .iter()
        .map(|it| format!("What was there is in {}.", it.display()))
        .collect())
}

/// A user who has come since the backup must not get the home of one who had the uid then.
fn check_owners(homes: &Path) -> Result<()> {
    let (by_uid, seen_at) = (owners::of_folders(homes), PathBuf::from(takeover::homes()));
    for line in fs::read_to_string("/etc/passwd")?.lines() {
        if let [name, _, uid, _, _, home, ..] = Vec::from_iter(line.split(':'))[..]
            && Path::new(home) == seen_at.join(name)
            && let Some(other) = uid.parse().ok().and_then(|uid: u32| by_uid.get(&uid))
            && !homes.join(name).exists()
        {
            bail!(
                "uid {uid} owns /home/{other} in that backup, and is now {name}'s; give {name} another uid, or restore with -e restore_volumes=false"
            );
        }
    }
    Ok(())
}

fn private_folder(path: &Path) -> Result<()> {
    let made = DirBuilder::new().mode(0o700).recursive(true).create(path);
    made.with_context(|| format!("cannot make {}", path.display()))
}

/// Puts what the backup has inside `source` into `target`: all of it, or the path `only`.
fn fetch(
    restic: &Restic,
    snapshot: &Snapshot,
    source: &Path,
    target: &Path,
    only: Option<&Path>,
) -> Result<()> {
    let source = format!("{}:{}", snapshot.id, source.display());
    let only = only.map(|path| format!("--include=/{}", as_pattern(&path.to_string_lossy())));
    let restore = restic.command(&["restore", "--sparse", "--no-lock", &source, "--target"]);
    restic::run(restore.arg(target).args(only)).map(drop)
}

fn as_pattern(path: &str) -> String {
    let escape = |c: char| "*?[]\\".contains(c).then_some('\\').into_iter().chain([c]);
    path.chars().flat_map(escape).collect()
}

/// Returns the folder that has what was in the way.
fn put_in_place(volume: &Path, now: &str) -> Result<Option<PathBuf>> {
    let (stage, aside) = (volume.join(RESTORING), volume.join(REPLACED).join(now));
    for entry in Vec::from_iter(fs::read_dir(&stage)?) {
        let name = entry?.file_name();
        if volume.join(&name).symlink_metadata().is_ok() {
            private_folder(&aside)?;
            fs::rename(volume.join(&name), aside.join(&name))?;
        }
        fs::rename(stage.join(&name), volume.join(&name))?;
    }
    fs::remove_dir(stage)?;
    Ok(aside.exists().then_some(aside))
}

/// A path that the backup has.
pub struct Wanted {
    /// Its home or project, as users see it and on its volume.
    shown: PathBuf,
    top: PathBuf,
    /// The path inside that.
    rest: PathBuf,
}

impl Wanted {
    pub fn find(restic: &Restic, snapshot: &Snapshot, path: &str) -> Result<Self> {
        let in_homes = Path::new(path).strip_prefix(takeover::homes());
        let by_label = in_homes.map_or(path.into(), |rest| {
            Path::new("/").join(HOME_LABEL).join(rest)
        });
        let names = by_label.components().skip(1).map(|it| match it {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
        let names = Option::<Vec<_>>::from_iter(names).filter(|_| path.starts_with('/'));
        let [label, owner, rest @ ..] = names.as_deref().unwrap_or_default() else {
            bail!(
                "restore_folder: give the whole path of a home or project, or of something in one, such as /home/alice/thesis"
            );
        };
        let volume = restic.settings.volumes.get(*label).with_context(|| {
            format!("restore_folder: /{label} is not one of backup_volumes; give the path as users see it, such as /home/alice/thesis")
        })?;
        let (top, rest) = (Path::new(volume).join(owner), PathBuf::from_iter(rest));
        let whole = PathBuf::from_iter(top.iter().chain(&rest));
        let listed = restic::run(
            restic
                .command(&["ls", "--json", "--no-lock", &snapshot.id])
                .arg(whole),
        )?;
        ensure!(
            listed.lines().count() > 1,
            "restore_folder: that backup has no {path}; check the path, or give another restore_date"
        );
        ensure!(
            top.is_dir(),
            "restore_folder: there is no folder /{label}/{owner} to restore into; site.yml makes it for a user or project that the inventory lists"
        );
        let shown = PathBuf::from_iter(["/", label, owner]);
        Ok(Self { shown, top, rest })
    }
}

/// It goes into a new folder at the top of the home or project, which is where its owner can reach it.
pub fn folder(restic: &Restic, snapshot: &Snapshot, path: &str) -> Result<String> {
    let Wanted { shown, top, rest } = Wanted::find(restic, snapshot, path)?;
    // Its owner can change what is inside, so nothing there is reached by its path.
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let top_folder = File::from(rustix::fs::open(&top, flags, Mode::empty())?);
    let name = format!("restored-{}", snapshot.began().format(TIME));
    let later = (2..100).map(|number| format!("{name}-{number}"));
    let mut names = [name.clone()].into_iter().chain(later);
    let name = names.find(|it| rustix::fs::mkdirat(&top_folder, it, Mode::RWXU).is_ok());
    let name = name.with_context(|| format!("cannot make a folder in {}", shown.display()))?;
    let target = File::from(rustix::fs::openat(
        &top_folder,
        &name,
        flags,
        Mode::empty(),
    )?);
    let (made, shown) = (Access::of(&target.metadata()?), shown.join(name));
    ensure!(
        made.uid == 0 && made.mode & 0o077 == 0,
        "{} was replaced meanwhile",
        shown.display()
    );
    let pinned = format!("/proc/{}/fd/{}/.", std::process::id(), target.as_raw_fd());
    let only = Some(&*rest).filter(|it| !it.as_os_str().is_empty());
    let fetched = fetch(restic, snapshot, &top, pinned.as_ref(), only);
    Access::of(&top_folder.metadata()?).apply(&target)?;
    let place = PathBuf::from_iter(shown.iter().chain(&rest));
    fetched.map(|()| format!("It is in {}.", place.display()))
}

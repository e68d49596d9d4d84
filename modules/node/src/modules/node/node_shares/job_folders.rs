//! The disk beneath the jobs' `/tmp`.

use std::fs;
use std::path::Path;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_service::{self, File, Mount};
use muster_requests::node_shares::{Args, JOB_FOLDERS, SCRATCH_SETTINGS};

use crate::system::mounts::{self, scratch};
use crate::system::service;
use crate::system::systemd::Status;

const EPHEMERAL: &str = "/dev/disk/by-label/ephemeral0";

#[derive(PartialEq)]
pub enum Disk {
    Root,
    /// The flavor's only ephemeral disk, which the cloud has formatted.
    Ephemeral {
        is_fat: bool,
    },
    /// A file system that Muster makes at each boot.
    Scratch,
}

impl Disk {
    /// It stays as it is while jobs have folders there.
    pub fn choose(args: &Args, task: &mut Task) -> Result<Self> {
        let is_mounted = mounts::source_at(JOB_FOLDERS)?.is_some();
        let has_scratch = is_mounted && Path::new(SCRATCH_SETTINGS).exists();
        let wants_scratch = args.scratch.ephemeral_disks || args.scratch.volume_id.is_some();
        Ok(match () {
            _ if has_scratch && wants_scratch => Self::Scratch,
            _ if has_scratch && has_job_folders() => {
                task.warn("Jobs have their /tmp on the ephemeral disks. A run at which none runs here gives the disks up.");
                Self::Scratch
            }
            _ if has_scratch || !args.runs_jobs || (!is_mounted && has_job_folders()) => Self::Root,
            _ if !is_mounted && !scratch::disks(&args.scratch)?.is_empty() => Self::Scratch,
            _ => ephemeral_disk(is_mounted, task)?,
        })
    }

    /// Its line in `/etc/fstab`.
    pub fn mount(&self) -> Option<Mount> {
        matches!(self, Self::Ephemeral { .. }).then(|| Mount {
            path: JOB_FOLDERS.into(),
            source: Some(EPHEMERAL.into()),
            options: vec!["nodev".into(), "nosuid".into()],
            ..Mount::default()
        })
    }

    /// Does all that its line does not. Returns whether slurmd will find another disk than before.
    pub fn prepare(&self, args: &Args, task: &mut Task) -> Result<bool> {
        let is_mounted = mounts::source_at(JOB_FOLDERS)?.is_some();
        let had_scratch = Path::new(SCRATCH_SETTINGS).exists();
        let gives_up = had_scratch && *self != Self::Scratch;
        if gives_up && is_mounted {
            let change = Verb::Unmount.of(JOB_FOLDERS);
            task.permit(&change)?;
            task.record(change);
        }
        if gives_up && !task.check_mode {
            scratch::give_up()?;
        }
        let settings = match self {
            Self::Scratch => File::new(
                SCRATCH_SETTINGS,
                scratch::settings().text(&args.scratch)?,
                0o644,
            ),
            _ => File::absent(SCRATCH_SETTINGS),
        };
        if had_scratch || *self == Self::Scratch {
            let files = vec![settings];
            service::converge(
                node_service::Args {
                    name: "scratch".into(),
                    files,
                    ..Default::default()
                },
                task,
            )?;
        }
        match self {
            Self::Ephemeral { is_fat: true } => format_ephemeral_disk(task)?,
            Self::Scratch if !is_mounted => {
                let disks = scratch::disks(&args.scratch)?;
                let names = Vec::from_iter(disks.iter().map(|it| it.display().to_string()));
                task.record(Verb::Format.of(format!("{} for the jobs' /tmp", names.join(", "))));
                if !task.check_mode {
                    scratch::make(&disks)?;
                }
            }
            _ => {}
        }
        Ok(gives_up || (!is_mounted && *self != Self::Root))
    }
}

/// It makes its folder there only when it starts.
pub fn restart_slurmd(task: &mut Task) -> Result<()> {
    if Status::of("slurmd")?.is_running() {
        task.record(Verb::Restart.of("slurmd"));
        if !task.check_mode {
            Program::new("systemctl")
                .args(["try-restart", "slurmd"])
                .output()?;
        }
    }
    Ok(())
}

/// A mount would hide them from their jobs.
fn has_job_folders() -> bool {
    let mut of_nodes = fs::read_dir(JOB_FOLDERS).into_iter().flatten().flatten();
    of_nodes.any(|it| fs::read_dir(it.path()).is_ok_and(|mut jobs| jobs.next().is_some()))
}

/// Nova formats it as FAT unless told otherwise, which has no owners. Only an empty one is formatted anew.
fn ephemeral_disk(is_mounted: bool, task: &mut Task) -> Result<Disk> {
    if !Path::new(EPHEMERAL).exists() {
        return Ok(Disk::Root);
    }
    if is_mounted {
        return Ok(Disk::Ephemeral { is_fat: false });
    }
    let kind = Program::new("blkid")
        .args(["--probe", "--match-tag=TYPE", "--output=value", EPHEMERAL])
        .run()?;
    if kind.trim() != "vfat" {
        return Ok(Disk::Ephemeral { is_fat: false });
    }
    // cloud-init mounts it there.
    if mounts::holds_device(Path::new("/mnt"), Path::new(EPHEMERAL))
        && fs::read_dir("/mnt")?.next().is_none()
    {
        return Ok(Disk::Ephemeral { is_fat: true });
    }
    task.warn("The ephemeral disk is FAT, and is not known to be empty, so jobs' /tmp is on the root disk.");
    Ok(Disk::Root)
}

fn format_ephemeral_disk(task: &mut Task) -> Result<()> {
    task.record_text(Verb::Format.of("the ephemeral disk"), "vfat\n", "ext4\n");
    if !task.check_mode {
        let device = fs::canonicalize(EPHEMERAL)?;
        Program::new("umount")
            .arg("--all-targets")
            .arg(&device)
            .run()?;
        Program::new("mkfs.ext4")
            .args(["-qF", "-L", "ephemeral0"])
            .arg(&device)
            .run()?;
        Program::new("udevadm").arg("settle").output().ok();
    }
    Ok(())
}

//! The `node_volumes` module.

mod contents;
mod filesystem;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_volumes::{Args, Filesystem, Volume};

use crate::system::host::selinux;
use crate::system::mounts::fstab::Line;
use crate::system::mounts::{self, Mounts, devices};
use crate::system::packages;
use crate::system::slurm::running_jobs::Guard;
use contents::Contents;

pub struct NodeVolumes;

struct Found<'a> {
    volume: &'a Volume,
    device: PathBuf,
    filesystem: Filesystem,
    is_blank: bool,
}

impl Module for NodeVolumes {
    const NAME: &str = "node_volumes";
    const EXAMPLES: &str = "
- name: Mount a scratch volume
  muster.hpc.node_volumes:
    volumes:
      - {id: 6f1e2a7c-03d4-4b5e-9c1a-7d2f8e3b4a50, label: scratch, mount_point: /scratch}
";
    type Args = Args;
    type Output = Nothing;

    fn run(mut args: Args, task: &mut Task) -> Result<Nothing> {
        args.volumes
            .sort_by(|a, b| a.mount_point.cmp(&b.mount_point));
        let (folders, volumes): (Vec<_>, Vec<_>) = args
            .volumes
            .into_iter()
            .partition(|it| it.id == it.mount_point);
        let found = find_all(&volumes, task)?;
        let mut lines = Vec::from_iter(
            found.iter().map(Found::line).chain(
                folders
                    .iter()
                    .filter(|it| !has_own_line(it))
                    .map(bound_folder),
            ),
        );
        lines.sort_by(|a, b| a.path.cmp(&b.path));
        let guard = Guard::of_server(args.end_jobs);
        let mounts = Mounts::plan("volumes", lines, guard, task)?;
        let tools = BTreeSet::from_iter(
            found
                .iter()
                .map(|it| filesystem::package(it.filesystem).to_owned()),
        );
        let lacked_tools = packages::install(&Vec::from_iter(tools), task)?;
        for it in found.iter().filter(|it| it.is_blank) {
            task.record_text(
                Verb::Format.of(it.title()),
                "blank\n",
                &format!("{}\n", filesystem::name(it.filesystem,)),
            );
            if !task.check_mode {
                filesystem::make(it.filesystem, &it.device, &it.volume.label)?;
            }
        }
        mounts.apply(task)?;
        for it in found.iter().filter(|it| it.is_mounted_for_writing()) {
            selinux::mend_labels(it.volume.mount_point.as_ref(), task)?;
        }
        if lacked_tools && task.check_mode {
            task.mark_partial();
        } else {
            found.iter().try_for_each(|it| it.grow(task))?;
        }
        Ok(Nothing {})
    }
}

/// The machine's admin mounts something there.
fn has_own_line(folder: &Volume) -> bool {
    let table = std::fs::read_to_string("/etc/fstab").unwrap_or_default();
    table
        .lines()
        .filter_map(Line::parse)
        .any(|line| line.path == folder.mount_point && !line.is_musters())
}

/// Services wait for their volume to be mounted, so a plain folder is.
fn bound_folder(volume: &Volume) -> Line {
    Line {
        source: volume.mount_point.clone(),
        path: volume.mount_point.clone(),
        kind: "none".into(),
        options: ["bind".into()]
            .into_iter()
            .chain(volume.mount_options.clone())
            .collect(),
    }
}

/// For a disk of which nothing is known.
pub fn is_blank(device: &Path) -> Result<bool> {
    Ok(contents::inspect(device, None)? == Contents::Blank)
}

fn find_all<'a>(volumes: &'a [Volume], task: &mut Task) -> Result<Vec<Found<'a>>> {
    let mut faults = Faults::default();
    let mut all: Vec<Found> = Vec::new();
    for volume in volumes {
        let at = format!("the volume `{}`", volume.label);
        match Found::of(volume) {
            Err(error) => faults.add(at, format!("{error:#}")),
            Ok(found) if all.iter().any(|other| other.clashes_with(&found)) => {
                faults.add(at, "another has the same id or mount point; keep one")
            }
            Ok(found) => {
                if volume.filesystem.is_some_and(|it| it != found.filesystem) {
                    let has = filesystem::name(found.filesystem);
                    task.warn(format!(
                        "{at} stays {has}: `filesystem` is only for a blank volume."
                    ));
                }
                all.push(found);
            }
        }
    }
    faults.into_result(NodeVolumes::NAME).map(|()| all)
}

impl<'a> Found<'a> {
    fn of(volume: &'a Volume) -> Result<Self> {
        if !volume.mount_point.starts_with('/') || volume.mount_point.trim_matches('/').is_empty() {
            bail!("give `mount_point` as an absolute path below /");
        }
        let device = devices::of_volume(&volume.id)?;
        let shown = device.display();
        let (filesystem, is_blank) = match contents::inspect(&device, volume.provenance)? {
            Contents::Blank => (volume.filesystem.unwrap_or(Filesystem::Xfs), true),
            Contents::Formatted(filesystem) => (filesystem, false),
            Contents::Damaged => bail!(
                "{shown} has had a file system, and now holds data that is no known file system. It is left \
                 as it is. Take a snapshot of it, and repair it with xfs_repair or e2fsck"
            ),
            Contents::Unknown => bail!(
                "{shown} holds data that is no known file system, and is left as it is. If it has ever held \
                 files, take a snapshot of it, and repair it with xfs_repair or e2fsck. If it is a new \
                 encrypted volume that never has, make an XFS or ext4 file system on it yourself"
            ),
            Contents::Other(what) => bail!(
                "{shown} holds {what}, and is left as it is, since only XFS and ext4 are mounted. Check that \
                 it is the volume that you mean, or take it out of node_volumes"
            ),
        };
        Ok(Self {
            volume,
            device,
            filesystem,
            is_blank,
        })
    }

    fn clashes_with(&self, other: &Self) -> bool {
        self.device == other.device || self.line().path == other.line().path
    }

    fn title(&self) -> String {
        format!("volume {}", self.volume.label)
    }

    fn line(&self) -> Line {
        Line {
            source: self.device.display().to_string(),
            path: self.volume.mount_point.trim_end_matches('/').to_owned(),
            kind: filesystem::name(self.filesystem).to_owned(),
            options: self.volume.mount_options.clone(),
        }
    }

    fn is_mounted_for_writing(&self) -> bool {
        !self.volume.mount_options.iter().any(|it| it == "ro")
            && mounts::holds_device(self.volume.mount_point.as_ref(), &self.device)
    }

    fn grow(&self, task: &mut Task) -> Result<()> {
        let (device, path) = (&self.device, &self.volume.mount_point);
        // In check mode too, or the plan would not have the growth.
        devices::rescan(device)?;
        if self.is_mounted_for_writing() && filesystem::can_grow(self.filesystem, device, path)? {
            task.record(Verb::Grow.of(self.title()));
            if !task.check_mode {
                filesystem::grow(self.filesystem, device, path)?;
            }
        }
        Ok(())
    }
}

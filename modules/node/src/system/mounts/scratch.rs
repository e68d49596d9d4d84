//! One file system for the jobs' `/tmp`, of all unused ephemeral disks. It is made anew at each boot, since a stop blanks them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_protocol::Program;
use muster_requests::node_shares::{JOB_FOLDERS, SCRATCH_SETTINGS, Scratch};

use super::fstab::Line;
use super::{FSTAB, commands, devices, source_at};
use crate::system::files::file;
use crate::system::files::stored::Stored;
use crate::system::host::machine;
use crate::system::systemd;

/// Of each disk that Muster has taken, and the name of the device that joins them. No volume's label has a hyphen.
const LABEL: &str = "muster-jobs";
const JOINED: &str = "/dev/mapper/muster-jobs";
/// Nova tells its ephemeral disks by this label and a number.
const NOVAS_LABEL: &str = "ephemeral";
/// Where cloud-init mounts the first of them.
const CLOUD_INITS_FOLDER: &str = "/mnt";
const SECTOR: u64 = 512;
/// At each end of a disk, where signatures are looked for. What users write must never read as one.
const MARGIN: u64 = (4 << 20) / SECTOR;
const CHUNK: u64 = (512 << 10) / SECTOR;
const BLKID_FOUND_NOTHING: i32 = 2;

/// AWS, Azure and Google Cloud tell them by their model. Google's lasting disks are `nvme_card-pd`.
fn is_ephemeral_model(model: &str) -> bool {
    let number = model.strip_prefix("nvme_card");
    ["Amazon EC2 NVMe Instance Storage", "EphemeralDisk"].contains(&model)
        || model.starts_with("Microsoft NVMe Direct Disk")
        || number.is_some_and(|it| it.chars().all(|c| c.is_ascii_digit()))
}

enum Contents {
    Blank,
    Labelled(String),
    Other,
}

fn contents(device: &Path) -> Result<Contents> {
    let probe = Program::new("blkid").args(["--probe", "--output=export"]);
    let probe = probe.arg(device).output()?;
    let found = String::from_utf8_lossy(&probe.stdout);
    Ok(
        match found.lines().find_map(|line| line.strip_prefix("LABEL=")) {
            Some(label) => Contents::Labelled(label.into()),
            None if probe.status.code() == Some(BLKID_FOUND_NOTHING) => Contents::Blank,
            None => Contents::Other,
        },
    )
}

/// The disks to format. Nova's only disk is none of them, since it serves as it is.
pub fn disks(wanted: &Scratch) -> Result<Vec<PathBuf>> {
    if let Some(id) = &wanted.volume_id {
        return Ok(vec![devices::of_volume(id)?]);
    }
    // A container sees its host's disks.
    if !wanted.ephemeral_disks || machine::is_container() {
        return Ok(Vec::new());
    }
    let has_label = |label: &str| Path::new("/dev/disk/by-label").join(label).exists();
    let goes_by_labels = has_label(LABEL) || has_label(&format!("{NOVAS_LABEL}1"));
    let mut found = Vec::new();
    for folder in fs::read_dir("/sys/block")?.flatten().map(|it| it.path()) {
        let read = |name| {
            fs::read_to_string(folder.join(name))
                .unwrap_or_default()
                .trim()
                .to_owned()
        };
        let device = Path::new("/dev").join(folder.file_name().unwrap_or_default());
        let has_model = is_ephemeral_model(&read("device/model"));
        if !(has_model || (goes_by_labels && folder.join("device").exists())) || !device.exists() {
            continue;
        }
        let is_free = match contents(&device)? {
            Contents::Labelled(label) if label == LABEL => true,
            // A volume has its id as its serial, and may have any label.
            Contents::Labelled(label) if label.starts_with(NOVAS_LABEL) => {
                let is_volume =
                    !read("serial").is_empty() || folder.join("device/vpd_pg80").exists();
                !is_volume && is_unused(&device)?
            }
            Contents::Blank => has_model && fs::read_dir(folder.join("holders"))?.next().is_none(),
            Contents::Labelled(_) | Contents::Other => false,
        };
        found.extend(is_free.then_some(device));
    }
    found.sort();
    Ok(found)
}

/// Whether the file system that the cloud made is empty, and mounted by nobody but cloud-init.
fn is_unused(device: &Path) -> Result<bool> {
    let findmnt = Program::new("findmnt").args(["--noheadings", "--output=TARGET", "--source"]);
    let places = findmnt.arg(device).run().unwrap_or_default();
    let list = r#"mount "$0" "$1" && ls --almost-all --ignore=lost+found "$1""#;
    let look = Program::new("unshare").args(["--mount", "sh", "-c", list]);
    let is_empty = look
        .arg(device)
        .arg(CLOUD_INITS_FOLDER)
        .run()
        .is_ok_and(|it| it.trim().is_empty());
    Ok(is_empty && places.lines().all(|it| it == CLOUD_INITS_FOLDER))
}

pub fn settings() -> Stored<'static> {
    Stored {
        path: Path::new(SCRATCH_SETTINGS),
        format: 1,
        folder_mode: 0o755,
        mode: 0o644,
        way_out: "run site.yml",
    }
}

/// For slurmd's start.
pub fn make_if_missing() -> Result<()> {
    if source_at(JOB_FOLDERS)?.is_some() {
        return Ok(());
    }
    match &disks(&settings().read()?)?[..] {
        // The node may have been resized to a flavor without any.
        [] => Ok(()),
        disks => make(disks),
    }
}

pub fn make(disks: &[PathBuf]) -> Result<()> {
    split()?;
    for disk in disks {
        take_from_cloud_init(disk)?;
    }
    let device = match disks {
        [only] => only,
        _ => join(disks)?,
    };
    let label = if disks.len() == 1 { LABEL } else { "" };
    format(device, label).run()?;
    commands::mount(&Line {
        source: device.display().to_string(),
        path: JOB_FOLDERS.into(),
        kind: "ext4".into(),
        options: ["nodev", "nosuid", "noinit_itable"]
            .map(String::from)
            .into(),
    })
}

/// Nothing outlasts a boot, so it needs no journal.
fn format(device: &Path, label: &str) -> Program {
    let options = [
        "-qF",
        "-m0",
        "-O^has_journal",
        "-Enodiscard,lazy_itable_init",
        "-L",
        label,
    ];
    Program::new("mkfs.ext4").args(options).arg(device)
}

fn take_from_cloud_init(disk: &Path) -> Result<()> {
    if !super::holds_device(Path::new(CLOUD_INITS_FOLDER), disk) {
        return Ok(());
    }
    commands::unmount(CLOUD_INITS_FOLDER)?;
    let found = file::read(Path::new(FSTAB))?.context("there is no /etc/fstab")?;
    let is_its = |line: Line| {
        line.path == CLOUD_INITS_FOLDER && line.options.iter().any(|it| it == "comment=cloudconfig")
    };
    let text = String::from_utf8(found.bytes)?;
    let others = text
        .split_inclusive('\n')
        .filter(|line| !Line::parse(line).is_some_and(is_its));
    file::write(
        Path::new(FSTAB),
        String::from_iter(others).as_bytes(),
        found.access,
    )?;
    systemd::reload().map(drop)
}

/// Stripes them. Each gets a small file system of its own in the margin, whose label says whose the disk is.
fn join(disks: &[PathBuf]) -> Result<&'static Path> {
    let mut smallest = u64::MAX;
    for disk in disks {
        let sectors = Program::new("blockdev").arg("--getsz").arg(disk).run()?;
        smallest = smallest.min(sectors.trim().parse()?);
        format(disk, LABEL).arg("1M").run()?;
    }
    let length = smallest.saturating_sub(2 * MARGIN) / CHUNK * CHUNK * disks.len() as u64;
    ensure!(length > 0, "an ephemeral disk is too small to use");
    let parts = String::from_iter(
        disks
            .iter()
            .map(|disk| format!(" {} {MARGIN}", disk.display())),
    );
    let table = format!("0 {length} striped {} {CHUNK}{parts}", disks.len());
    Program::new("dmsetup")
        .args(["create", LABEL, "--table", &table])
        .run()?;
    Ok(Path::new(JOINED))
}

fn split() -> Result<()> {
    if Path::new(JOINED).exists() {
        Program::new("dmsetup")
            .args(["remove", "--retry", LABEL])
            .run()?;
    }
    Ok(())
}

/// Leaves the disks blank, for other uses.
pub fn give_up() -> Result<()> {
    if source_at(JOB_FOLDERS)?.is_some() {
        // Slurm mounts its own folder there on itself.
        Program::new("umount")
            .args(["--recursive", JOB_FOLDERS])
            .run()?;
    }
    split()?;
    let all = Scratch {
        ephemeral_disks: true,
        volume_id: None,
    };
    for disk in disks(&all)? {
        if matches!(contents(&disk)?, Contents::Labelled(label) if label == LABEL) {
            Program::new("wipefs").arg("--all").arg(disk).run()?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::is_ephemeral_model;

    #[test]
    fn a_model_tells_the_ephemeral_disks_from_the_lasting_ones() {
        let ephemeral = [
            "Amazon EC2 NVMe Instance Storage",
            "Microsoft NVMe Direct Disk v2",
            "nvme_card",
            "nvme_card3",
            "EphemeralDisk",
        ];
        let lasting = [
            "Amazon Elastic Block Store",
            "MSFT NVMe Accelerator v1.0",
            "nvme_card-pd",
            "PersistentDisk",
            "QEMU NVMe Ctrl",
            "",
        ];
        assert!(ephemeral.into_iter().all(is_ephemeral_model));
        assert!(!lasting.into_iter().any(is_ephemeral_model));
    }
}

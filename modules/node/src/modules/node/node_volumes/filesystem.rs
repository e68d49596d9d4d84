//! The tools that make and grow a file system.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail};
use muster_protocol::Program;
use muster_requests::node_volumes::Filesystem;

/// A file system leaves the last few blocks of a device unused, and volumes grow by whole GB.
const SLACK_BYTES: u64 = 64 << 20;

pub fn size(device: &Path) -> Result<u64> {
    Ok(File::open(device)?.seek(SeekFrom::End(0))?)
}

pub fn name(kind: Filesystem) -> &'static str {
    match kind {
        Filesystem::Xfs => "xfs",
        Filesystem::Ext4 => "ext4",
    }
}

pub fn package(kind: Filesystem) -> &'static str {
    match kind {
        Filesystem::Xfs => "xfsprogs",
        Filesystem::Ext4 => "e2fsprogs",
    }
}

/// In a process group of its own, so that a run that is killed leaves no half-made file system.
pub fn make(kind: Filesystem, device: &Path, label: &str) -> Result<()> {
    let mkfs = Program::new("setsid").args(["--wait", &format!("mkfs.{}", name(kind))]);
    // mkfs takes some noise for a partition table, as blkid does.
    let force = match kind {
        Filesystem::Xfs => "-f",
        Filesystem::Ext4 => "-F",
    };
    mkfs.args(["-q", force, "-L", label])
        .arg(device)
        .run()
        .map(drop)
}

pub fn can_grow(kind: Filesystem, device: &Path, mount_point: &str) -> Result<bool> {
    let (report, keys) = match kind {
        Filesystem::Xfs => (
            Program::new("xfs_io").args(["-r", "-c", "statfs", mount_point]),
            ["geom.bsize =", "geom.datablocks ="],
        ),
        Filesystem::Ext4 => (
            Program::new("dumpe2fs").arg("-h").arg(device),
            ["Block size:", "Block count:"],
        ),
    };
    let report = report.run()?;
    let number = |key: &str| {
        let mut lines = report.lines();
        lines.find_map(|line| line.strip_prefix(key)?.trim().parse::<u64>().ok())
    };
    let [Some(block), Some(blocks)] = keys.map(number) else {
        bail!("cannot tell the size of the file system at {mount_point}");
    };
    Ok(block * blocks + SLACK_BYTES < size(device)?)
}

pub fn grow(kind: Filesystem, device: &Path, mount_point: &str) -> Result<()> {
    let tool = match kind {
        Filesystem::Xfs => Program::new("xfs_growfs").arg(mount_point),
        Filesystem::Ext4 => Program::new("resize2fs").arg(device),
    };
    let grown = tool.run().map(drop);
    grown.with_context(|| format!("cannot grow the file system at {mount_point}"))
}

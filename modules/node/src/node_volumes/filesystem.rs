//! What a device holds, and the tools that make and grow a file system.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use muster_protocol::Program;
use schemars::JsonSchema;
use serde::Deserialize;

const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 1 << 20;
/// A file system leaves the last few blocks of a device unused, and volumes grow by whole GB.
const SLACK_BYTES: u64 = 64 << 20;
const BLKID_FOUND_NOTHING: i32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Filesystem {
    Xfs,
    Ext4,
}

pub enum Contents {
    Blank,
    Formatted(Filesystem),
    /// What it is, in words.
    Other(String),
}

pub fn inspect(device: &Path) -> Result<Contents> {
    let probe = Program::new("blkid").args(["--probe", "--output=export"]);
    let probe = probe.arg(device).output()?;
    let found = String::from_utf8_lossy(&probe.stdout);
    let value = |key| found.lines().find_map(|line| line.strip_prefix(key));
    Ok(match (probe.status.code(), value("TYPE=")) {
        (Some(0), Some("xfs")) => Contents::Formatted(Filesystem::Xfs),
        (Some(0), Some("ext4")) => Contents::Formatted(Filesystem::Ext4),
        (Some(0), Some(kind)) => Contents::Other(kind.to_owned()),
        (Some(0), None) => Contents::Other("a partition table".into()),
        // blkid says the same of a device that it cannot read, or whose superblock is damaged.
        (Some(BLKID_FOUND_NOTHING), _) if reads_as_zeros(device)? => Contents::Blank,
        _ => Contents::Other("data that is no known file system".into()),
    })
}

fn size(device: &Path) -> Result<u64> {
    Ok(File::open(device)?.seek(SeekFrom::End(0))?)
}

/// Samples from the first byte to the last.
fn reads_as_zeros(device: &Path) -> Result<bool> {
    let (file, size) = (File::open(device)?, size(device)?);
    let mut sample = vec![0; SAMPLE_BYTES.min(size) as usize];
    let last = size - sample.len() as u64;
    // XFS keeps copies of its superblock at even fractions of the device.
    let fractions = (0..SAMPLES).map(|index| (size / SAMPLES * index).min(last));
    for offset in fractions.chain([last]) {
        file.read_exact_at(&mut sample, offset)?;
        if sample.iter().any(|byte| *byte != 0) {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Filesystem {
    pub fn name(self) -> &'static str {
        match self {
            Self::Xfs => "xfs",
            Self::Ext4 => "ext4",
        }
    }

    pub fn package(self) -> &'static str {
        match self {
            Self::Xfs => "xfsprogs",
            Self::Ext4 => "e2fsprogs",
        }
    }

    /// In a process group of its own, so that a run that is killed leaves no half-made file system.
    pub fn make(self, device: &Path, label: &str) -> Result<()> {
        let mkfs = Program::new("setsid").args(["--wait", &format!("mkfs.{}", self.name())]);
        mkfs.args(["-q", "-L", label]).arg(device).run().map(drop)
    }

    pub fn can_grow(self, device: &Path, mount_point: &str) -> Result<bool> {
        let (report, keys) = match self {
            Self::Xfs => (
                Program::new("xfs_io").args(["-r", "-c", "statfs", mount_point]),
                ["geom.bsize =", "geom.datablocks ="],
            ),
            Self::Ext4 => (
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

    pub fn grow(self, device: &Path, mount_point: &str) -> Result<()> {
        let tool = match self {
            Self::Xfs => Program::new("xfs_growfs").arg(mount_point),
            Self::Ext4 => Program::new("resize2fs").arg(device),
        };
        let grown = tool.run().map(drop);
        grown.with_context(|| format!("cannot grow the file system at {mount_point}"))
    }
}

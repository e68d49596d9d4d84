//! The tools that make and grow a file system.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail};
use muster_protocol::Program;
use schemars::JsonSchema;
use serde::Deserialize;

/// A file system leaves the last few blocks of a device unused, and volumes grow by whole GB.
const SLACK_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Filesystem {
    Xfs,
    Ext4,
}

pub fn size(device: &Path) -> Result<u64> {
    Ok(File::open(device)?.seek(SeekFrom::End(0))?)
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
        // mkfs takes some noise for a partition table, as blkid does.
        let force = match self {
            Self::Xfs => "-f",
            Self::Ext4 => "-F",
        };
        mkfs.args(["-q", force, "-L", label])
            .arg(device)
            .run()
            .map(drop)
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

//! What a device holds, and so whether it may be formatted.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::node_volumes::{Filesystem, Provenance};

use super::filesystem::size;

const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 1 << 20;
const BLKID_FOUND_NOTHING: i32 = 2;
/// With blocks of 4 KiB, ext4's first spare superblock starts the second block group.
const EXT4_SPARE_SUPERBLOCK: u64 = 128 << 20;

#[derive(Debug, PartialEq)]
pub enum Contents {
    Blank,
    Formatted(Filesystem),
    /// It has had a file system, and none is found now.
    Damaged,
    /// It has no signature and is not zeros, and nothing is known of its past.
    Unknown,
    /// What it is, in words.
    Other(String),
}

pub fn inspect(device: &Path, provenance: Option<Provenance>) -> Result<Contents> {
    let probe = Program::new("blkid").args(["--probe", "--output=export"]);
    let probe = probe.arg(device).output()?;
    let found = String::from_utf8_lossy(&probe.stdout);
    let value = |key| found.lines().find_map(|line| line.strip_prefix(key));
    Ok(match (probe.status.code(), value("TYPE=")) {
        (Some(0), Some("xfs")) => Contents::Formatted(Filesystem::Xfs),
        (Some(0), Some("ext4")) => Contents::Formatted(Filesystem::Ext4),
        (Some(0), Some(kind)) => Contents::Other(kind.to_owned()),
        // Atari's table has no magic number, so blkid finds one in some noise.
        (Some(0), None) if value("PTTYPE=") == Some("atari") => unsigned(device, provenance)?,
        (Some(0), None) => Contents::Other("a partition table".into()),
        // blkid says the same of a device that it cannot read, or whose superblock is damaged.
        (Some(BLKID_FOUND_NOTHING), _) => unsigned(device, provenance)?,
        _ => Contents::Unknown,
    })
}

/// A new encrypted volume reads as noise, so only its provenance tells it from a damaged one.
fn unsigned(device: &Path, provenance: Option<Provenance>) -> Result<Contents> {
    let samples = samples(device)?;
    Ok(match provenance {
        Some(Provenance::Formatted) => Contents::Damaged,
        // Somebody may have formatted it by hand, or a run was cut off before it could record that it had.
        _ if samples.iter().any(|it| it.starts_with(b"XFSB")) || has_spare_ext4(device)? => {
            Contents::Damaged
        }
        Some(Provenance::Empty) => Contents::Blank,
        None if samples.iter().flatten().all(|byte| *byte == 0) => Contents::Blank,
        None => Contents::Unknown,
    })
}

/// From the first byte to the last. XFS keeps copies of its superblock at even fractions of the device.
fn samples(device: &Path) -> Result<Vec<Vec<u8>>> {
    let (file, size) = (File::open(device)?, size(device)?);
    let length = SAMPLE_BYTES.min(size);
    let last = size - length;
    let fractions = (0..SAMPLES).map(|index| (size / SAMPLES * index).min(last));
    let read = |offset| {
        let mut sample = vec![0; length as usize];
        file.read_exact_at(&mut sample, offset)?;
        Ok(sample)
    };
    fractions.chain([last]).map(read).collect()
}

fn has_spare_ext4(device: &Path) -> Result<bool> {
    let mut block = [0; 64];
    File::open(device)?.read_at(&mut block, EXT4_SPARE_SUPERBLOCK)?;
    // The magic number has only two bytes, so the block size must agree too.
    let (log_block_size, magic) = (&block[24..28], &block[56..58]);
    Ok(magic == 0xEF53_u16.to_le_bytes() && log_block_size == 2_u32.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use sha2::{Digest, Sha256};
    use tempfile::NamedTempFile;

    use super::Contents::{Blank, Damaged, Unknown};
    use super::*;

    const SIZE: u64 = 1 << 30;

    fn zeros() -> NamedTempFile {
        let device = NamedTempFile::new().unwrap();
        device.as_file().set_len(SIZE).unwrap();
        device
    }

    fn write_noise(device: &NamedTempFile, offset: u64) {
        let noise = (0..4096).flat_map(|index| Sha256::digest((offset + index).to_le_bytes()));
        let noise = Vec::from_iter(noise);
        device.as_file().write_all_at(&noise, offset).unwrap();
    }

    /// As one that Muster made empty, as one that it has formatted, and as one of unknown provenance.
    fn verdicts(device: &NamedTempFile) -> [Contents; 3] {
        [Some(Provenance::Empty), Some(Provenance::Formatted), None]
            .map(|provenance| inspect(device.path(), provenance).unwrap())
    }

    #[test]
    fn noise_is_blank_only_on_a_volume_that_muster_made_empty() {
        let device = zeros();
        (0..SAMPLES).for_each(|index| write_noise(&device, SIZE / SAMPLES * index));
        assert_eq!(verdicts(&device), [Blank, Damaged, Unknown]);
    }

    #[test]
    fn zeros_are_blank_unless_the_volume_has_been_formatted() {
        assert_eq!(verdicts(&zeros()), [Blank, Damaged, Blank]);
    }

    #[test]
    fn a_file_system_is_never_blank_even_without_its_superblock() {
        let device = zeros();
        super::super::filesystem::make(Filesystem::Ext4, device.path(), "data").unwrap();
        let whole = Contents::Formatted(Filesystem::Ext4);
        assert!(verdicts(&device).iter().all(|it| *it == whole));
        write_noise(&device, 0);
        assert_eq!(verdicts(&device), [Damaged, Damaged, Damaged]);
    }
}

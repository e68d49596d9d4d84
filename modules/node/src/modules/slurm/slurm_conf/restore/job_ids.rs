//! Where job ids go on after a restore. A job that gets an id again would overwrite the `slurm-ID.out` of the first.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// What is skipped for the jobs that came after the backup, besides one id for each second since.
const SKIPPED: u64 = 1_000_000;
/// The length of the text, and the text, with which `job_state` begins.
const MAGIC: &[u8] = b"\0\0\0\x11PROTOCOL_VERSION\0";

/// The start of slurmctld's `job_state`, which has no command to print it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Saved {
    /// In seconds since 1970.
    pub time: u64,
    pub next_id: u64,
}

impl Saved {
    /// slurmctld too falls back to the file before.
    pub fn read(folder: &Path) -> Option<Self> {
        ["job_state", "job_state.old"].iter().find_map(|name| {
            let mut start = [0; 64];
            let length = File::open(folder.join(name)).ok()?.read(&mut start).ok()?;
            Self::parse(&start[..length])
        })
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (_version, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk::<2>()?;
        let (time, rest) = rest.split_first_chunk()?;
        Some(Self {
            time: u64::from_be_bytes(*time),
            next_id: u32::from_be_bytes(*rest.first_chunk()?).into(),
        })
    }

    /// `known` is the next id of the states that were set aside, which may be gone or be of a new start.
    /// At `highest`, Slurm begins again from its first id, so at least half of what is left stays.
    pub fn first_unused(self, known: u64, now: u64, highest: u64) -> u64 {
        let skipped = SKIPPED + now.saturating_sub(self.time);
        let guess = self.next_id + skipped.min(highest.saturating_sub(self.next_id) / 2);
        guess.max(known).min(highest - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAVED: Saved = Saved {
        time: 0x100,
        next_id: 7,
    };

    #[test]
    fn reads_the_next_id() {
        let bytes = [MAGIC, b"\x2a\0", b"\0\0\0\0\0\0\x01\0", b"\0\0\0\x07"].concat();
        assert_eq!(Saved::parse(&bytes), Some(SAVED));
        assert_eq!(Saved::parse(&bytes[..bytes.len() - 1]), None);
    }

    #[test]
    fn ids_go_on_past_all_that_may_have_been_used() {
        let first =
            |known, seconds, highest| SAVED.first_unused(known, SAVED.time + seconds, highest);
        assert_eq!(first(0, 60, 67_043_328), 1_000_067);
        assert_eq!(first(5_000_000, 60, 67_043_328), 5_000_000);
        assert_eq!(first(0, 60, 1007), 507);
    }
}

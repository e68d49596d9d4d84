//! Whether the state volume has room for Slurm, as both control and the deploy host judge it.

use anyhow::{Context, Result};

/// A file on the volume that only takes up room, until Slurm needs it.
pub const RESERVE_FILE: &str = "reserve";
/// The reserve is set aside when this many times its size is free, and given up when less than its size is.
pub const ROOM_FOR_RESERVE: u64 = 3;
/// A queued job takes three.
const FEWEST_INODES: u64 = 100;
const MIB: u64 = 1 << 20;

/// It prints `unusable`, or the numbers of [`Space`].
const MEASURE: &str = r#"
mountpoint --quiet "$1" && [ -w "$1" ] && ls "$1" >/dev/null || { echo unusable; exit 0; }
stat --file-system --printf='%S %b %a %d ' "$1"
stat --format=%s "$1/$2" 2>/dev/null || echo 0
"#;

/// The command for [`Condition::parse`]. It changes nothing.
pub fn measure(path: &str) -> [&str; 6] {
    ["sh", "-c", MEASURE, "sh", path, RESERVE_FILE]
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// It is not mounted, is read-only, or has been shut down after an error.
    Unusable,
    Usable(Space),
}

/// In bytes.
#[derive(Clone, Copy, Debug)]
pub struct Space {
    size: u64,
    free: u64,
    free_inodes: u64,
    has_reserve: bool,
}

impl Space {
    /// A twentieth of the volume, and at most 2 GiB.
    pub fn reserve(self) -> u64 {
        (self.size / 20 / MIB).clamp(1, 2048) * MIB
    }

    fn needed(self) -> u64 {
        self.reserve()
            * if self.has_reserve {
                1
            } else {
                ROOM_FOR_RESERVE
            }
    }

    /// Of any volume.
    pub fn has_no_room(self) -> bool {
        self.free < self.reserve() / 4
    }

    fn is_full(self) -> bool {
        self.has_no_room() || self.free_inodes < FEWEST_INODES
    }
}

impl Condition {
    pub fn parse(printed: &str) -> Result<Self> {
        if printed.trim() == "unusable" {
            return Ok(Self::Unusable);
        }
        let numbers = printed
            .split_whitespace()
            .map_while(|word| word.parse().ok());
        let [block, blocks, free_blocks, free_inodes, reserve]: [u64; 5] =
            (Vec::from_iter(numbers).try_into().ok())
                .with_context(|| format!("cannot measure the state volume: {printed}"))?;
        Ok(Self::Usable(Space {
            size: block * blocks,
            free: block * free_blocks,
            free_inodes,
            has_reserve: reserve > 0,
        }))
    }

    /// Whether Slurm and its database can write, if only thanks to the reserve.
    pub fn takes_writes(self) -> bool {
        matches!(self, Self::Usable(space) if !space.is_full())
    }

    /// With the way out.
    pub fn problem(self, host: &str, path: &str) -> Option<String> {
        let Self::Usable(space) = self else {
            return Some(format!(
                "The state volume of {host} is not mounted at {path}, or takes no writes, so Slurm cannot work. \
                 `dmesg` there says why; site.yml mounts it."
            ));
        };
        let state = match space.is_full() {
            true => "full, so Slurm can take no job and record none",
            false if space.free >= space.needed() => return None,
            false => {
                "nearly full, so the rest is kept for Slurm, and no metrics or logs are stored"
            }
        };
        Some(format!(
            "The state volume of {host} is {state}. It has room for {} MiB in {} files, and needs {} MiB. \
             Raise state_volume_size and run provision.yml and site.yml, or make room: `du -sh {path}/*` shows what takes it.",
            space.free / MIB,
            space.free_inodes,
            space.needed() / MIB
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 1,000 MiB, with a reserve of 50.
    fn judge(free_mib: u64, inodes: u64, reserve: u64) -> (bool, Option<String>) {
        let printed = format!("{MIB} 1000 {free_mib} {inodes} {reserve}\n");
        let condition = Condition::parse(&printed).unwrap();
        (
            condition.takes_writes(),
            condition.problem("control", "/state"),
        )
    }

    #[test]
    fn it_is_well_only_with_a_reserve_or_room_for_one() {
        assert_eq!(judge(50, 9999, 1), (true, None));
        assert_eq!(judge(150, 9999, 0), (true, None));
        let (takes_writes, problem) = judge(149, 9999, 0);
        assert!(takes_writes && problem.unwrap().contains("nearly full"));
    }

    #[test]
    fn it_is_full_without_bytes_or_without_inodes() {
        for (takes_writes, problem) in [judge(0, 9999, 0), judge(500, 0, 1)] {
            assert!(!takes_writes && problem.unwrap().contains("is full"));
        }
        assert!(!Condition::parse("unusable\n").unwrap().takes_writes());
        assert!(Condition::parse("").is_err());
    }
}

//! Slurm's releases, and which of them understand each other.

use std::fmt;

/// Those before the half-yearly ones, which go on from the last.
const EARLY: [Release; 5] = [
    Release(20, 11),
    Release(21, 8),
    Release(22, 5),
    Release(23, 2),
    Release(23, 11),
];
/// From it on, a release reads three before it, and not two.
const FIRST_TO_READ_THREE: Release = Release(24, 11);

/// A year and a month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u8, u8);

impl Release {
    /// From a package's version, such as `1:24.11.5-4`.
    pub fn of(version: &str) -> Option<Self> {
        let without_epoch = version.split_once(':').map_or(version, |(_, rest)| rest);
        let mut numbers = without_epoch
            .trim()
            .split(|c: char| !c.is_ascii_digit())
            .map(str::parse);
        Some(Self(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// The oldest release whose state it reads, and whose nodes it serves.
    pub fn oldest_understood(self) -> Self {
        let half_yearly = (24..=self.0).flat_map(|year| [Self(year, 5), Self(year, 11)]);
        let earlier = Vec::from_iter(EARLY.into_iter().chain(half_yearly).filter(|it| *it < self));
        let reach = if self < FIRST_TO_READ_THREE { 2 } else { 3 };
        earlier.into_iter().rev().take(reach).min().unwrap_or(self)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:02}", self.0, self.1)
    }
}

/// The error says why a controller cannot go from the one version to the other.
pub fn check_upgrade(from: &str, to: &str) -> Result<(), String> {
    let Some((from, to)) = Release::of(from).zip(Release::of(to)) else {
        return Ok(());
    };
    let oldest = to.oldest_understood();
    match () {
        _ if to < from => Err(format!(
            "Slurm {to} cannot read the jobs and history of {from}; install {from} again"
        )),
        _ if from < oldest => Err(format!(
            "Slurm {to} reads the jobs and history of {oldest} at the oldest, and the cluster has those of {from}; first go to a release in between"
        )),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upgrade_skips_no_more_than_slurm_allows() {
        let works = |from, to| check_upgrade(from, to).is_ok();
        assert!(
            works("24.11.5-4", "26.05.5-1")
                && works("1:23.02.7", "24.11.0")
                && works("23.02.7", "24.05.1")
        );
        assert!(works("24.11.7", "24.11.5") && works("22.05.8", "23.11.4"));
        assert!(
            !works("24.11.5", "26.11.0")
                && !works("24.05.1", "26.05.5")
                && !works("22.05.8", "24.05.1")
        );
        assert!(!works("26.05.5", "24.11.5"));
    }
}

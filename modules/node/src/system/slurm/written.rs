//! Reads back a `slurm.conf` that Muster wrote, to compare the one in use with the next.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

pub const FOLDER: &str = "/etc/slurm";

#[derive(Clone, Copy)]
pub struct Written<'a>(pub &'a str);

impl<'a> Written<'a> {
    /// Every line but the nodes' and the partitions'.
    pub fn settings(self) -> impl Iterator<Item = &'a str> {
        let is_setting = |line: &&str| {
            line.contains('=')
                && !["NodeName=", "PartitionName="]
                    .iter()
                    .any(|it| line.starts_with(it))
        };
        self.0.lines().filter(is_setting)
    }

    /// One for each line that sets it.
    pub fn values(self, name: &str) -> Vec<&'a str> {
        let pairs = self.0.lines().filter_map(|line| line.split_once('='));
        let own = pairs.filter(|(key, _)| key.eq_ignore_ascii_case(name));
        own.map(|(_, value)| value.trim_matches('"')).collect()
    }

    /// The rest of each line, by the node's name.
    pub fn nodes(self) -> BTreeMap<&'a str, Line<'a>> {
        self.lines("NodeName")
    }

    pub fn partitions(self) -> BTreeMap<&'a str, Line<'a>> {
        self.lines("PartitionName")
    }

    fn lines(self, key: &str) -> BTreeMap<&'a str, Line<'a>> {
        let split = self
            .values(key)
            .into_iter()
            .filter_map(|it| it.split_once(' '));
        split.map(|(name, rest)| (name, Line(rest))).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Line<'a>(&'a str);

impl<'a> Line<'a> {
    pub fn get(self, name: &str) -> Option<&'a str> {
        (self.0.split(' ')).find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn cores(self) -> Option<u32> {
        let count = |name| self.get(name)?.parse::<u32>().ok();
        Some(count("Sockets")? * count("CoresPerSocket")?)
    }
}

/// Empty when there is no such file.
pub fn in_use(name: &str) -> String {
    fs::read_to_string(Path::new(FOLDER).join(name)).unwrap_or_default()
}

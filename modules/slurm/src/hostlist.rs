//! Host ranges, such as `cpu-[0-199]`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};

pub fn expand(list: &str) -> Result<Vec<String>> {
    hostlist_parser::parse(list).map_err(|_| anyhow!("`{list}` is not a list of hosts"))
}

/// Folds the numbers that end the names, and sorts them as people count.
pub fn fold(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    fold_by_stem(names).join(",")
}

/// The items of [`fold`]'s list: `cpu-[0-3,7]` and `login-0`.
pub fn fold_by_stem(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut by_stem: BTreeMap<String, BTreeSet<Number>> = BTreeMap::new();
    let mut parts = BTreeSet::new();
    for name in names {
        let name = name.as_ref();
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        match Number::parse(&name[stem.len()..]) {
            Some(number) => by_stem.entry(stem.to_owned()).or_default().insert(number),
            None => parts.insert(name.to_owned()),
        };
    }
    parts.extend(by_stem.iter().map(|(stem, numbers)| match numbers.first() {
        Some(only) if numbers.len() == 1 => format!("{stem}{only}"),
        _ => format!("{stem}[{}]", ranges(numbers)),
    }));
    Vec::from_iter(parts)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Number {
    digits: usize,
    value: u32,
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let value = text.parse().ok()?;
        let digits = text.len();
        Some(Self { digits, value })
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:01$}", self.value, self.digits)
    }
}

fn ranges(numbers: &BTreeSet<Number>) -> String {
    let mut runs: Vec<(Number, Number)> = Vec::new();
    for &number in numbers {
        // A range is padded to the width of its first number.
        let continues = |first: Number, last: Number| {
            let padded = Number {
                digits: first.digits,
                ..number
            };
            last.value.checked_add(1) == Some(number.value)
                && padded.to_string() == number.to_string()
        };
        match runs.last_mut() {
            Some((first, last)) if continues(*first, *last) => *last = number,
            _ => runs.push((number, number)),
        }
    }
    let runs = runs.iter().map(|(first, last)| match first == last {
        true => first.to_string(),
        false => format!("{first}-{last}"),
    });
    runs.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_as_slurm_writes() {
        assert_eq!(fold((0..200).map(|n| format!("cpu-{n}"))), "cpu-[0-199]");
        assert_eq!(
            fold(["n10", "n08", "n09", "n1", "login", "g7"]),
            "g7,login,n[1,08-10]"
        );
    }

    #[test]
    fn expanding_gives_the_same_hosts_back() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let names: BTreeSet<_> = (0..rng.usize(1..60))
                .map(|_| {
                    let stem = rng.choice(["cpu-", "r1n", "g"]).unwrap();
                    format!("{stem}{:01$}", rng.u32(..15), rng.usize(1..4))
                })
                .collect();
            let folded = fold(&names);
            assert_eq!(
                BTreeSet::from_iter(expand(&folded).unwrap()),
                names,
                "{folded}"
            );
        }
    }
}

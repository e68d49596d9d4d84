//! Gathers what is wrong with a module's input, so that one run reports all of it.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use anyhow::Result;

use crate::failure::Failure;

const MOST_SHOWN: usize = 100;
const MOST_NAMED: usize = 5;

/// Each place, with its problem.
#[derive(Default)]
pub struct Faults(Vec<(String, String)>);

impl Faults {
    /// Those that `check` finds.
    pub fn of<T>(input: &T, check: fn(&T, &mut Self)) -> Self {
        let mut faults = Self::default();
        check(input, &mut faults);
        faults
    }

    /// Each place with its problem, in the order in which they were found.
    pub fn into_pairs(self) -> Vec<(String, String)> {
        self.0
    }

    pub fn add(&mut self, path: impl Display, problem: impl Display) {
        self.0.push((path.to_string(), problem.to_string()));
    }

    /// A problem that many places have is one line.
    pub fn lines(&self) -> Vec<String> {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (path, problem) in &self.0 {
            places.entry(problem).or_default().push(path);
        }
        let (mut lines, mut folded) = (Vec::new(), HashSet::new());
        for (path, problem) in &self.0 {
            if places[problem].len() <= MOST_NAMED {
                lines.push(format!("{path}: {problem}"));
            } else if folded.insert(problem) {
                lines.push(format!("{}: {problem}", some_of(&places[problem])));
            }
        }
        if lines.len() > MOST_SHOWN {
            let hidden = lines.split_off(MOST_SHOWN).len();
            lines.push(format!("and {hidden} more"));
        }
        lines
    }

    pub fn into_result(self, module: &str) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let lines = self.lines().join("\n  ");
        Err(Failure::input(format!(
            "{module}: nothing was changed:\n  {lines}"
        )))
    }
}

/// The first few, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let named = Vec::from_iter(items.by_ref().take(MOST_NAMED).map(|it| it.to_string())).join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

//! Gathers what is wrong with a module's input, so that one run reports all of it.

use std::collections::HashMap;
use std::fmt::Display;

use anyhow::{Result, bail};

const MOST_SHOWN: usize = 100;
const MOST_NAMED: usize = 5;

/// Each problem, with the places that have it.
#[derive(Default)]
pub struct Faults {
    problems: Vec<(String, Vec<String>)>,
    index: HashMap<String, usize>,
}

impl Faults {
    pub fn add(&mut self, path: impl Display, problem: impl Display) {
        let place = *self.index.entry(problem.to_string()).or_insert_with(|| {
            self.problems.push((problem.to_string(), Vec::new()));
            self.problems.len() - 1
        });
        self.problems[place].1.push(path.to_string());
    }

    /// A problem that many places have is one line.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (problem, paths) in &self.problems {
            match paths.len() {
                ..=MOST_NAMED => lines.extend(paths.iter().map(|it| format!("{it}: {problem}"))),
                _ => lines.push(format!("{}: {problem}", some_of(paths))),
            }
        }
        if lines.len() > MOST_SHOWN {
            let hidden = lines.split_off(MOST_SHOWN).len();
            lines.push(format!("and {hidden} more"));
        }
        lines
    }

    pub fn into_result(self, module: &str) -> Result<()> {
        if self.problems.is_empty() {
            return Ok(());
        }
        let lines = self.lines().join("\n  ");
        bail!("{module}: nothing was changed:\n  {lines}")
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

//! Gathers what is wrong with a module's input, so that one run reports all of it.

use std::fmt::Display;

use anyhow::{Result, bail};

const MOST_SHOWN: usize = 100;

#[derive(Default)]
pub struct Faults(Vec<String>);

impl Faults {
    pub fn add(&mut self, path: impl Display, problem: impl Display) {
        self.0.push(format!("{path}: {problem}"));
    }

    pub fn into_result(mut self, module: &str) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        if self.0.len() > MOST_SHOWN {
            let hidden = self.0.split_off(MOST_SHOWN).len();
            self.0.push(format!("and {hidden} more"));
        }
        bail!("{module}: nothing was changed:\n  {}", self.0.join("\n  "))
    }
}

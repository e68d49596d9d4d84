//! Users' text that goes into a configuration file or a mail header.

use std::fmt;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One line, without the line end that a file, a vault or YAML's `|` leaves.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(try_from = "String")]
#[schemars(description = "")]
pub struct Line(String);

impl TryFrom<String> for Line {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        match text.trim().contains(breaks) {
            true => {
                Err("it holds a line break or a control character; keep each value to one line")
            }
            false => Ok(Self(text.trim().to_owned())),
        }
    }
}

impl Line {
    pub fn of(text: &'static str) -> Self {
        Self(text.to_owned())
    }
}

impl Deref for Line {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

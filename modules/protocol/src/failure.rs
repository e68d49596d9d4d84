//! Why a module stopped, for a caller that acts on the kind of reason.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// As an error, it keeps its kind under any context that is added.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Failure {
    /// What happened, and the way out.
    pub message: String,
    /// The kind of reason.
    pub kind: FailureKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// What was asked is refused: bad arguments, a file that its checker rejects, or a change that would end jobs.
    Input,
    /// A harmful change is not among those that are permitted.
    Unconfirmed,
    /// Anything else.
    Other,
}

impl Failure {
    /// An error of the kind [`FailureKind::Input`].
    pub fn input(message: impl Into<String>) -> anyhow::Error {
        anyhow::Error::new(Self {
            message: message.into(),
            kind: FailureKind::Input,
        })
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self {
            message: format!("{error:#}"),
            kind: error
                .downcast_ref()
                .map_or(FailureKind::Other, |it: &Self| it.kind),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

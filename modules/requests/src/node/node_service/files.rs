//! A service's files, lines and directories.

use std::borrow::Cow;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use muster_protocol::Secret;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

/// The bit of a mode that lets everybody read.
pub const FOR_EVERYONE: u32 = 0o004;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Line {
    /// A file that exists.
    pub path: PathBuf,
    /// The whole line.
    pub line: String,
    /// Add it at the start of the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub first: bool,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Directory {
    /// An absolute path.
    pub path: PathBuf,
    /// When it changes, what the old owner has inside follows: a new image may number its accounts anew.
    #[serde(default = "root")]
    pub owner: String,
    /// Default: the owner's own group.
    pub group: Option<String>,
    /// In octal. Default: `0755`.
    pub mode: Option<Mode>,
}

impl Default for Directory {
    fn default() -> Self {
        Self {
            path: PathBuf::default(),
            owner: root(),
            group: None,
            mode: None,
        }
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct File {
    /// An absolute path.
    pub path: PathBuf,
    /// Whether it should exist.
    #[serde(default)]
    pub state: Presence,
    /// Its text.
    #[schemars(extend("x-keep-empty" = true))]
    pub content: Option<String>,
    /// Its bytes, in place of `content`.
    pub content_base64: Option<Secret>,
    /// The owner's name.
    #[serde(default = "root")]
    pub owner: String,
    /// Default: the owner's own group.
    pub group: Option<String>,
    /// In octal. Default: `0644`.
    pub mode: Option<Mode>,
    /// A command that must accept the new file, as a list of words; `%s` stands for the file.
    #[serde(default)]
    pub validate: Vec<String>,
    /// What a change of it does to the started units.
    #[serde(default)]
    pub notify: Notify,
    /// It lists the ssh keys of the cluster's admins, so a key that leaves it is a harmful change.
    #[serde(default)]
    pub holds_admin_keys: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    #[default]
    Present,
    Absent,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    Nothing,
    Reload,
    #[default]
    Restart,
}

fn root() -> String {
    "root".into()
}

/// YAML turns `0644` into the number 420, and leaves `"0644"` text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bits = match Value::deserialize(deserializer)? {
            Value::String(text) => u64::from_str_radix(text.trim(), 8).ok(),
            // The others are usual modes typed without their zero: `644` would be 01204, and `400` 0620.
            other => other
                .as_u64()
                .filter(|bits| *bits <= 0o777 && ![400, 440, 444, 500].contains(bits)),
        };
        match bits {
            Some(bits @ ..=0o7777) => Ok(Self(bits as u32)),
            _ => Err(de::Error::custom(
                "write the mode in octal and in quotes, such as \"0640\"",
            )),
        }
    }
}

impl Serialize for Mode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:04o}", self.0))
    }
}

impl JsonSchema for Mode {
    fn schema_name() -> Cow<'static, str> {
        "Mode".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({})
    }
}

impl File {
    /// `None` for a file that should not exist.
    pub fn bytes(&self) -> Result<Option<Vec<u8>>, &'static str> {
        match (self.state, &self.content, &self.content_base64) {
            (Presence::Absent, _, _) => Ok(None),
            (_, Some(text), None) => Ok(Some(text.clone().into_bytes())),
            (_, None, Some(coded)) => {
                let coded: String = coded.expose().split_whitespace().collect();
                let bytes = BASE64_STANDARD.decode(coded);
                bytes.map(Some).or(Err("`content_base64` is not base64"))
            }
            _ => Err("give either `content` or `content_base64`, or `state: absent`"),
        }
    }

    pub fn mode(&self) -> u32 {
        self.mode.map_or(0o644, |mode| mode.0)
    }

    pub fn is_secret(&self) -> bool {
        self.mode() & FOR_EVERYONE == 0
    }

    /// One of root's, whose change restarts the service.
    pub fn new(path: impl Into<PathBuf>, content: impl Into<String>, mode: u32) -> Self {
        Self {
            state: Presence::Present,
            content: Some(content.into()),
            mode: Some(Mode(mode)),
            ..Self::absent(path)
        }
    }

    /// `%s` stands for the file.
    pub fn checked_by(self, command: &[&str]) -> Self {
        let validate = command.iter().map(|word| word.to_string()).collect();
        Self { validate, ..self }
    }

    pub fn with_group(self, group: &str) -> Self {
        let group = Some(group.to_owned());
        Self { group, ..self }
    }

    /// With no content, the file is to be absent.
    pub fn if_any(path: impl Into<PathBuf>, content: Option<impl Into<String>>, mode: u32) -> Self {
        match content {
            Some(content) => Self::new(path, content, mode),
            None => Self::absent(path),
        }
    }

    pub fn absent(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            state: Presence::Absent,
            content: None,
            content_base64: None,
            owner: root(),
            group: None,
            mode: None,
            validate: Vec::new(),
            notify: Notify::Restart,
            holds_admin_keys: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mode_that_has_lost_its_zero_is_refused() {
        let read = |number: u32| Mode::deserialize(Value::from(number)).ok();
        assert_eq!(read(0o444), Some(Mode(0o444)));
        assert_eq!([400, 440, 444, 500, 644].map(read), [None; 5]);
    }
}

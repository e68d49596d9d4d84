use std::borrow::Cow;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::system::packages::Ceiling;
use crate::system::python::Python;

/// Make one service what it should be, in one call.
///
/// In this order: packages, accounts, mounts, directories, files, units. Every file is checked before the
/// first is installed. Units restart or reload only when a package or file changed, also when the run
/// that changed it was cut off. If a unit that was running fails with the new files, the old files
/// are put back.
///
/// A file that not everyone may read counts as secret: neither it, nor what its checker or its
/// service's log says, is shown.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Args {
    /// The service's name, of letters, digits, `-` and `_`. It marks the service's lines in `/etc/fstab`.
    pub name: String,
    /// Packages to install when they are missing.
    #[serde(default)]
    pub packages: Vec<String>,
    /// Record its files, lines and units, so that `node_retire` can take them away.
    #[serde(default)]
    pub optional: bool,
    /// With `optional`, a command that `node_retire` runs once the units are stopped, before it removes the files.
    #[serde(default)]
    pub on_retire: Vec<String>,
    /// A Python environment, which is made after the packages.
    pub python: Option<Python>,
    /// System accounts to make when they are missing.
    #[serde(default)]
    pub accounts: Vec<String>,
    /// A package that must be of no later release than its peer. When it is, the task fails before any file is written.
    pub no_newer_than: Option<Ceiling>,
    /// All of the service's mounts: one that an earlier call made, and is no longer listed, is removed.
    #[serde(default)]
    pub mounts: Vec<Mount>,
    /// End this node's jobs if a mount is to go or change. Otherwise that is refused while they run.
    #[serde(default)]
    pub end_jobs: bool,
    /// Directories to make.
    #[serde(default)]
    pub directories: Vec<Directory>,
    /// Files to write or remove. Missing folders above them are made.
    #[serde(default)]
    pub files: Vec<File>,
    /// Lines that other packages' files must have. One that is missing is added at the end.
    #[serde(default)]
    pub lines: Vec<Line>,
    /// systemd units, in the order in which they start. Those that are to stop do so first.
    #[serde(default)]
    pub units: Vec<Unit>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Mount {
    /// The mount point.
    pub path: String,
    /// A share, folder or device.
    pub source: Option<String>,
    /// The id of a cloud volume, in place of `source`.
    pub volume_id: Option<String>,
    /// The type of file system.
    #[serde(rename = "type", default = "auto")]
    pub kind: String,
    /// Options for `mount`.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub options: Vec<String>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Line {
    /// A file that exists.
    pub path: PathBuf,
    /// The whole line.
    pub line: String,
}

#[derive(Deserialize, JsonSchema)]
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

#[derive(Deserialize, JsonSchema)]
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
    pub content_base64: Option<muster_protocol::Secret>,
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

#[derive(Deserialize, JsonSchema)]
pub struct Unit {
    /// Such as `munge` or `logrotate.timer`.
    pub name: String,
    /// A started or restarted unit also starts at boot, and a stopped one does not. A stopped one need not exist.
    /// An unchanged one is neither started nor stopped, and follows the files only while it runs.
    #[serde(default)]
    pub state: UnitState,
    /// A TCP port of this host that the unit listens on once it is ready.
    #[schemars(range(min = 1))]
    pub port: Option<u16>,
    /// Whether it restarts or reloads when the service's files change.
    #[serde(default = "yes")]
    pub follows_files: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UnitState {
    #[default]
    Started,
    Restarted,
    Stopped,
    Unchanged,
}

fn root() -> String {
    "root".into()
}

fn auto() -> String {
    "auto".into()
}

fn yes() -> bool {
    true
}

/// YAML turns `0644` into the number 420, and leaves `"0644"` text.
#[derive(Clone, Copy)]
pub struct Mode(pub u32);

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bits = match Value::deserialize(deserializer)? {
            Value::String(text) => u64::from_str_radix(text.trim(), 8).ok(),
            // A larger number is `644` typed without its zero, which would be 01204.
            other => other.as_u64().filter(|bits| *bits <= 0o777),
        };
        match bits {
            Some(bits @ ..=0o7777) => Ok(Self(bits as u32)),
            _ => Err(de::Error::custom(
                "write the mode in octal and in quotes, such as \"0640\"",
            )),
        }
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
        }
    }
}

impl Unit {
    pub fn started(name: &str) -> Self {
        Self::new(name.to_owned(), UnitState::Started)
    }

    pub fn new(name: String, state: UnitState) -> Self {
        Self {
            name,
            state,
            port: None,
            follows_files: true,
        }
    }
}

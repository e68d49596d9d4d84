//! What the `etc_hosts` module takes.

pub mod markers;
mod table;

use std::path::PathBuf;

use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
pub use table::{Host, Table};

/// Keep the cluster's names in the hosts file.
///
/// The module owns one marked block and keeps every other line, except that a name in the block is
/// taken off any line that gives it a loopback address, or another address of the same family.
///
/// The file is replaced in one step and keeps its owner, mode and SELinux label. A bind-mounted
/// file is rewritten in place.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The lines of the block, in order; at most 100,000. With none and no `extra`, the block is removed.
    pub hosts: Vec<Host>,
    /// More lines for the block, in the syntax of a hosts file.
    #[serde(default)]
    pub extra: String,
    /// The hosts file.
    #[serde(default = "default_path")]
    pub path: PathBuf,
}

impl Default for Args {
    fn default() -> Self {
        Self {
            hosts: Vec::new(),
            extra: String::new(),
            path: default_path(),
        }
    }
}

impl Request for Args {
    const MODULE: &str = "etc_hosts";
}

fn default_path() -> PathBuf {
    "/etc/hosts".into()
}

pub fn check(args: &Args, faults: &mut Faults) {
    Table::new(&args.hosts, &args.extra, faults);
}

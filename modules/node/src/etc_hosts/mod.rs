//! The `etc_hosts` module.

mod hosts_file;
mod table;

use std::path::PathBuf;

use anyhow::Result;
use muster_protocol::{Module, Nothing, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::system::file::{self, Access};
use table::Table;

pub struct EtcHosts;

/// Keep the cluster's names in the hosts file.
///
/// The module owns one marked block and keeps every other line, except that a name in the block is
/// taken off any line that gives it a loopback address, or another address of the same family.
///
/// The file is replaced in one step and keeps its owner, mode and SELinux label. A bind-mounted
/// file is rewritten in place.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The lines of the block, in order; at most 100,000. With none and no `extra`, the block is removed.
    hosts: Vec<Host>,
    /// More lines for the block, in the syntax of a hosts file.
    #[serde(default)]
    extra: String,
    /// The hosts file.
    #[serde(default = "default_path")]
    path: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
struct Host {
    /// An IPv4 or IPv6 address.
    address: String,
    /// Its names, the canonical one first. A name may have one address of each family.
    names: Vec<String>,
}

fn default_path() -> PathBuf {
    "/etc/hosts".into()
}

impl Module for EtcHosts {
    const NAME: &'static str = "etc_hosts";
    const EXAMPLES: &'static str = "
- name: Name two nodes and a licence server
  muster.hpc.etc_hosts:
    hosts:
      - {address: 10.0.0.10, names: [control-0.hpc.invalid, control-0]}
      - {address: 10.0.0.11, names: [cpu-0.hpc.invalid, cpu-0]}
    extra: |
      192.0.2.7 licences
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let table = Table::new(&args.hosts, &args.extra)?;
        let (before, access) = match file::read(&args.path)? {
            Some(found) => (found.bytes, found.access),
            None => (Vec::new(), Access::own(0o644)),
        };
        let after = hosts_file::merge(&before, &table);
        if after != before {
            if !task.check_mode {
                file::write(&args.path, &after, access)?;
            }
            task.change_text(
                &args.path.to_string_lossy(),
                &String::from_utf8_lossy(&before),
                &String::from_utf8_lossy(&after),
            );
        }
        Ok(Nothing {})
    }
}

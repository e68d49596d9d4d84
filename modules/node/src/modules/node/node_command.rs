//! The `node_command` module.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_command::{Args, COMMAND};

use crate::system::files::file::{self, Access};

const OWN: &str = "/proc/self/exe";
const PIECE: usize = 64 * 1024;

pub struct NodeCommand;

impl Module for NodeCommand {
    const NAME: &str = "node_command";
    const EXAMPLES: &str = "
- name: Give users the command muster
  muster.hpc.node_command:
";
    type Args = Args;
    type Output = Nothing;

    /// The command is this very program, under another name.
    fn run(_: Args, task: &mut Task) -> Result<Nothing> {
        let access = Access::own(0o755);
        if !is_installed(access).with_context(|| format!("cannot read {COMMAND}"))? {
            task.record(Verb::Write.of(COMMAND));
            if !task.check_mode {
                file::write(Path::new(COMMAND), &fs::read(OWN)?, access)?;
            }
        }
        Ok(Nothing {})
    }
}

/// A piece at a time, since memory for both whole programs would cost more than the rest of a node's check.
fn is_installed(access: Access) -> io::Result<bool> {
    let mut command = match File::open(COMMAND) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        opened => opened?,
    };
    let (mut own, metadata) = (File::open(OWN)?, command.metadata()?);
    if Access::of(&metadata) != access || metadata.len() != own.metadata()?.len() {
        return Ok(false);
    }
    let (mut ours, mut theirs) = (vec![0; PIECE], vec![0; PIECE]);
    while let count @ 1.. = own.read(&mut ours)? {
        command.read_exact(&mut theirs[..count])?;
        if ours[..count] != theirs[..count] {
            return Ok(false);
        }
    }
    Ok(true)
}

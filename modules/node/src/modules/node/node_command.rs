//! The `node_command` module.

use std::fs;
use std::path::Path;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_command::{Args, COMMAND};

use crate::system::files::file::{self, Access};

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
        let (own, access) = (fs::read("/proc/self/exe")?, Access::own(0o755));
        if !file::read(Path::new(COMMAND))?.is_some_and(|it| it.bytes == own && it.access == access)
        {
            task.record(Verb::Write.of(COMMAND));
            if !task.check_mode {
                file::write(Path::new(COMMAND), &own, access)?;
            }
        }
        Ok(Nothing {})
    }
}

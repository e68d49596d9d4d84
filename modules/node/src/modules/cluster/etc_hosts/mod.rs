//! The `etc_hosts` module.

mod hosts_file;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::etc_hosts::{Args, Table};

use crate::system::files::file::{self, Access};

pub struct EtcHosts;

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
        let mut faults = Faults::default();
        let table = Table::new(&args.hosts, &args.extra, &mut faults);
        faults.into_result(Self::NAME)?;
        let (before, access) = match file::read(&args.path)? {
            Some(found) => (found.bytes, found.access),
            None => (Vec::new(), Access::own(0o644)),
        };
        let after = hosts_file::merge(&before, &table);
        if after != before {
            if !task.check_mode {
                file::write(&args.path, &after, access)?;
            }
            task.record_text(
                Verb::Write.of(args.path.display()),
                &String::from_utf8_lossy(&before),
                &String::from_utf8_lossy(&after),
            );
        }
        Ok(Nothing {})
    }
}

//! Maps logins to SELinux users.

use std::collections::BTreeSet;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};

use super::memory::Memory;
pub use crate::system::host::selinux::is_enabled;

pub fn apply(before: &Memory, after: &Memory, task: &mut Task) -> Result<()> {
    let names: BTreeSet<_> = before.users.keys().chain(after.users.keys()).collect();
    for name in names {
        let [old, new] = [before, after].map(|memory| memory.users.get(name)?.seuser.as_deref());
        if old == new {
            continue;
        }
        let line = |seuser: Option<&str>| seuser.map_or(String::new(), |s| format!("{name}:{s}\n"));
        task.record_text(
            Verb::Update.of(format_args!("the SELinux user of {name}")),
            &line(old),
            &line(new),
        );
        let semanage = |args: &[&str]| Program::new("semanage").arg("login").args(args).arg(name);
        match new {
            _ if task.check_mode => {}
            Some(seuser) => {
                if semanage(&["-a", "-s", seuser]).run().is_err() {
                    semanage(&["-m", "-s", seuser]).run()?;
                }
            }
            // It fails when the mapping is already gone.
            None => drop(semanage(&["-d"]).output()),
        }
    }
    Ok(())
}

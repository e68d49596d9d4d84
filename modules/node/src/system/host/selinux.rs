//! SELinux, where it is on.

use std::path::Path;

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::node_facts::Family;

use crate::system::host::family;

pub fn is_enabled() -> bool {
    Program::new("selinuxenabled").run().is_ok()
}

/// A new file has its folder's label, which may not be the policy's for it.
pub fn relabel(path: &Path) -> Result<()> {
    let may_have_it = match family::or_debian() {
        Family::Debian => false,
        Family::El8 | Family::El9 => true,
    };
    match may_have_it && is_enabled() && path.exists() {
        true => Program::new("restorecon")
            .args(["-R", "--"])
            .arg(path)
            .run()
            .map(drop),
        false => Ok(()),
    }
}

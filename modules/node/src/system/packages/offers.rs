//! What the configured repositories offer, by the lists that the node has.

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::node_facts::Kin;

use super::manager;
use crate::system::host::family;

/// Those of the packages that no repository has.
pub fn lacking<'a>(packages: &[&'a str]) -> Result<Vec<&'a str>> {
    let mut lacking = Vec::new();
    for name in packages {
        let is_offered = match family::kin() {
            Kin::Debian => apt_has(name)?,
            Kin::Enterprise => dnf_has(name, &["--disable-modular-filtering"])?,
        };
        lacking.extend((!is_offered).then_some(name));
    }
    Ok(lacking)
}

/// Whether one of them is only in a module stream that is not enabled.
pub fn hides_some(packages: &[&str]) -> Result<bool> {
    for name in packages {
        let is_hidden = match family::kin() {
            Kin::Debian => false,
            Kin::Enterprise => !dnf_has(name, &[])? && lacking(&[name])?.is_empty(),
        };
        if is_hidden {
            return Ok(true);
        }
    }
    Ok(false)
}

/// apt takes a name that it does not know for a pattern, so the answer may be about other packages.
fn apt_has(name: &str) -> Result<bool> {
    let policy = Program::new("apt-cache").args(["policy", name]).run()?;
    let mut own = policy
        .lines()
        .skip_while(|line| *line != format!("{name}:"));
    let candidate = own.find_map(|line| line.trim().strip_prefix("Candidate: "));
    Ok(candidate.is_some_and(|version| version != "(none)"))
}

fn dnf_has(name: &str, options: &[&str]) -> Result<bool> {
    let query = manager().args(["repoquery", "--available"]).args(options);
    Ok(!query.arg(name).run()?.trim().is_empty())
}

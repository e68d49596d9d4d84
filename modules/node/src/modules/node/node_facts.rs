//! The `node_facts` module.

use crate::system::host::takeover;
use muster_requests::node_facts::{Kin, Machine};
use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_protocol::{Module, Task};
use muster_requests::node_facts::{Args, Facts, Family};

use crate::system::files::{generation, kept_manifest};
use crate::system::host::{family, machine, nvswitch};
use crate::system::packages::{self, auto_updates};
use crate::system::service::record;

/// Then the action plugin says what it waits for, and calls again.
const CLOUD_INIT_PATIENCE: Duration = Duration::from_secs(15);

pub struct NodeFacts;

impl Module for NodeFacts {
    const NAME: &str = "node_facts";
    const EXAMPLES: &str = "
- name: Wait for a new node
  muster.hpc.node_facts:
    wait: 600
    first_boot: true
  register: muster_facts
";
    type Args = Args;
    type Output = Facts;

    fn run(args: Args, task: &mut Task) -> Result<Facts> {
        let booting = args.first_boot && !await_cloud_init(task);
        // A machine that is not yet the cluster's is only looked at.
        if !task.check_mode && (!args.existing || takeover::file().path.exists()) {
            auto_updates::postpone();
        }
        let family = family::here()?;
        let services = record::recorded();
        Ok(Facts {
            booting,
            unprepared: family.kin() != Kin::Debian
                || !auto_updates::has_limits()
                || services.iter().any(|it| !args.services.contains(it)),
            family,
            python: family.python().into(),
            kernel: rustix::system::uname().release().to_string_lossy().into(),
            container: machine::is_container(),
            has_agent: Path::new("/etc/systemd/system/muster-agent.service").exists(),
            services,
            hardware: machine::measure()?,
            versions: packages::versions(&args.versions_of)?,
            generation: generation::current()?,
            kept_manifest: kept_manifest::current_digest(),
            has_ssh_penalties: has_ssh_penalties(family)?,
            is_enrolled: Path::new("/etc/ipa/default.conf").exists(),
            nvswitch: nvswitch::find(),
            machine: args.existing.then(existing_machine).transpose()?,
        })
    }
}

fn existing_machine() -> Result<Machine> {
    let files = takeover::sshd_settings("hostkey")?;
    let keys = files
        .iter()
        .filter_map(|it| fs::read_to_string(format!("{it}.pub")).ok());
    let host_key = keys.min_by_key(|it| (!it.starts_with("ssh-ed25519"), !it.starts_with("ecdsa")));
    Ok(Machine {
        is_taken_over: takeover::file().path.exists(),
        host_key: host_key
            .context("none of its sshd's host keys has a .pub file; make one with ssh-keygen -y")?
            .trim()
            .into(),
    })
}

/// Rocky Linux 9 began with OpenSSH 8.7, and has 9.9 since 9.8.
fn has_ssh_penalties(family: Family) -> Result<bool> {
    Ok(match family {
        Family::Debian | Family::Debian14 | Family::Ubuntu26 | Family::El10 => true,
        Family::Ubuntu24 => false,
        Family::El8 | Family::El9 => {
            let versions = packages::versions(&["openssh-server".into()])?;
            versions.values().any(|it| is_openssh_with_penalties(it))
        }
    })
}

/// `version` is such as `8.7p1-45.el9`.
fn is_openssh_with_penalties(version: &str) -> bool {
    let numbers = version.split(|c: char| !c.is_ascii_digit());
    numbers.map_while(|it| it.parse::<u32>().ok()).ge([9, 8])
}

/// The user's own cloud-config may still be installing packages. Says whether cloud-init has ended.
fn await_cloud_init(task: &mut Task) -> bool {
    let folder = Path::new("/run/cloud-init");
    let started = Instant::now();
    while folder.join("status.json").exists() {
        if let Ok(result) = fs::read(folder.join("result.json")) {
            let result: serde_json::Value = serde_json::from_slice(&result).unwrap_or_default();
            // Its messages may quote the user data.
            if result["v1"]["errors"].get(0).is_some() {
                task.warn("cloud-init reported errors; `cloud-init status --long` on the node shows them.");
            }
            break;
        }
        if started.elapsed() > CLOUD_INIT_PATIENCE {
            return false;
        }
        sleep(Duration::from_millis(100));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn penalties_came_with_openssh_9_8() {
        let versions = [
            "8.0p1-25.el8_10",
            "8.7p1-45.el9",
            "9.7p1-9",
            "9.8p1-1",
            "9.9p1-7.el9_8",
            "10.0p1-1",
        ];
        assert_eq!(
            versions.map(is_openssh_with_penalties),
            [false, false, false, true, true, true]
        );
    }
}

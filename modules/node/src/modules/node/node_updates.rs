//! The `node_updates` module.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::{Module, Program, Task};
use muster_requests::node_service::{Ceiling, Versions};
use muster_slurm::release::check_upgrade;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::system::host::machine;
use crate::system::packages;

/// Each needs those before it. Other services follow.
const ORDER: [&str; 4] = [
    "munge.service",
    "mariadb.service",
    "slurmdbd.service",
    "slurmctld.service",
];
/// Restarting one would cut off sessions or the network.
const NEED_A_BOOT: [&str; 5] = [
    "dbus.",
    "dbus-broker.",
    "networking.",
    "NetworkManager.",
    "ifup@",
];
/// They end with a login, or with the boot's own work.
const PASSING: [&str; 5] = [
    "user@",
    "getty@",
    "serial-getty@",
    "console-getty.",
    "cloud-",
];

pub struct NodeUpdates;

/// Upgrade the node's packages, and restart the services that still run replaced code.
///
/// No package is removed, and no job is ended. The database restarts before slurmdbd, and that before slurmctld.
/// Check mode refreshes the package lists.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// A package that must stay at no later release than its peer. Otherwise nothing is upgraded.
    no_newer_than: Option<Ceiling>,
}

#[derive(Serialize, JsonSchema)]
pub struct Updated {
    /// The new version of each package that was upgraded.
    upgraded: Versions,
    /// The services that were restarted, in order.
    restarted: Vec<String>,
    /// Whether only a reboot puts everything to use, as with a new kernel.
    needs_reboot: bool,
}

impl Module for NodeUpdates {
    const NAME: &str = "node_updates";
    const EXAMPLES: &str = "
- name: Upgrade the packages
  muster.hpc.node_updates:
  register: updates
";
    type Args = Args;
    type Output = Updated;

    fn run(args: Args, task: &mut Task) -> Result<Updated> {
        let upgraded = packages::upgrades(task)?;
        if let Some(ceiling) = &args.no_newer_than {
            ceiling.check(&upgraded).context("Nothing was upgraded")?;
        }
        let controllers = Vec::from_iter(
            upgraded
                .keys()
                .filter(|it| it.contains("slurmdbd"))
                .cloned(),
        );
        for (package, installed) in packages::versions(&controllers)? {
            check_upgrade(&installed, &upgraded[&package])
                .map_err(anyhow::Error::msg)
                .context("Nothing was upgraded")?;
        }
        if !upgraded.is_empty() {
            let lines = upgraded
                .iter()
                .map(|(name, version)| format!("{name} {version}\n"));
            task.record_text(Verb::Upgrade.of("packages"), "", &String::from_iter(lines));
            if !task.check_mode {
                packages::upgrade()?;
                Program::new("systemctl").arg("daemon-reexec").run()?;
            }
        }
        let is_among =
            |unit: &String, starts: &[&str]| starts.iter().any(|it| unit.starts_with(it));
        let stale = stale_services()?
            .into_iter()
            .filter(|it| !is_among(it, &PASSING));
        let (left, mut restarted): (Vec<_>, Vec<_>) =
            stale.partition(|it| is_among(it, &NEED_A_BOOT));
        restarted.sort_by_key(|unit| {
            ORDER
                .iter()
                .position(|it| it == unit)
                .unwrap_or(ORDER.len())
        });
        for unit in &restarted {
            task.record(Verb::Restart.of(unit));
            if !task.check_mode {
                Program::new("systemctl")
                    .args(["try-restart", "--", unit])
                    .run()?;
            }
        }
        packages::kernel::keep_headers(task)?;
        let needs_reboot =
            !left.is_empty() || Path::new("/run/reboot-required").exists() || has_newer_kernel();
        Ok(Updated {
            upgraded,
            restarted,
            needs_reboot,
        })
    }
}

fn stale_services() -> Result<Vec<String>> {
    let listing = Program::new("systemctl")
        .args(["show", "--property=Id,MainPID", "*.service"])
        .run()?;
    let stale = listing.split("\n\n").filter_map(|unit| {
        let value = |key| unit.lines().find_map(|line| line.strip_prefix(key));
        let maps = fs::read_to_string(format!("/proc/{}/maps", value("MainPID=")?)).ok()?;
        let is_replaced = |line: &str| {
            line.ends_with(" (deleted)") && (line.contains(" /usr/") || line.contains(" /opt/"))
        };
        maps.lines()
            .any(is_replaced)
            .then_some(value("Id=")?.to_owned())
    });
    Ok(stale.collect())
}

/// One that was installed since the boot. Its own times are those of its package.
fn has_newer_kernel() -> bool {
    use std::os::unix::fs::MetadataExt;
    let stat = fs::read_to_string("/proc/stat").unwrap_or_default();
    let booted = stat
        .lines()
        .find_map(|line| line.strip_prefix("btime ")?.parse::<i64>().ok());
    let files = fs::read_dir("/boot").into_iter().flatten().flatten();
    let mut kernels = files.filter(|it| it.file_name().to_string_lossy().starts_with("vmlinuz-"));
    !machine::is_container()
        && kernels.any(|it| it.metadata().is_ok_and(|it| Some(it.ctime()) > booted))
}

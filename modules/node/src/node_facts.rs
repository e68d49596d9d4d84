//! The `node_facts` module.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_protocol::{Module, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::node_service::retire;
use crate::system::auto_updates;
use crate::system::family::Family;
use crate::system::machine::{self, Hardware};

/// Then the action plugin says what it waits for, and calls again.
const CLOUD_INIT_PATIENCE: Duration = Duration::from_secs(15);

pub struct NodeFacts;

/// Wait for a node, and find the few facts that the roles need.
///
/// It stands in for `wait_for_connection` and `setup`, in one round trip. A node that does not answer
/// in time fails the task.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// How many seconds ssh is tried for.
    #[serde(default)]
    #[expect(dead_code, reason = "the action plugin reads it")]
    wait: u32,
    /// Why the node cannot be reached. When it is set, the task fails with it at once.
    #[expect(dead_code, reason = "the action plugin reads it")]
    problem: Option<String>,
    /// The node boots for the first time, so cloud-init is waited for.
    #[serde(default)]
    first_boot: bool,
    /// The optional services that it is to run.
    #[serde(default)]
    services: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Facts {
    /// cloud-init is still running. The task goes on until it is false.
    booting: bool,
    /// The key to the roles' data for this distribution.
    family: Family,
    /// A Python of at least 3.9, once the role `system` has run.
    python: &'static str,
    /// The release of the kernel that runs.
    kernel: String,
    /// Whether the node is a container.
    container: bool,
    /// Whether it has the service that launches and rebuilds nodes.
    has_agent: bool,
    /// The optional services that it has.
    services: Vec<String>,
    /// It has a service that it is not to run, or lacks something that the role `system` prepares.
    unprepared: bool,
    /// Its `sockets`, `cores_per_socket`, `threads_per_core` and `memory_mib`.
    hardware: Hardware,
}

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
        if !task.check_mode {
            auto_updates::postpone();
        }
        let family = Family::here()?;
        let services = retire::recorded();
        Ok(Facts {
            booting,
            unprepared: family != Family::Debian
                || !auto_updates::has_limits()
                || services.iter().any(|it| !args.services.contains(it)),
            family,
            python: if family == Family::Debian {
                "/usr/bin/python3"
            } else {
                "/usr/bin/python3.11"
            },
            kernel: rustix::system::uname().release().to_string_lossy().into(),
            container: machine::is_container(),
            has_agent: Path::new("/etc/systemd/system/muster-agent.service").exists(),
            services,
            hardware: Hardware::measure()?,
        })
    }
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

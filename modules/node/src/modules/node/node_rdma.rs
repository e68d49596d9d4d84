//! The `node_rdma` module.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_rdma::Args;

use crate::system::health::fabric::{self, REBOOT};

/// A subnet manager takes some seconds to find a new port.
const SECONDS: u32 = 30;

pub struct NodeRdma;

impl Module for NodeRdma {
    const NAME: &str = "node_rdma";
    const EXAMPLES: &str = "
- name: Wait for the fabric
  muster.hpc.node_rdma:
";
    type Args = Args;
    type Output = Nothing;

    fn run(_: Args, task: &mut Task) -> Result<Nothing> {
        let may_come = !task.check_mode && !fabric::awaits_reboot();
        for _ in (0..SECONDS).take_while(|_| may_come && fabric::without_link().is_some()) {
            sleep(Duration::from_secs(1));
        }
        match fabric::without_link() {
            Some(fault) => {
                let message = format!("{}: {}", fault.cause, fault.mend.replace("{hosts}", "rdma"));
                ensure!(task.check_mode, message);
                task.warn(message);
            }
            None if fabric::awaits_reboot() => task.warn(format!(
                "The kernel that runs lacks IP over InfiniBand: {}",
                REBOOT.replace("{hosts}", "rdma")
            )),
            None => {}
        }
        Ok(Nothing {})
    }
}

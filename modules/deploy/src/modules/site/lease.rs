use anyhow::Result;
use muster_converge::cluster::block_on;
use muster_converge::nodes::lease::Lease;
use muster_protocol::{Module, Nothing, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{connect, dialogue, provision};

pub struct ClusterLease;

/// Keep other runs from changing the cluster, for the tasks that follow.
///
/// It fails while another run holds the lease on control. The lease ends with `ansible-playbook` at the latest. Release
/// it before the playbook imports `site.yml`, which takes its own.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Whether this run is to hold it.
    state: State,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Held,
    Released,
}

impl Module for ClusterLease {
    const NAME: &str = "cluster_lease";
    const EXAMPLES: &str = "
- name: Keep other runs away
  muster.hpc.cluster_lease:
    state: held
  run_once: true
  delegate_to: localhost
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        match args.state {
            _ if task.check_mode => {}
            State::Held => {
                let (cluster, observed) = block_on(connect::observed())?;
                provision::take_lease(&cluster, &observed)?;
            }
            State::Released => Lease::of_run(&dialogue::run_folder()?).release(),
        }
        Ok(Nothing {})
    }
}

use anyhow::Result;
use muster_converge::agent::memory::Roll;
use muster_converge::cluster::block_on;
use muster_protocol::{Module, Nothing, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use super::converge::selection_of;
use crate::dialogue;
use crate::site::{self, Job};

pub struct ClusterBundle;

/// Leave on control what it launches and rebuilds nodes from, and start its agent.
///
/// The bundle is root's alone, on the state volume. It holds the cluster's settings with the images pinned, the hooks,
/// and the variables and secrets that the hosts which control configures use. Control also gets its credential. When the
/// cluster needs none of this, it is removed.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// What `rebuild_via_slurm` returned as `roll`, to start it.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    roll: Option<Roll>,
}

impl Module for ClusterBundle {
    const NAME: &str = "cluster_bundle";
    const EXAMPLES: &str = "
- name: Give control its bundle
  muster.hpc.cluster_bundle:
  run_once: true
  delegate_to: localhost
  become: true
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let (selection, around) = (selection_of(&["agent".into()])?, dialogue::surroundings()?);
        let job = Job {
            selection,
            stage: Default::default(),
            hosts: Some(Default::default()),
            roll: args.roll,
        };
        block_on(site::converge(job, &around, task)).map(|_| Nothing {})
    }
}

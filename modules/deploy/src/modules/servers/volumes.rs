use std::collections::BTreeSet;

use anyhow::Result;
use muster_converge::cluster::block_on;
use muster_protocol::{Module, Nothing, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connect;

pub struct ClusterVolumes;

/// Record that volumes which Muster made empty now have a file system.
///
/// The record is kept with each volume. From then on `node_volumes` never formats it, whatever it reads as.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The ids of volumes that `node_volumes` has mounted. One that Muster did not make empty is left as it is.
    #[serde(default)]
    formatted: BTreeSet<String>,
}

impl Module for ClusterVolumes {
    const NAME: &str = "cluster_volumes";
    const EXAMPLES: &str = r#"
- name: Record that the node's volumes are formatted
  muster.hpc.cluster_volumes:
    formatted: "{{ muster_node.volumes | map(attribute='id') | list }}"
  run_once: true
  delegate_to: localhost
  become: true
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        block_on(async {
            let (cluster, observed) = connect::observed().await?;
            cluster
                .record_formatted(&observed, &args.formatted, task)
                .await?;
            Ok(Nothing {})
        })
    }
}

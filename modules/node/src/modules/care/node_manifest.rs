//! The `node_manifest` module.

use anyhow::Result;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_manifest::Args;

use crate::system::files::kept_manifest;

pub struct NodeManifest;

impl Module for NodeManifest {
    const NAME: &str = "node_manifest";
    const EXAMPLES: &str = r#"
- name: Leave the node nothing to compare itself with
  muster.hpc.node_manifest:
    manifest: '{"is_whole": true, "parts": [], "steps": []}'
    generation: "{{ muster_facts.generation }}"
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        if !task.check_mode {
            kept_manifest::keep(&args.manifest, args.generation)?;
        }
        Ok(Nothing {})
    }
}

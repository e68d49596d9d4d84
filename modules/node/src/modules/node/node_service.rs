//! The `node_service` module.

use anyhow::Result;
use muster_protocol::{Module, Task};
use muster_requests::node_service::{Args, Versions};
use schemars::JsonSchema;
use serde::Serialize;

use crate::system::service;

pub struct NodeService;

#[derive(Serialize, JsonSchema)]
pub struct Installed {
    /// The version of each of the packages.
    versions: Versions,
}

impl Module for NodeService {
    const NAME: &str = "node_service";
    const EXAMPLES: &str = r#"
- name: Run a proxy
  muster.hpc.node_service:
    name: squid
    packages: [squid]
    files:
      - path: /etc/squid/squid.conf
        content: "{{ lookup('muster.hpc.template', 'squid.conf.j2') }}"
        validate: [squid, -k, parse, -f, "%s"]
        notify: reload
    units:
      - {name: squid, port: 3128}
"#;
    type Args = Args;
    type Output = Installed;

    fn run(args: Args, task: &mut Task) -> Result<Installed> {
        let versions = service::converge(args, task)?;
        Ok(Installed { versions })
    }
}

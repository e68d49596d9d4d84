use muster_protocol::faults::Faults;
use muster_requests::health::{self, Check};
use muster_requests::node_service;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::context::Context;
use crate::manifest::{Manifest, Phase, file};
use crate::optional::rdma;
use crate::service::{Compiled, Service};

pub struct Health;

/// What a node must pass to get jobs.
///
/// slurmd runs the checks on each compute node, and `adhoc/doctor.yml` on every node.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// A site's own checks, beside Muster's. They may differ by group or host.
    health_checks: Vec<Check>,
}

impl Service for Health {
    const ROLE: &str = "health";
    const ALSO_OF: &[&str] = &[super::slurm::ROLE];
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        health::check(&settings.health_checks, faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (own, facts) = (node.node, node.facts()?);
        node.cluster()?;
        // Control's volumes serve the whole cluster.
        let volumes = own.volumes.iter().filter(|_| !own.roles.control);
        let volumes = volumes.map(|it| it.mount_point.trim_end_matches('/'));
        // A container sees its host's memory, whatever its flavor.
        let most = if facts.container {
            facts.hardware.memory_mib
        } else {
            u64::MAX
        };
        let checked = health::Settings {
            node: own.name.clone(),
            own_disks: ["/"].into_iter().chain(volumes).map(String::from).collect(),
            memory_mib: own.ram_mib.map(|it| it.min(most)),
            gpus: own.gpus,
            needs_link: rdma::needs_link(node)?,
            checks: settings.health_checks.clone(),
        };
        let service = node_service::Args {
            name: Self::NAME.into(),
            files: vec![file(health::SETTINGS, json!(checked).to_string())],
            ..Default::default()
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }
}

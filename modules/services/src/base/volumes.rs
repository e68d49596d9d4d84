use muster_requests::node_service;
use muster_requests::node_volumes;
use schemars::JsonSchema;
use serde::Deserialize;

use super::quotas;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service, packages};

pub struct Volumes;

/// Data volumes, formatted when blank, mounted and grown.
///
/// It acts on `node_volumes`, and on control's `state` and `home` volumes.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Settings {}

impl Service for Volumes {
    const ROLE: &str = "volumes";
    type Settings = Settings;

    fn compile(_: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let volumes = node.node.volumes.iter().map(|volume| node_volumes::Volume {
            id: volume.id.to_string(),
            label: volume.label.clone(),
            mount_point: volume.mount_point.clone(),
            filesystem: volume.filesystem.map(|filesystem| match filesystem {
                muster_inventory::vars::Filesystem::Xfs => node_volumes::Filesystem::Xfs,
                muster_inventory::vars::Filesystem::Ext4 => node_volumes::Filesystem::Ext4,
            }),
            mount_options: (volume.mount_options.iter().cloned())
                .chain(
                    quotas::mount_option(node, &volume.label)
                        .filter(|it| !volume.mount_options.contains(it)),
                )
                .collect(),
            provenance: volume.provenance.map(|provenance| match provenance {
                muster_planner::observed::Provenance::Empty => node_volumes::Provenance::Empty,
                muster_planner::observed::Provenance::Formatted => {
                    node_volumes::Provenance::Formatted
                }
            }),
        });
        let request = node_volumes::Args {
            volumes: volumes.collect(),
            end_jobs: node.cluster()?.end_jobs,
        };
        manifest.add(Phase::Volumes, request);
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |_| vec!["e2fsprogs", "xfsprogs"])
    }
}

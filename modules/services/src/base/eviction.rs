//! A spot node gives its jobs back to Slurm when the cloud says that it is about to go.

use muster_inventory::vars::Provider;
use muster_requests::eviction::{Cloud, SETTINGS, Settings};
use muster_requests::node_service::{self, Unit};
use serde_json::json;

use super::health::Health;
use super::metadata_guard::USUAL;
use crate::context::Context;
use crate::manifest::{Manifest, Phase, file};
use crate::service::{Compiled, Service};
use crate::settings::NoSettings;

const UNIT: &str = "\
# Written by Muster.
[Unit]
Description=Requeue this node's jobs when the cloud is about to evict it
[Service]
ExecStart=/usr/local/bin/muster eviction watch
SyslogIdentifier=muster-eviction
Restart=always
RestartSec=2
[Install]
WantedBy=multi-user.target
";

pub struct Eviction;

impl Service for Eviction {
    const ROLE: &str = Health::ROLE;
    const NAME: &str = "eviction";
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let own = node.node;
        let Some(cloud) = own
            .cloud
            .as_ref()
            .filter(|it| it.is_spot && own.slurm && own.roles.compute)
        else {
            return Ok(());
        };
        let settings = Settings {
            node: own.name.clone(),
            is_in_pool: own.pool,
            address: cloud.metadata.unwrap_or(USUAL),
            cloud: match cloud.provider {
                Provider::Aws => Cloud::Aws,
                Provider::Gcp => Cloud::Gcp,
                Provider::Azure => Cloud::Azure,
                Provider::Openstack | Provider::Local | Provider::None => return Ok(()),
            },
        };
        let service = node_service::Args {
            name: Self::NAME.into(),
            files: vec![
                file(SETTINGS, json!(settings).to_string()),
                file("/etc/systemd/system/muster-eviction.service", UNIT),
            ],
            units: vec![Unit::started("muster-eviction")],
            ..Default::default()
        };
        manifest.add(Phase::Services, service);
        Ok(())
    }
}

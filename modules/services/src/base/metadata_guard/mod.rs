//! On a commercial cloud the metadata service gives control's identity to whoever asks, so only root may reach it.
//! The guard is there before control has an identity, and before it has users.

use std::net::{Ipv4Addr, SocketAddr};

use serde_json::json;

use super::firewall::{Table, own_table};
use super::system::System;
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service};
use crate::settings::NoSettings;
use crate::template::render;

pub const TABLE: &str = "muster_metadata";
/// The same on all three clouds.
pub(super) const USUAL: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)), 80);

pub struct MetadataGuard;

impl Service for MetadataGuard {
    const ROLE: &str = System::ROLE;
    const NAME: &str = "metadata_guard";
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let Some(cloud) = node.node.cloud.as_ref().filter(|_| node.node.roles.control) else {
            return Ok(());
        };
        let given = cloud.metadata.map(|it| {
            json!({"family": if it.is_ipv4() { "ip" } else { "ip6" }, "address": it.ip(), "port": it.port()})
        });
        let values = json!({"table": TABLE, "usual": USUAL.ip(), "given": given});
        let service = own_table(Table {
            service: Self::NAME,
            name: TABLE,
            purpose: "Keep users from the cloud's metadata service",
            rules: render(include_str!("metadata-guard.nft.j2"), values),
            // Users' processes may outlast it at a shutdown.
            goes_with_its_unit: false,
        });
        manifest.add(Phase::Exports, service).whatever_the_limit();
        Ok(())
    }
}

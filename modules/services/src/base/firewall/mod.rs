//! No security group protects an existing machine, so it keeps the cluster's inner ports to the nodes itself.

use std::collections::BTreeSet;

use muster_requests::node_service::{self, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::system::System;
use crate::context::Context;
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::service::{Compiled, Service, strings};
use crate::template::render;

/// Slurm's daemons, and what control answers the nodes on.
const OF_EVERY_NODE: [u16; 7] = [6817, 6818, 6819, 6830, 6831, 6832, 6833];
/// With rpcbind and the quotas' server.
const OF_NFS: [u16; 3] = [111, 875, 2049];
const OF_TIME: u16 = 123;
/// Only control has these.
const OF_SERVICES: [(&str, &[u16]); 5] = [
    ("cvmfs_proxy", &[3128]),
    ("directory", &[389, 636]),
    ("logs", &[601]),
    ("monitoring", &[3000, 9090, 9093]),
    ("portal_hub", &[8000, 8081]),
];
const OF_EXPORTER: u16 = 9100;

pub struct Firewall;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// On an existing machine, those of the cluster's inner ports that others may reach too, such as 2049 for exports of your own.
    system_open_ports: Vec<u16>,
}

impl Service for Firewall {
    const ROLE: &str = System::ROLE;
    const NAME: &str = "firewall";
    type Settings = Settings;

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let own = node.node;
        if !own.existing {
            return Ok(());
        }
        let cluster = node.cluster()?;
        let mut ports = BTreeSet::from(OF_EVERY_NODE);
        let serves_files =
            node.is_file_server() || cluster.volume_exports.iter().any(|it| it.host == own.name);
        ports.extend(OF_NFS.iter().filter(|_| serves_files));
        ports.extend(own.roles.control.then_some(OF_TIME));
        ports.extend(node.runs("monitoring_node").then_some(OF_EXPORTER));
        let running = OF_SERVICES
            .iter()
            .filter(|(name, _)| own.roles.control && node.runs(name));
        ports.extend(running.flat_map(|(_, ports)| *ports));
        ports.retain(|port| !settings.system_open_ports.contains(port));
        let (v6, v4): (Vec<_>, Vec<_>) = cluster
            .addresses
            .split(',')
            .partition(|it| it.contains(':'));
        let values = json!({"ports": ports, "nodes": {"ip": v4, "ip6": v6}});
        let service = own_table(Table {
            service: Self::NAME,
            name: "muster_firewall",
            purpose: "Keep the cluster's inner ports to its nodes",
            rules: render(include_str!("firewall.nft.j2"), values),
            goes_with_its_unit: true,
        });
        // It names the other nodes, and comes before anything listens.
        manifest.add(Phase::Exports, service).whatever_the_limit();
        Ok(())
    }
}

/// A table of nftables that is Muster's alone.
pub(super) struct Table {
    pub service: &'static str,
    pub name: &'static str,
    pub purpose: &'static str,
    pub rules: String,
    pub goes_with_its_unit: bool,
}

/// It is loaded before the network comes up.
pub(super) fn own_table(table: Table) -> node_service::Args {
    let stem = table.service.replace('_', "-");
    let (path, unit) = (format!("/etc/muster/{stem}.nft"), format!("muster-{stem}"));
    let values = json!({"rules": path, "table": table.name, "purpose": table.purpose, "goes": table.goes_with_its_unit});
    let fill = |template| render(template, values.clone());
    node_service::Args {
        name: table.service.into(),
        packages: strings(["nftables"]),
        files: vec![
            file(&path, table.rules).reloading(),
            file(
                format!("/etc/systemd/system/{unit}.service"),
                fill(include_str!("table.service.j2")),
            ),
            file(
                format!("/etc/systemd/system/nftables.service.d/{unit}.conf"),
                fill(include_str!("nftables.conf.j2")),
            )
            .quietly(),
        ],
        units: vec![Unit::started(&unit)],
        ..Default::default()
    }
}

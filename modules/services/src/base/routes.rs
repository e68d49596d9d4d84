//! In a cluster with both existing machines and a cloud's nodes, each kind must reach the other.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use muster_planner::resolved::Target;
use muster_requests::node_routes::{self, Peer};

use super::system::System;
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service};
use crate::settings::NoSettings;

pub struct Routes;

impl Service for Routes {
    const ROLE: &str = System::ROLE;
    const NAME: &str = "routes";
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let Some(cluster) = node.site.cluster else {
            return Ok(());
        };
        let is_needed = |it: &Target| it.host == cluster.control || it.host == cluster.file_server;
        let mut others = Vec::from_iter(
            cluster
                .targets
                .iter()
                .filter(|it| it.existing != node.node.existing),
        );
        others.sort_by_key(|it| !is_needed(it));
        // Neighbours share their routes, so one stands for all.
        let mut subnets = BTreeSet::new();
        others.retain(|it| subnets.insert(subnet_of(it.address)) | is_needed(it));
        let peers = Vec::from_iter(others.into_iter().map(|it| Peer {
            host: it.host.clone(),
            address: it.address,
            may_be_off: it.pool,
            is_needed: is_needed(it),
        }));
        if !peers.is_empty() {
            manifest.add(Phase::System, node_routes::Args { peers });
        }
        Ok(())
    }
}

fn subnet_of(address: IpAddr) -> IpNet {
    IpNet::new_assert(address, if address.is_ipv4() { 24 } else { 64 }).trunc()
}

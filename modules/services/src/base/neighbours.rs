//! Linux remembers the hardware addresses of 1024 neighbours at most, and drops packets to any more.

use muster_requests::node_service::{self, Unit, UnitState};

use super::system::System;
use crate::context::Context;
use crate::manifest::{Manifest, Phase, file};
use crate::service::{Compiled, Service};
use crate::settings::NoSettings;

/// Above this many Linux starts to forget neighbours within seconds, and a node may have two interfaces.
const FEW_HOSTS: usize = 256;

pub struct Neighbours;

impl Service for Neighbours {
    const ROLE: &str = System::ROLE;
    const NAME: &str = "neighbours";
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let hosts = node.site.cluster.map_or(0, |it| it.targets.len());
        if hosts <= FEW_HOSTS {
            return Ok(());
        }
        // A power of two, so that the file seldom changes as the cluster grows.
        let kept = 2 * hosts.next_power_of_two();
        // With the minus sign a container, which has no such settings, passes them over.
        let lines = [(1, kept), (2, 2 * kept), (3, 4 * kept)]
            .map(|(level, most)| format!("-net.ipv4.neigh.default.gc_thresh{level} = {most}\n"));
        let service = node_service::Args {
            name: Self::NAME.into(),
            // Its low number lets a site's own file win.
            files: vec![file(
                "/etc/sysctl.d/10-muster-neighbours.conf",
                format!("# Written by Muster.\n{}", lines.concat()),
            )],
            units: vec![Unit::new("systemd-sysctl".into(), UnitState::Unchanged)],
            ..Default::default()
        };
        manifest.add(Phase::System, service).whatever_the_limit();
        Ok(())
    }
}

//! Which hosts a run can connect to.

use muster_inventory::spec::{Node, Spec};
use serde::{Deserialize, Serialize};

use super::volumes::attached;
use crate::observed::{Owned, ServerState};

/// A server is given this long from its start to answer ssh, and any server a short while.
const BOOT_SECONDS: u64 = 600;
const GRACE_SECONDS: u64 = 15;

/// Whether it is worth connecting to a host, and for how long.
#[derive(Clone, Deserialize, Serialize)]
pub struct Reach {
    pub problem: Option<String>,
    pub wait: u64,
    pub first_boot: bool,
}

pub fn of(node: &Node, owned: &Owned) -> Reach {
    let problem = |problem: &str| Reach {
        problem: Some(format!("it {problem}")),
        wait: 0,
        first_boot: false,
    };
    let Some(server) = owned.servers.get(&*node.name) else {
        return problem("has no server; run provision.yml");
    };
    let missing = node
        .volumes
        .iter()
        .find(|wanted| attached(owned, wanted, server).is_none());
    if let Some(jump) = owned.jump_to(server).filter(|jump| !jump.is_running()) {
        let host = &jump.host;
        return problem(&format!(
            "is reached through {host}, which is not running; run provision.yml"
        ));
    }
    match (&server.state, missing) {
        (ServerState::Stopped, _) => problem("is stopped; provision.yml starts it"),
        (state @ (ServerState::Error(_) | ServerState::Unavailable(_)), _) => problem(&format!(
            "is {}",
            state.problem(&[&node.name]).unwrap_or_default()
        )),
        _ if server.address.is_unspecified() => problem("has lost its port; run provision.yml"),
        (_, Some(volume)) => problem(&format!(
            "lacks its volume `{}`; run provision.yml",
            volume.key.label
        )),
        (ServerState::Running { for_seconds }, None) => Reach {
            problem: None,
            wait: BOOT_SECONDS.saturating_sub(*for_seconds).max(GRACE_SECONDS),
            first_boot: !server.is_in_service(),
        },
    }
}

/// Without the addresses and volumes of the file servers, every node's manifest would unmount their shares.
pub fn missing_file_server(spec: &Spec, owned: &Owned) -> Option<String> {
    let hosts = spec
        .exports
        .iter()
        .map(|it| &it.host)
        .chain([&spec.file_server]);
    hosts.map(|host| &spec.nodes[host]).find_map(|node| {
        let server = owned
            .servers
            .get(&*node.name)
            .filter(|it| !it.address.is_unspecified());
        let mut served = node
            .volumes
            .iter()
            .filter(|it| it.key.is_shared() || it.export.is_some());
        let volume =
            served.find(|wanted| server.is_none_or(|it| attached(owned, wanted, it).is_none()))?;
        Some(format!(
            "{} is to serve the volume `{}`, and does not have it yet; run provision.yml first",
            node.name, volume.key.label
        ))
    })
}

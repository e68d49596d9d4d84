//! A cloud's shared file systems, and who may mount them.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use muster_inventory::spec::Mark;
use muster_inventory::vars::ShareProtocol;
use muster_protocol::Secret;
use serde::{Deserialize, Serialize};

use super::ids::ShareId;

#[derive(Clone, Debug, PartialEq)]
pub struct Share {
    pub id: ShareId,
    pub name: String,
    /// With its label.
    pub owner: Option<(Mark, String)>,
    pub size_gb: u32,
    /// `None` for one that Muster cannot mount.
    pub protocol: Option<ShareProtocol>,
    pub kind: Option<String>,
    /// The state that it is stuck in.
    pub problem: Option<String>,
    /// What its back end asks of a mount.
    pub mount_options: Vec<String>,
    /// Such as `10.1.0.4:/shares/1`, the preferred ones first. These and the rules are looked up only for a share that
    /// the cluster uses or has used.
    pub sources: Vec<String>,
    pub rules: Vec<AccessRule>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AccessRule {
    pub access: Access,
    /// The cluster made it, and so may take it back.
    pub owned_by_cluster: bool,
    pub is_in_force: bool,
    pub key: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Access {
    pub client: Client,
    pub read_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    Addresses(IpNet),
    CephUser(String),
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Addresses(it) if it.prefix_len() == it.max_prefix_len() => it.addr().fmt(f),
            Self::Addresses(subnet) => subnet.fmt(f),
            Self::CephUser(name) => f.write_str(name),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ShareType {
    pub name: String,
    pub id: String,
    pub is_default: bool,
    pub needs_share_network: bool,
}

/// The address of a source's first server, unless that has a name.
pub fn server_address(source: &str) -> Option<IpAddr> {
    let server = source.split_once(":/")?.0.split(',').next()?;
    let with_port = server.parse().map(|it: std::net::SocketAddr| it.ip());
    with_port.or(server.trim_matches(['[', ']']).parse()).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_source_tells_its_server() {
        let sources = [
            "10.0.0.4:/a",
            "10.0.0.4:6789,10.0.0.5:6789:/volumes/a",
            "[fd00::4]:/a",
            "files.example.org:/a",
        ];
        let found = sources.map(|it| super::server_address(it).map(|it| it.to_string()));
        let wanted = [Some("10.0.0.4"), Some("10.0.0.4"), Some("fd00::4"), None];
        assert_eq!(found, wanted.map(|it| it.map(String::from)));
    }
}

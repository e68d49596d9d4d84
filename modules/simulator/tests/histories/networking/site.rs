//! What an inventory says about networking.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::{Value, json};

use crate::site::Site;

pub const CLUSTER_GROUP: &str = "secgroup-cluster";
pub const LOGIN_GROUP: &str = "secgroup-login";

#[derive(Clone, Debug, Default)]
pub struct SiteNetworks {
    pub groups: BTreeMap<&'static str, BTreeSet<Allows>>,
    pub nameserver: Option<IpAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allows {
    Tcp(u16),
    From(&'static str),
}

/// One machine's part.
#[derive(Clone, Debug)]
pub struct Links {
    pub nics: Vec<Nic>,
    pub is_login: bool,
    pub is_public: bool,
    pub floating: Option<IpAddr>,
    pub root_gb: Option<u32>,
    pub rack: Option<u8>,
}

impl Default for Links {
    fn default() -> Self {
        Self {
            nics: vec![Nic::default()],
            is_login: false,
            is_public: false,
            floating: None,
            root_gb: None,
            rack: None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Nic {
    pub network: Option<&'static str>,
    pub subnet: Option<&'static str>,
    /// The last byte, so that it stays valid when the network changes.
    pub fixed: Option<u8>,
    pub groups: Option<Vec<&'static str>>,
    pub port_security: Option<bool>,
    pub is_direct: bool,
    pub is_access: bool,
}

impl Nic {
    pub fn vnic_type(&self) -> &'static str {
        if self.is_direct { "direct" } else { "normal" }
    }
}

impl Links {
    pub fn access_first(&self) -> Vec<&Nic> {
        let mut nics = Vec::from_iter(&self.nics);
        nics.sort_by_key(|it| !it.is_access);
        nics
    }
}

impl Site {
    pub fn network_of(&self, nic: &Nic) -> &'static str {
        let default = if self.existing_network {
            "campus"
        } else {
            "hpc-net"
        };
        nic.network.unwrap_or(default)
    }

    pub fn address_of(&self, nic: &Nic) -> Option<IpAddr> {
        let [a, b, c] = match (self.network_of(nic), nic.subnet) {
            ("campus", _) => [192, 168, 0],
            ("storage", Some("storage-b")) => [172, 16, 1],
            ("storage", _) => [172, 16, 0],
            ("fast", _) => [172, 17, 0],
            _ => [10, 0, 0],
        };
        Some([a, b, c, nic.fixed?].into())
    }

    pub fn uses_own_network(&self) -> bool {
        let mut nics = self.machines.values().flat_map(|it| &it.links.nics);
        !self.existing_network && nics.any(|it| it.network.is_none())
    }

    pub fn names_address(&self, address: IpAddr) -> bool {
        let mut machines = self.machines.values();
        machines.any(|it| it.links.floating == Some(address))
    }

    pub fn admits_ssh(&self, host: &str) -> bool {
        match self.machines.values().any(|it| it.links.is_login) {
            true => self.machines[host].links.is_login,
            false => host == self.control,
        }
    }

    pub fn networking_vars(&self, networks: &SiteNetworks, links: &Links) -> Value {
        let interfaces = links.nics.iter().map(|nic| {
            json!({
                "network_name": nic.network,
                "fixed_ip": {"subnet_name": nic.subnet, "ip_address": self.address_of(nic)},
                "security_groups": nic.groups,
                "port_security_enabled": nic.port_security,
                "binding": {"vnic_type": nic.is_direct.then_some("direct")},
                "access_network": nic.is_access,
            })
        });
        let groups = networks.groups.iter().map(|(name, rules)| {
            let rules = rules.iter().map(|rule| match rule {
                Allows::Tcp(port) => json!({"protocol": "tcp", "port": port}),
                Allows::From(group) => json!({"remote_group": group}),
            });
            json!({"name": name, "rules": Vec::from_iter(rules)})
        });
        json!({
            "cluster_security_groups": Vec::from_iter(groups),
            "cluster_dns_nameservers": Vec::from_iter(networks.nameserver),
            "node_interfaces": Vec::from_iter(interfaces),
            "node_public": links.is_public,
            "node_floating_ip_address": links.floating,
            "node_root_volume": links.root_gb.map(|size| json!({"size": size})),
            "node_metadata": BTreeMap::from_iter(links.rack.map(|it| ("rack", it.to_string()))),
        })
    }
}

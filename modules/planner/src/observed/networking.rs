//! What a cloud has around its servers, and one machine does not: networks, ports, security groups,
//! public addresses and quotas.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use muster_inventory::spec::{Mark, Node, Public, Rule, Spec};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ids::{AddressId, GroupId, NetworkId, PortId, ServerId, SubnetId};
use super::shares::ShareType;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Networking {
    pub networks: Vec<CloudNetwork>,
    pub routers: Vec<Router>,
    /// Without those that the cloud makes for its routers and DHCP.
    pub ports: Vec<Port>,
    pub groups: Vec<Group>,
    pub addresses: Vec<PublicAddress>,
    pub leftovers: Vec<Leftover>,
    /// What the cloud is too old for, each with the version that it would take.
    pub lacks: BTreeMap<Feature, String>,
    /// Only looked up when there is something to change.
    pub limits: Option<Limits>,
    /// The same; and `None` where all volumes are in one zone.
    pub zones: Option<Zones>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CloudNetwork {
    pub id: NetworkId,
    pub name: String,
    pub is_external: bool,
    /// The cloud's admins made it the default among the external networks.
    pub is_default: bool,
    /// A project sees only its own routers, and another's may serve this network.
    pub may_have_unseen_router: bool,
    /// The project sees it, as it does any external one, but may have no port on it.
    pub refuses_ports: bool,
    /// What its ports get by default; `None` where the cloud cannot switch it.
    pub port_security: Option<bool>,
    pub subnets: Vec<Subnet>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subnet {
    pub id: SubnetId,
    pub name: String,
    pub cidr: IpNet,
    pub gateway: Option<IpAddr>,
    pub nameservers: Vec<IpAddr>,
    /// The IPv4 addresses that the cloud chooses from.
    pub pools: Vec<RangeInclusive<Ipv4Addr>>,
    /// Those that the cloud holds for its routers, DHCP and metadata.
    pub reserved: BTreeSet<IpAddr>,
}

impl CloudNetwork {
    pub fn ipv4_subnets(&self) -> impl Iterator<Item = &Subnet> {
        self.subnets.iter().filter(|it| it.cidr.addr().is_ipv4())
    }
}

impl Subnet {
    pub fn is_in_pool(&self, address: IpAddr) -> bool {
        matches!(address, IpAddr::V4(it) if self.pools.iter().any(|pool| pool.contains(&it)))
    }

    /// Whether its addresses are those of RFC 1918 or of carrier-grade NAT.
    fn is_private(&self) -> bool {
        let is_shared = |it: Ipv4Addr| matches!(it.octets(), [100, 64..128, ..]);
        matches!(self.cidr.addr(), IpAddr::V4(it) if it.is_private() || is_shared(it))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Router {
    pub id: String,
    pub name: String,
    pub mark: Option<Mark>,
    pub external: Option<NetworkId>,
    /// What the connections of nodes without a floating address come from, once they have passed it.
    pub outside_addresses: Vec<IpAddr>,
    pub networks: BTreeSet<NetworkId>,
}

/// A port's identity within its cluster. It outlives its server, so a replaced node keeps its addresses.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct PortKey {
    pub host: String,
    pub number: u32,
    pub is_access: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    pub id: PortId,
    pub owner: Option<(Mark, PortKey)>,
    pub network: NetworkId,
    /// IPv4 first.
    pub addresses: Vec<(SubnetId, IpAddr)>,
    pub server: Option<ServerId>,
    pub groups: BTreeSet<GroupId>,
    pub port_security: Option<bool>,
    pub vnic_type: String,
    pub profile: Map<String, Value>,
}

impl Port {
    pub fn address(&self) -> Option<IpAddr> {
        self.addresses.first().map(|(_, address)| *address)
    }

    pub fn has(&self, address: IpAddr) -> bool {
        self.addresses.iter().any(|(_, own)| *own == address)
    }

    pub fn key_for(&self, mark: &Mark) -> Option<&PortKey> {
        let (theirs, key) = self.owner.as_ref()?;
        (theirs == mark).then_some(key)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub id: GroupId,
    pub name: String,
    /// With the name that the owner's inventory has for it.
    pub owner: Option<(Mark, String)>,
    pub description: String,
    pub rules: BTreeSet<Rule<GroupId>>,
}

/// A security group: the cluster's by name, since it may have yet to be made, or another by id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupRef {
    Own(String),
    Other(GroupId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PublicAddress {
    pub id: AddressId,
    pub address: IpAddr,
    /// With the host that it was allocated for.
    pub owner: Option<(Mark, String)>,
    pub port: Option<PortId>,
}

impl PublicAddress {
    pub fn is_named_by(&self, wanted: &Public) -> bool {
        match wanted {
            Public::No | Public::Allocated => false,
            Public::Address(address) => *address == self.address,
            Public::Id(id) => *id == self.id.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Server,
    Volume,
    Share,
    Port,
    PublicAddress,
    SecurityGroup,
    Router,
    Network,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Volume => "volume",
            Self::Share => "share",
            Self::Port => "port",
            Self::PublicAddress => "public address",
            Self::SecurityGroup => "security group",
            Self::Router => "router",
            Self::Network => "network",
        }
    }
}

/// What a run that failed or was cut off left behind. It has never held anybody's data, and it is
/// in none of the other lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Leftover {
    pub mark: Mark,
    pub host: Option<String>,
    pub name: String,
    pub why: String,
    pub remedy: Remedy,
    /// What it holds of the quotas.
    pub frees: Vec<(&'static str, u64)>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    Delete(Kind, String),
    ConfirmResize(ServerId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Rebuild,
    RebuildFromVolume,
    ExtendAttached,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// What is free of each quota that has a limit, by the cloud's name for it.
    pub free: BTreeMap<String, i64>,
    /// `None` where the cloud does not say. Each is a name and an id.
    pub zones: Option<Vec<(String, String)>>,
    pub volume_types: Option<Vec<(String, String)>>,
    pub server_groups: Option<Vec<(String, String)>>,
    pub share_networks: Option<Vec<(String, String)>>,
    pub share_types: Option<Vec<ShareType>>,
    /// In GB.
    pub largest_share: Option<i64>,
}

/// Nova and Cinder each have their own availability zones, which match only by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Zones {
    pub of_servers: BTreeSet<String>,
    pub of_volumes: BTreeSet<String>,
    /// For the volume types that are confined to some zones; `None` is the default type.
    pub of_types: BTreeMap<Option<String>, BTreeSet<String>>,
}

impl Zones {
    /// Where a volume of that type can be made.
    pub fn for_volume(&self, kind: Option<&String>) -> BTreeSet<String> {
        match self.of_types.get(&kind.cloned()) {
            Some(confined) => &self.of_volumes & confined,
            None => self.of_volumes.clone(),
        }
    }
}

impl Networking {
    /// The external network to which one of the project's routers joins this one.
    pub fn uplink_of(&self, network: &NetworkId) -> Option<&CloudNetwork> {
        let mut routers = (self.routers.iter()).filter(|it| it.networks.contains(network));
        routers.find_map(|it| self.network(it.external.as_ref()?))
    }

    /// The existing network that a node's access interface is on, if its address there serves as its public one.
    pub fn direct_network(&self, spec: &Spec, node: &Node) -> Option<&CloudNetwork> {
        let [network] = self.networks_named(node.interfaces[0].network.as_ref()?)[..] else {
            return None;
        };
        let has_public_range =
            network.ipv4_subnets().count() > 0 && !network.ipv4_subnets().any(Subnet::is_private);
        let is_direct = match () {
            _ if network.is_external => true,
            _ if self.uplink_of(&network.id).is_some() => false,
            _ if spec.vars.cluster_external_network.is_some() => false,
            _ if has_public_range => true,
            // A cloud of provider networks alone.
            _ => network.may_have_unseen_router && !self.networks.iter().any(|it| it.is_external),
        };
        is_direct.then_some(network)
    }

    pub fn network(&self, id: &NetworkId) -> Option<&CloudNetwork> {
        self.networks.iter().find(|network| network.id == *id)
    }

    pub fn network_name(&self, id: &NetworkId) -> String {
        self.network(id).map_or(&id.0, |it| &it.name).clone()
    }

    pub fn networks_named(&self, given: &str) -> Vec<&CloudNetwork> {
        let networks = self.networks.iter();
        networks
            .filter(|it| it.name == given || it.id.0 == given)
            .collect()
    }
}

//! Neutron's resources, as the planner knows them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};

use anyhow::Result;
use ipnet::{IpNet, Ipv4Net};
use muster_planner::observed::networking::{
    self, CloudNetwork, Kind, Networking, PublicAddress, Remedy,
};
use muster_planner::observed::{self, AddressId, GroupId, NetworkId, PortId, ServerId, SubnetId};
use muster_planner::planner::overlap;

use super::Survey;
use crate::openstack::mark::{Marked, Role};
use crate::openstack::resources::{Group, Network, Port, Resource, Router, Server};

const SECOND: &str = "a second one, and unused";

impl Survey<'_> {
    pub(super) async fn set_aside_networking(&mut self) -> Result<()> {
        self.free_stale_ports().await?;
        let ports = self.ports.clone();
        let networks = std::mem::take(&mut self.networks);
        let is_used = |network: &Network| {
            ports.iter().any(|port| {
                port.network_id == network.head.id && port.device_owner != "network:dhcp"
            })
        };
        self.networks = self.without_seconds(Kind::Network, networks, |it| it.head.name(), is_used);
        let groups = std::mem::take(&mut self.groups);
        let is_used = |group: &Group| {
            ports
                .iter()
                .any(|port| port.security_groups.iter().any(|id| id.0 == group.head.id))
        };
        self.groups =
            self.without_seconds(Kind::SecurityGroup, groups, |it| it.head.name(), is_used);
        let routers = std::mem::take(&mut self.routers);
        let is_used = |it: &Router| ports.iter().any(|port| port.device_id == it.head.id);
        self.routers = self.without_seconds(Kind::Router, routers, |it| it.head.name(), is_used);
        self.ports = self.without_seconds(
            Kind::Port,
            ports.clone(),
            |it| it.head.name(),
            |it| !it.device_id.is_empty(),
        );
        if self.networks.iter().all(|it| self.cloud.role(it).is_none()) {
            let (own, others) = std::mem::take(&mut self.routers)
                .into_iter()
                .partition(|it| self.cloud.role(it).is_some());
            self.routers = others;
            for router in own as Vec<Router> {
                self.leftovers.push(self.leftover(
                    Kind::Router,
                    &router,
                    &router.head.name(),
                    "without its network",
                ));
            }
        }
        Ok(())
    }

    /// Nova does not always unbind a port when its server goes.
    async fn free_stale_ports(&mut self) -> Result<()> {
        let listed = BTreeSet::from_iter(self.servers.iter().map(|it| &it.id));
        let mut stale = BTreeSet::new();
        for port in self
            .ports
            .iter_mut()
            .filter(|it| self.cloud.role(&**it).is_some())
        {
            let id = &port.device_id;
            if !port.device_owner.starts_with("compute:") || id.is_empty() || listed.contains(id) {
                continue;
            }
            let is_left_over = self
                .leftovers
                .iter()
                .any(|it| it.remedy == Remedy::Delete(Kind::Server, id.clone()));
            // A listing skips the servers of a cell that is down.
            if is_left_over || self.cloud.show::<Server>(id).await?.is_none() {
                stale.insert(port.head.id.clone());
                port.device_id.clear();
            }
        }
        self.cloud.stale_ports.replace(stale);
        Ok(())
    }

    /// A request that outlasted every look for it makes a resource twice.
    fn without_seconds<R: Resource>(
        &mut self,
        kind: Kind,
        mut all: Vec<R>,
        name: fn(&R) -> String,
        is_used: impl Fn(&R) -> bool,
    ) -> Vec<R> {
        all.sort_by_cached_key(|resource| {
            (
                Reverse(self.cloud.role(resource).is_some() && is_used(resource)),
                resource.id().to_owned(),
            )
        });
        let mut seen = BTreeSet::new();
        all.retain(|resource| {
            let is_second = self
                .cloud
                .role(resource)
                .is_some_and(|role| role != Role::Claim && !seen.insert(role))
                && !is_used(resource);
            if is_second {
                self.leftovers
                    .push(self.leftover(kind, resource, &name(resource), SECOND));
            }
            !is_second
        });
        all
    }

    pub(super) fn marked_networks(&self) -> Vec<observed::Network> {
        let one = |network: &Network| match self.cloud.marked(network)? {
            Marked {
                mark,
                role: Role::Network(cidr),
                ..
            } => Some(observed::Network {
                id: NetworkId(network.head.id.clone()),
                mark: Some(mark),
                cidr,
                up: true,
                deploy_address: None,
            }),
            _ => None,
        };
        self.networks.iter().filter_map(one).collect()
    }

    /// Clear of every network that a node might also be on. Other clusters' do not count, or two
    /// that are made at once would spoil each other's plans.
    pub(super) fn free_cidr(&self) -> Option<Ipv4Net> {
        let others = self
            .subnets
            .iter()
            .filter(|it| self.cloud.marked(*it).is_none());
        let taken = Vec::from_iter(others.filter_map(|subnet| match subnet.cidr {
            IpNet::V4(cidr) => Some(cidr),
            IpNet::V6(_) => None,
        }));
        let starts = (20..=250)
            .map(|it| [10, it])
            .chain((20..32).map(|it| [172, it]));
        let mut candidates =
            starts.filter_map(|[a, b]| Ipv4Net::new(Ipv4Addr::new(a, b, 0, 0), 22).ok());
        candidates.find(|cidr| !taken.iter().any(|it| overlap(it, cidr)))
    }

    pub(super) fn networking(&self) -> Networking {
        let ports = self.ports.iter().filter(|it| !it.is_infrastructure());
        let groups = self
            .groups
            .iter()
            .filter(|it| it.shared || it.project() == Some(self.cloud.project()));
        let addresses = self.addresses.iter().map(|address| PublicAddress {
            id: AddressId(address.head.id.clone()),
            address: address.floating_ip_address,
            owner: self
                .cloud
                .marked(address)
                .and_then(|marked| match marked.role {
                    Role::Address(host) => Some((marked.mark, host)),
                    _ => None,
                }),
            port: address.port_id.clone().map(PortId),
        });
        let mut addresses = Vec::from_iter(addresses);
        addresses.sort_by_key(|it| it.address);
        Networking {
            networks: self.networks.iter().map(|it| self.network(it)).collect(),
            routers: self.routers.iter().map(|it| self.router(it)).collect(),
            ports: ports.map(|it| self.port(it)).collect(),
            groups: groups.filter_map(|it| self.group(it)).collect(),
            addresses,
            ..Networking::default()
        }
    }

    /// An admin's router may serve a network of the project's, and only a listing of that network shows it.
    pub(super) async fn find_unseen_routers(&self, networking: &mut Networking) -> Result<()> {
        let named = self.cloud.lookups.public_networks.iter();
        let unrouted = (named.flat_map(|given| networking.networks_named(given)))
            .filter(|it| !it.may_have_unseen_router && networking.uplink_of(&it.id).is_none());
        for id in BTreeSet::from_iter(unrouted.map(|it| it.id.clone())) {
            let ports: Vec<Port> = self.cloud.list(&format!("network_id={id}")).await?;
            let is_unseen = |port: &Port| {
                port.network_id == id.0
                    && port.is_router_interface()
                    && self.routers.iter().all(|it| it.head.id != port.device_id)
            };
            for network in networking.networks.iter_mut().filter(|it| it.id == id) {
                network.may_have_unseen_router = ports.iter().any(is_unseen);
            }
        }
        Ok(())
    }

    fn network(&self, network: &Network) -> CloudNetwork {
        let subnets = self
            .subnets
            .iter()
            .filter(|it| it.network_id == network.head.id)
            .map(|subnet| networking::Subnet {
                id: SubnetId(subnet.head.id.clone()),
                name: subnet.head.name(),
                cidr: subnet.cidr,
                gateway: subnet.gateway_ip,
                nameservers: subnet.dns_nameservers.clone(),
                pools: (subnet.allocation_pools.iter())
                    .filter_map(|pool| match (pool.start, pool.end) {
                        (IpAddr::V4(start), IpAddr::V4(end)) => Some(start..=end),
                        _ => None,
                    })
                    .collect(),
                reserved: (self.ports.iter().filter(|it| it.is_infrastructure()))
                    .flat_map(|port| &port.fixed_ips)
                    .filter(|it| it.subnet_id == subnet.head.id)
                    .map(|it| it.ip_address)
                    .collect(),
            });
        let mut subnets = Vec::from_iter(subnets);
        subnets.sort_by_key(|it| it.cidr);
        let is_own = network.project() == Some(self.cloud.project());
        let mut roles = self.cloud.api.identity.roles.iter();
        let is_privileged = roles.any(|it| ["admin", "advsvc", "service"].contains(&&*it.name));
        CloudNetwork {
            id: NetworkId(network.head.id.clone()),
            name: network.head.name(),
            is_external: network.is_external,
            is_default: network.is_default == Some(true),
            may_have_unseen_router: !is_own,
            refuses_ports: network.is_external && !(network.shared || is_own || is_privileged),
            port_security: network.port_security_enabled,
            subnets,
        }
    }

    fn router(&self, router: &Router) -> networking::Router {
        let ports = self
            .ports
            .iter()
            .filter(|it| it.device_id == router.head.id);
        networking::Router {
            id: router.head.id.clone(),
            name: router.head.name(),
            mark: self.cloud.marked(router).map(|it| it.mark),
            outside_addresses: router.outside_addresses(),
            external: router.external().map(|it| NetworkId(it.into())),
            networks: ports.map(|it| NetworkId(it.network_id.clone())).collect(),
        }
    }

    fn port(&self, port: &Port) -> networking::Port {
        let mut addresses = Vec::from_iter(
            port.fixed_ips
                .iter()
                .map(|it| (SubnetId(it.subnet_id.clone()), it.ip_address)),
        );
        addresses.sort_by_key(|(_, address)| *address);
        networking::Port {
            id: PortId(port.head.id.clone()),
            owner: self
                .cloud
                .marked(port)
                .and_then(|marked| match marked.role {
                    Role::Port(key) => Some((marked.mark, key)),
                    _ => None,
                }),
            network: NetworkId(port.network_id.clone()),
            addresses,
            server: Some(ServerId(port.device_id.clone())).filter(|it| !it.0.is_empty()),
            groups: port.security_groups.iter().cloned().collect(),
            port_security: port.port_security_enabled,
            vnic_type: port.vnic_type.clone().unwrap_or("normal".into()),
            profile: port.profile.clone().unwrap_or_default(),
        }
    }

    fn group(&self, group: &Group) -> Option<networking::Group> {
        let (owner, description) = match self.cloud.marked(group) {
            Some(Marked {
                mark,
                role: Role::Group(name),
                note,
            }) => (Some((mark, name)), note),
            Some(_) => return None,
            None => (None, String::new()),
        };
        let rules = group
            .security_group_rules
            .iter()
            .map(|it| it.rule())
            .collect();
        Some(networking::Group {
            id: GroupId(group.head.id.clone()),
            name: group.head.name(),
            owner,
            description,
            rules,
        })
    }
}

//! A cluster's own network, with its subnet and router.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use ipnet::Ipv4Net;
use muster_inventory::spec::{Mark, Spec};
use muster_planner::observed::networking::{CloudNetwork, Router, Subnet};
use muster_planner::observed::{NetworkId, SubnetId};

use crate::Cloud;

/// One of the project's, with its subnets by name and range.
pub fn network(name: &str, subnets: &[(&str, &str)]) -> CloudNetwork {
    CloudNetwork {
        id: NetworkId(format!("network-{name}")),
        name: name.into(),
        is_external: false,
        is_default: false,
        may_have_unseen_router: false,
        refuses_ports: false,
        port_security: Some(true),
        subnets: (subnets.iter())
            .map(|(name, cidr)| subnet(name, cidr.parse().expect("it is a subnet")))
            .collect(),
    }
}

/// The cloud takes the last three addresses, for two DHCP servers and a distributed router.
fn subnet(name: &str, cidr: Ipv4Net) -> Subnet {
    let pool = cidr.hosts().nth(1).zip(cidr.hosts().next_back());
    Subnet {
        id: SubnetId(format!("subnet-{name}")),
        name: name.into(),
        cidr: cidr.into(),
        gateway: cidr.hosts().next().map(IpAddr::V4),
        nameservers: Vec::new(),
        pools: Vec::from_iter(pool.map(|(first, last)| first..=last)),
        reserved: cidr.hosts().rev().take(3).map(IpAddr::V4).collect(),
    }
}

impl Cloud {
    pub fn own_network(&self, mark: &Mark) -> Option<NetworkId> {
        let mut networks = self.observed.networks.iter();
        let own = networks.find(|it| it.mark.as_ref() == Some(mark));
        own.map(|it| it.id.clone())
    }

    pub(super) fn build_network(
        &mut self,
        spec: &Spec,
        cidr: Ipv4Net,
        port_security: bool,
    ) -> NetworkId {
        self.own_network(&spec.mark).unwrap_or_else(|| {
            let id = self.create_network(spec, cidr);
            let made = CloudNetwork {
                id: id.clone(),
                port_security: Some(port_security || self.default_port_security),
                ..network(&format!("{}-net", spec.name()), &[])
            };
            self.networking_mut().networks.push(made);
            id
        })
    }

    pub(super) fn build_subnet(
        &mut self,
        id: &NetworkId,
        cidr: Ipv4Net,
        nameservers: Vec<IpAddr>,
        has_gateway: bool,
    ) -> Result<()> {
        let found = self
            .networking_mut()
            .networks
            .iter_mut()
            .find(|it| it.id == *id);
        let network = found.context("there is no such network")?;
        let mut whole = subnet(&network.name.replace("-net", "-subnet"), cidr);
        let gateway = whole.gateway.take().filter(|_| has_gateway);
        if network.subnets.is_empty() {
            // Clusters of one name may be in different environments.
            whole.id = SubnetId(format!("subnet-{id}"));
            network.subnets.push(whole);
        }
        let subnet = &mut network.subnets[0];
        subnet.gateway = subnet.gateway.or(gateway);
        if !nameservers.is_empty() {
            subnet.nameservers = nameservers;
        }
        Ok(())
    }

    pub(super) fn build_router(
        &mut self,
        spec: &Spec,
        id: NetworkId,
        external: NetworkId,
    ) -> Result<()> {
        let networking = self.networking_mut();
        let mut subnets = networking
            .network(&id)
            .into_iter()
            .flat_map(|it| &it.subnets);
        ensure!(
            subnets.all(|it| it.gateway.is_some()),
            "the subnet has no gateway"
        );
        let mark = Some(spec.mark.clone());
        networking.routers.retain(|it| it.mark != mark);
        networking.routers.push(Router {
            outside_addresses: Vec::new(),
            id: format!("router-{id}"),
            name: format!("{}-router", spec.name()),
            mark,
            external: Some(external),
            networks: [id].into(),
        });
        Ok(())
    }

    pub(crate) fn delete_network_and_router(&mut self, spec: &Spec, id: &NetworkId) -> Result<()> {
        ensure!(
            self.all_ports().all(|it| it.network != *id),
            "the network is in use"
        );
        self.observed.networks.retain(|it| it.id != *id);
        let networking = self.networking_mut();
        networking.networks.retain(|it| it.id != *id);
        (networking.routers).retain(|it| it.mark.as_ref() != Some(&spec.mark));
        Ok(())
    }
}

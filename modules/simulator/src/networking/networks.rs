//! A cluster's own network, with its subnet and router.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use ipnet::Ipv4Net;
use muster_inventory::spec::{Mark, Spec};
use muster_planner::observed::networking::{CloudNetwork, Router, Subnet};
use muster_planner::observed::{NetworkId, SubnetId};

use crate::Cloud;

pub(super) fn subnet(name: &str, cidr: Ipv4Net) -> Subnet {
    Subnet {
        id: SubnetId(format!("subnet-{name}")),
        name: name.into(),
        cidr: cidr.into(),
        gateway: cidr.hosts().next().map(IpAddr::V4),
        nameservers: Vec::new(),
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
        nameservers: Vec<IpAddr>,
        external: Option<NetworkId>,
    ) -> Result<()> {
        let id = self.own_network(&spec.mark).unwrap_or_else(|| {
            let id = self.create_network(spec, cidr);
            self.networking_mut().networks.push(CloudNetwork {
                id: id.clone(),
                name: format!("{}-net", spec.name()),
                is_external: false,
                port_security: Some(true),
                subnets: Vec::new(),
            });
            id
        });
        let networking = self.networking_mut();
        let network = networking.networks.iter_mut().find(|it| it.id == id);
        let subnets = &mut network.context("there is no such network")?.subnets;
        if subnets.is_empty() {
            subnets.push(subnet(&format!("{}-subnet", spec.name()), cidr));
        }
        if !nameservers.is_empty() {
            subnets[0].nameservers = nameservers;
        }
        if external.is_some() {
            let mark = Some(spec.mark.clone());
            networking.routers.retain(|it| it.mark != mark);
            networking.routers.push(Router {
                id: format!("router-{id}"),
                name: format!("{}-router", spec.name()),
                mark,
                external,
                networks: [id].into(),
            });
        }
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

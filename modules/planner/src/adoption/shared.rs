//! The network, router and security groups to adopt.

use ipnet::IpNet;
use muster_inventory::spec::{CLUSTER_GROUP, LOGIN_GROUP};

use super::Search;
use crate::observed::networking::{Kind, Subnet};
use crate::observed::{Adopted, NetworkId};

impl Search<'_> {
    pub(super) fn network(&mut self) {
        if self.own_network.is_none() && self.spec.has_own_network() {
            let name = format!("{}-net", self.spec.name());
            let is_meant = |id: &NetworkId, has: &str| {
                self.is_in_state(&id.0) || (self.source.managed.is_none() && has == name)
            };
            let networks = Vec::from_iter(
                self.networking
                    .networks
                    .iter()
                    .filter(|it| is_meant(&it.id, &it.name)),
            );
            let network = self.one("the cluster's network", networks.into_iter(), |network| {
                network.id.to_string()
            });
            match network.map(|it| (it, &it.subnets[..])) {
                Some((network, &[Subnet { cidr: IpNet::V4(cidr), .. }])) => {
                    let id = &network.id;
                    self.take(Kind::Network, &network.name, &id.0, "the cluster's network", Adopted::Network(id.clone(), cidr));
                    self.own_network = Some(id.clone());
                }
                _ => self.faults.add("cluster_network_name", "there is no network with one subnet to adopt; name the one that the servers are on"),
            }
        }
        let Some(network) = self.own_network.clone() else {
            return;
        };
        let routers = self
            .networking
            .routers
            .iter()
            .filter(|it| it.networks.contains(&network));
        let name = format!("{}-router", self.spec.name());
        for router in routers.filter(|it| it.mark.is_none()) {
            if self.is_in_state(&router.id)
                || (self.source.managed.is_none() && router.name == name)
            {
                self.take(
                    Kind::Router,
                    &router.name,
                    &router.id,
                    "the cluster's router",
                    Adopted::Router(router.id.clone()),
                );
            } else {
                let problem = format!(
                    "the network's router {} is not the cluster's; name the network here, so that both stay as they are",
                    router.name
                );
                self.faults.add("cluster_network_name", problem);
            }
        }
    }

    pub(super) fn groups(&mut self) {
        let cluster = self.spec.name();
        let owned = self.observed.owned_by(&self.spec.mark);
        for name in self
            .spec
            .security_groups
            .iter()
            .map(|it| &it.name)
            .filter(|it| !owned.groups.contains_key(it.as_str()))
        {
            let mut names = vec![format!("{cluster}_{name}"), format!("{cluster}-{name}")];
            if [CLUSTER_GROUP, LOGIN_GROUP].contains(&&**name) {
                names.push(format!(
                    "{cluster}-{}",
                    name.replace("secgroup-", "secgroup-slurm-")
                ));
            }
            let groups = self.networking.groups.iter();
            let named = Vec::from_iter(groups.filter(|group| {
                group.owner.is_none() && names.contains(&group.name) && self.is_managed(&group.id.0)
            }));
            if let Some(group) = self.one(name, named.into_iter(), |it| it.id.to_string()) {
                self.take(
                    Kind::SecurityGroup,
                    &group.name,
                    &group.id.0,
                    name,
                    Adopted::Group(group.id.clone(), name.clone()),
                );
            }
        }
    }
}

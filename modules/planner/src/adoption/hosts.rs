//! Each host's server, ports, public address and volumes to adopt.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use muster_inventory::spec::{Node, NodeVolume, Public, VolumeSource};

use super::Search;
use crate::observed::networking::{Kind, Port, PortKey};
use crate::observed::{Adopted, Disk, HostKeys, Server, Volume};

impl<'a> Search<'a> {
    /// Without a state file, only a name that holds the cluster's can be taken for its server.
    pub(super) fn server_names(&self, node: &Node) -> Vec<String> {
        let cluster = self.spec.name();
        let label = node.fqdn.split('.').next().unwrap_or_default();
        let is_telling =
            |name: &&str| self.source.managed.is_some() || name.starts_with(&format!("{cluster}-"));
        let short = [label, &node.name]
            .into_iter()
            .filter(is_telling)
            .map(str::to_owned);
        Vec::from_iter(BTreeSet::from_iter(
            short.chain([node.fqdn.clone(), format!("{cluster}-{}", node.name)]),
        ))
    }

    pub(super) fn server_of(&mut self, node: &Node) -> Option<&'a Server> {
        let names = self.server_names(node);
        let servers = self.observed.servers.iter();
        let named = Vec::from_iter(servers.filter(|server| {
            server.mark.is_none() && names.contains(&server.fqdn) && self.is_managed(&server.id.0)
        }));
        self.one(&node.name, named.into_iter(), |it| it.id.to_string())
    }

    fn ports_of(&self, server: &Server) -> Vec<&'a Port> {
        let ports = self.networking.ports.iter();
        ports
            .filter(|it| it.server.as_ref() == Some(&server.id))
            .collect()
    }

    pub(super) fn ports(&mut self, node: &Node, server: &Server) {
        let mut free = self.ports_of(server);
        for (interface, number) in node.interfaces.iter().zip(0..) {
            let networks = match &interface.network {
                Some(given) => Vec::from_iter(
                    self.networking
                        .networks_named(given)
                        .iter()
                        .map(|it| it.id.clone()),
                ),
                None => Vec::from_iter(self.own_network.clone()),
            };
            let fits = |port: &&Port| {
                networks.contains(&port.network) && interface.address.is_none_or(|it| port.has(it))
            };
            let Some(port) = free.iter().position(fits).map(|index| free.remove(index)) else {
                continue;
            };
            let key = PortKey {
                host: node.name.clone(),
                number,
                is_access: number == 0,
            };
            if port.vnic_type != interface.vnic_type.as_deref().unwrap_or("normal") {
                let problem = format!(
                    "its port {} is of the type {}; set binding.vnic_type to that",
                    port.id, port.vnic_type
                );
                self.faults.add_for(&node.name, "node_interfaces", problem);
            }
            if port.owner.is_none() {
                let name = port
                    .address()
                    .map_or(port.id.to_string(), |it| it.to_string());
                self.take(
                    Kind::Port,
                    &name,
                    &port.id.0,
                    format!("{}-port{number}", node.name),
                    Adopted::Port(port.id.clone(), key),
                );
            }
            self.public_address(node, port, number == 0);
        }
        for port in free {
            let (network, address) = (self.networking.network_name(&port.network), port.address());
            let address = String::from_iter(address.map(|it| format!(" with the address {it}")));
            self.faults.add_for(
                &node.name,
                "node_interfaces",
                format!("its server has a port on {network}{address}; list that interface"),
            );
        }
    }

    /// An address that the inventory does not account for would be taken off the node.
    fn public_address(&mut self, node: &Node, port: &Port, is_access: bool) {
        let mut addresses = self.networking.addresses.iter();
        let Some(found) =
            addresses.find(|it| it.port.as_ref() == Some(&port.id) && it.owner.is_none())
        else {
            return;
        };
        let (id, address) = (&found.id, found.address);
        match &node.public {
            _ if !is_access => {
                let problem = format!(
                    "its public address {address} is on another interface; make that one the access_network"
                );
                self.faults.add_for(&node.name, "node_interfaces", problem);
            }
            public if found.is_named_by(public) => {}
            Public::Allocated if self.is_in_state(&id.0) => {
                let resource = Adopted::Address(id.clone(), node.name.clone());
                self.take(
                    Kind::PublicAddress,
                    &address.to_string(),
                    &id.0,
                    format!("{}'s", node.name),
                    resource,
                );
            }
            _ => self.faults.add_for(
                &node.name,
                "node_floating_ip_address",
                format!("its server has the public address {address}; set it to that"),
            ),
        }
    }

    fn volumes_of(&self, server: &Server) -> Vec<&'a Volume> {
        let volumes = self.observed.volumes.iter();
        volumes.filter(|volume| volume.is_on(&server.id)).collect()
    }

    pub(super) fn volumes(&mut self, node: &Node, server: &Server) {
        let (cluster, owned) = (self.spec.name(), self.observed.owned_by(&self.spec.mark));
        let mut free = self.volumes_of(server);
        free.retain(|volume| {
            volume.owner.is_none()
                && node
                    .volumes
                    .iter()
                    .all(|wanted| !is_existing(wanted, volume))
        });
        let own = node
            .volumes
            .iter()
            .filter(|it| matches!(it.source, VolumeSource::Own { .. }));
        for key in own
            .map(|it| &it.key)
            .filter(|key| !owned.volumes.contains_key(key))
        {
            let label = &key.label;
            let names = [
                key.name(cluster),
                format!("{}-{label}", server.fqdn),
                format!("{}:{label}", server.fqdn),
            ];
            match free
                .iter()
                .position(|it| names.contains(&it.name))
                .map(|index| free.remove(index))
            {
                Some(volume) => {
                    let resource = Adopted::Volume(volume.id.clone(), key.clone());
                    self.take(
                        Kind::Volume,
                        &volume.name,
                        &volume.id.0,
                        key.name(cluster),
                        resource,
                    );
                }
                // A blank volume there would hide the cluster's data.
                None if key.host.is_none() => {
                    let way_out = "give its `existing` name in node_volumes; for homes on a share, set home_share";
                    self.faults.add_for(
                        &node.name,
                        "node_volumes",
                        format!("its server has no volume named {}; {way_out}", names[0]),
                    );
                }
                None => {}
            }
        }
        for Volume { name, id, .. } in free {
            let problem = format!(
                "its server has the volume {name}; list it, by the label that ends its name or with `existing: {id}`"
            );
            self.faults.add_for(&node.name, "node_volumes", problem);
        }
    }

    pub(super) fn server(&mut self, node: &Node, server: &Server) {
        let ports = self.ports_of(server);
        let public = self
            .networking
            .addresses
            .iter()
            .filter(|it| ports.iter().any(|port| it.port.as_ref() == Some(&port.id)));
        let addresses = Vec::from_iter(
            public
                .map(|it| it.address)
                .chain(ports.iter().filter_map(|it| it.address())),
        );
        let names = [&node.name, &node.fqdn, &server.fqdn].map(String::clone);
        let lasting = (self.source.host_keys)(&Vec::from_iter(
            addresses.iter().map(IpAddr::to_string).chain(names),
        ));
        if lasting.is_empty() {
            let problem = "it has no key for this host's name or address; add the host's line, as `ssh-keyscan` prints it";
            self.faults
                .add_for(&node.name, "cluster_adopt_known_hosts", problem);
        }
        let borrowed = self.volumes_of(server).into_iter().filter_map(|volume| {
            let wanted = node
                .volumes
                .iter()
                .find(|wanted| is_existing(wanted, volume))?;
            Some((volume.id.clone(), wanted.key.clone()))
        });
        let resource = Adopted::Server {
            id: server.id.clone(),
            host: node.name.clone(),
            // It booted with another tool's user data, and is outdated until it is rebuilt.
            disk: Disk {
                admin_user: self.spec.vars.cluster_admin_user.clone(),
                user_data_digest: "adopted".into(),
                ..server.disk.clone()
            },
            host_keys: HostKeys {
                throwaway: None,
                lasting,
            },
            placement: node.placement.clone(),
            borrowed: BTreeMap::from_iter(borrowed),
        };
        self.take(
            Kind::Server,
            &server.fqdn,
            &server.id.0,
            &node.name,
            resource,
        );
    }
}

fn is_existing(wanted: &NodeVolume, volume: &Volume) -> bool {
    matches!(&wanted.source, VolumeSource::Existing(given) if *given == volume.name || *given == volume.id.0)
}

//! Taking over a cluster that Terraform built: finding which of its resources each part of the
//! inventory means. The result is the cloud as it will be once they have the cluster's mark, so the
//! planner treats them as it treats any others.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use crate::fabric::{Fabric, Kind, Port, PortKey, Subnet};
use crate::fabric_op::Adopted;
use crate::fault::Faults;
use crate::observed::{Attachment, Disk, HostKeys, Network, NetworkId, Observed, Server, Volume};
use crate::spec::{CLUSTER_GROUP, LOGIN_GROUP, Node, NodeVolume, Public, Spec, VolumeSource};

const VARIABLE: &str = "cluster_adopt";

#[derive(Clone, Debug, PartialEq)]
pub struct Adoption {
    pub kind: Kind,
    pub name: String,
    pub id: String,
    /// What it is in the inventory.
    pub role: String,
    pub resource: Adopted,
}

pub struct Source<'a> {
    /// The ids of what Terraform's state manages; `None` to go by names alone.
    pub managed: Option<BTreeSet<String>>,
    /// The host keys that are known for any of these names and addresses.
    pub host_keys: &'a dyn Fn(&[String]) -> Vec<String>,
}

struct Search<'a> {
    spec: &'a Spec,
    source: &'a Source<'a>,
    observed: &'a Observed,
    fabric: &'a Fabric,
    own_network: Option<NetworkId>,
    found: Vec<Adoption>,
    faults: Faults,
}

pub fn assume(spec: &Spec, observed: &Observed, source: &Source) -> Result<Observed, Faults> {
    let Some(fabric) = &observed.fabric else {
        return Ok(observed.clone());
    };
    let owned = observed.owned_by(&spec.mark);
    let own_network = owned.network.map(|it| it.id.clone());
    let mut search = Search {
        spec,
        source,
        observed,
        fabric,
        own_network,
        found: Vec::new(),
        faults: Faults::default(),
    };
    let waiting = spec
        .nodes
        .values()
        .filter(|node| !owned.servers.contains_key(&*node.name));
    let pairs = Vec::from_iter(waiting.filter_map(|node| Some((node, search.server_of(node)?))));
    if !owned.servers.contains_key(&*spec.control)
        && pairs.iter().all(|(node, _)| node.name != spec.control)
    {
        let names = search.server_names(&spec.nodes[&spec.control]).join(", ");
        let problem = format!(
            "no server to adopt is named {names}; give control the name of its server, or remove {VARIABLE} for a new cluster"
        );
        search.faults.add_for(&spec.control, VARIABLE, problem);
    }
    if !pairs.is_empty() {
        search.network();
        search.groups();
    }
    for (node, server) in pairs {
        search.ports(node, server);
        search.volumes(node, server);
        search.server(node, server);
    }
    let mut assumed = observed.clone();
    search
        .found
        .iter()
        .for_each(|it| mark(spec, &mut assumed, &it.resource));
    assumed.adoptions = search.found;
    search.faults.or(assumed)
}

impl<'a> Search<'a> {
    fn is_managed(&self, id: &str) -> bool {
        self.source
            .managed
            .as_ref()
            .is_none_or(|ids| ids.contains(id))
    }

    fn is_in_state(&self, id: &str) -> bool {
        self.source.managed.is_some() && self.is_managed(id)
    }

    fn take(&mut self, kind: Kind, name: &str, id: &str, role: impl ToString, resource: Adopted) {
        if let Some(other) = self.found.iter().find(|it| it.id == id) {
            let problem = format!(
                "the {} {name} would be both {} and {}; rename one",
                kind.noun(),
                other.role,
                role.to_string()
            );
            self.faults.add(VARIABLE, problem);
        }
        self.found.push(Adoption {
            kind,
            name: name.to_owned(),
            id: id.to_owned(),
            role: role.to_string(),
            resource,
        });
    }

    fn one<T: Copy>(
        &mut self,
        what: &str,
        candidates: impl Iterator<Item = T>,
        id: fn(T) -> String,
    ) -> Option<T> {
        let candidates = Vec::from_iter(candidates);
        if candidates.len() > 1 {
            let ids = Vec::from_iter(candidates.into_iter().map(id)).join(", ");
            self.faults.add(
                VARIABLE,
                format!("several resources could be {what} ({ids}); rename the others"),
            );
            return None;
        }
        candidates.first().copied()
    }

    /// Without a state file, only a name that holds the cluster's can be taken for its server.
    fn server_names(&self, node: &Node) -> Vec<String> {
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

    fn server_of(&mut self, node: &Node) -> Option<&'a Server> {
        let names = self.server_names(node);
        let servers = self.observed.servers.iter();
        let named = Vec::from_iter(servers.filter(|it| {
            it.mark.is_none() && names.contains(&it.fqdn) && self.is_managed(&it.id.0)
        }));
        self.one(&node.name, named.into_iter(), |it| it.id.to_string())
    }

    fn network(&mut self) {
        if self.own_network.is_none() && self.spec.has_own_network() {
            let name = format!("{}-net", self.spec.name());
            let is_meant = |id: &NetworkId, has: &str| {
                self.is_in_state(&id.0) || (self.source.managed.is_none() && has == name)
            };
            let networks = Vec::from_iter(
                self.fabric
                    .networks
                    .iter()
                    .filter(|it| is_meant(&it.id, &it.name)),
            );
            let network = self.one("the cluster's network", networks.into_iter(), |it| {
                it.id.to_string()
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
            .fabric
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

    fn groups(&mut self) {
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
            let groups = self.fabric.groups.iter();
            let named = Vec::from_iter(groups.filter(|it| {
                it.owner.is_none() && names.contains(&it.name) && self.is_managed(&it.id.0)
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

    fn ports_of(&self, server: &Server) -> Vec<&'a Port> {
        let ports = self.fabric.ports.iter();
        ports
            .filter(|it| it.server.as_ref() == Some(&server.id))
            .collect()
    }

    fn ports(&mut self, node: &Node, server: &Server) {
        let mut free = self.ports_of(server);
        for (interface, number) in node.interfaces.iter().zip(0..) {
            let networks = match &interface.network {
                Some(given) => Vec::from_iter(
                    self.fabric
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
            let (network, address) = (self.fabric.network_name(&port.network), port.address());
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
        let mut addresses = self.fabric.addresses.iter();
        let Some(found) =
            addresses.find(|it| it.port.as_ref() == Some(&port.id) && it.owner.is_none())
        else {
            return;
        };
        let (id, address) = (&found.id, found.address);
        match node.public {
            _ if !is_access => {
                let problem = format!(
                    "its public address {address} is on another interface; make that one the access_network"
                );
                self.faults.add_for(&node.name, "node_interfaces", problem);
            }
            Public::Existing(given) if given == address => {}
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
        volumes
            .filter(|it| {
                it.attachment
                    .as_ref()
                    .is_some_and(|it| it.server == server.id)
            })
            .collect()
    }

    fn volumes(&mut self, node: &Node, server: &Server) {
        let (cluster, owned) = (self.spec.name(), self.observed.owned_by(&self.spec.mark));
        let mut free = self.volumes_of(server);
        free.retain(|it| {
            it.owner.is_none() && node.volumes.iter().all(|wanted| !is_existing(wanted, it))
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

    fn server(&mut self, node: &Node, server: &Server) {
        let ports = self.ports_of(server);
        let public = self
            .fabric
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

/// Does to the observation what the step does to the cloud.
fn mark(spec: &Spec, observed: &mut Observed, resource: &Adopted) {
    let Observed {
        fabric: Some(fabric),
        servers,
        volumes,
        networks,
        ..
    } = observed
    else {
        return;
    };
    let mark = || spec.mark.clone();
    match resource.clone() {
        Adopted::Network(id, cidr) => networks.push(Network {
            id,
            mark: Some(mark()),
            cidr,
            up: true,
            deploy_address: None,
        }),
        Adopted::Router(id) => edit(
            &mut fabric.routers,
            |it| it.id == id,
            |it| it.mark = Some(mark()),
        ),
        Adopted::Group(id, name) => edit(
            &mut fabric.groups,
            |it| it.id == id,
            |it| it.owner = Some((mark(), name)),
        ),
        Adopted::Port(id, key) => edit(
            &mut fabric.ports,
            |it| it.id == id,
            |it| it.owner = Some((mark(), key)),
        ),
        Adopted::Address(id, host) => edit(
            &mut fabric.addresses,
            |it| it.id == id,
            |it| it.owner = Some((mark(), host)),
        ),
        Adopted::Volume(id, key) => edit(
            volumes,
            |it| it.id == id,
            |it| it.owner = Some((mark(), key)),
        ),
        Adopted::Server {
            id,
            host,
            disk,
            host_keys,
            placement,
            borrowed,
        } => {
            for volume in volumes
                .iter_mut()
                .filter(|it| it.attachment.as_ref().is_some_and(|it| it.server == id))
            {
                let key = borrowed
                    .get(&volume.id)
                    .or(volume.owner.as_ref().map(|(_, key)| key));
                volume.attachment = Some(Attachment {
                    server: id.clone(),
                    key: key.cloned(),
                });
            }
            let is_access = |port: &&Port| {
                port.key_for(&spec.mark)
                    .is_some_and(|key| key.host == host && key.is_access)
            };
            let address = fabric.ports.iter().find(is_access).and_then(Port::address);
            edit(
                servers,
                |it| it.id == id,
                |it| {
                    let address = address.unwrap_or(it.address);
                    *it = Server {
                        mark: Some(mark()),
                        host,
                        disk,
                        host_keys,
                        placement,
                        address,
                        ..it.clone()
                    };
                },
            );
        }
    }
}

fn edit<T>(items: &mut [T], is_meant: impl Fn(&T) -> bool, change: impl FnOnce(&mut T)) {
    if let Some(item) = items.iter_mut().find(|it| is_meant(it)) {
        change(item);
    }
}

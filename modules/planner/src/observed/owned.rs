//! One cluster's share of what was observed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::net::IpAddr;

use muster_inventory::spec::{
    LOGIN_GROUP, Mark, Node, NodeVolume, Public, STATE_LABEL, Spec, VolumeKey, VolumeSource,
};

use super::ids::PortId;
use super::networking::{Group, Port, PortKey, PublicAddress};
use super::resources::{Network, Server, Volume};
use super::shares::Share;
use super::snapshot::Observed;

pub struct Owned<'a> {
    pub all: &'a Observed,
    pub network: Option<&'a Network>,
    pub servers: BTreeMap<&'a str, &'a Server>,
    pub volumes: BTreeMap<&'a VolumeKey, &'a Volume>,
    /// By label.
    pub shares: BTreeMap<&'a str, &'a Share>,
    pub ports: BTreeMap<&'a str, Vec<(&'a PortKey, &'a Port)>>,
    pub groups: BTreeMap<&'a str, &'a Group>,
    /// The public address that leads to each port, whoever owns it.
    pub public: BTreeMap<&'a PortId, &'a PublicAddress>,
    /// The server through which the deploy host reaches those that it cannot reach directly.
    jump: Option<&'a Server>,
}

impl Observed {
    pub fn owned_by(&self, mark: &Mark) -> Owned<'_> {
        let ours = |theirs: &Option<Mark>| theirs.as_ref() == Some(mark);
        let servers = self.servers.iter().filter(|server| ours(&server.mark));
        let volumes = self.volumes.iter().filter_map(|volume| {
            let (theirs, key) = volume.owner.as_ref()?;
            (theirs == mark).then_some((key, volume))
        });
        let shares = self.shares.iter().filter_map(|share| {
            let (theirs, label) = share.owner.as_ref()?;
            (theirs == mark).then_some((&**label, share))
        });
        let networking = self.networking().into_iter();
        let mut ports: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for port in networking.clone().flat_map(|it| &it.ports) {
            if let Some(key) = port.key_for(mark) {
                ports.entry(&*key.host).or_default().push((key, port));
            }
        }
        let groups = networking
            .clone()
            .flat_map(|it| &it.groups)
            .filter_map(|group| {
                let (theirs, name) = group.owner.as_ref()?;
                (theirs == mark).then_some((&**name, group))
            });
        let addresses = networking.flat_map(|it| &it.addresses);
        let mut owned = Owned {
            ports,
            groups: groups.collect(),
            public: (addresses.filter_map(|it| Some((it.port.as_ref()?, it)))).collect(),
            jump: None,
            all: self,
            network: self.networks.iter().find(|network| ours(&network.mark)),
            servers: servers.map(|server| (&*server.host, server)).collect(),
            volumes: volumes.collect(),
            shares: shares.collect(),
        };
        let existing_control = || owned.controller().filter(|it| it.is_existing());
        owned.jump = owned
            .best_jump()
            .or_else(existing_control)
            .filter(|_| !self.is_seen_from_control);
        owned
    }
}

impl<'a> Owned<'a> {
    /// The volumes that an entry of `node_volumes` could mean: none, one or several.
    pub fn candidates(&self, wanted: &NodeVolume) -> Vec<&'a Volume> {
        match &wanted.source {
            VolumeSource::Own { .. } => {
                self.volumes.get(&wanted.key).copied().into_iter().collect()
            }
            VolumeSource::Existing(given) => {
                let volumes = self.all.volumes.iter();
                volumes
                    .filter(|volume| volume.name == *given || volume.id.0 == *given)
                    .collect()
            }
        }
    }

    /// The server that has the state volume, and so runs Slurm, whatever the inventory now says.
    pub fn controller(&self) -> Option<&'a Server> {
        let attachments = self
            .all
            .volumes
            .iter()
            .filter_map(|volume| volume.attachment.as_ref());
        let mut holders = attachments.filter(|attachment| {
            attachment
                .key
                .as_ref()
                .is_some_and(|key| key.owned_by_cluster(STATE_LABEL))
        });
        holders.find_map(|attachment| {
            self.servers
                .values()
                .find(|server| server.id == attachment.server)
                .copied()
        })
    }

    pub fn ports_of(&self, host: &str) -> &[(&'a PortKey, &'a Port)] {
        self.ports.get(host).map_or(&[], Vec::as_slice)
    }

    pub fn access_port(&self, host: &str) -> Option<&'a Port> {
        let ports = self.ports_of(host).iter().filter(|(key, _)| key.is_access);
        let best = ports.max_by_key(|(_, port)| port.server.is_some());
        best.map(|(_, port)| *port)
    }

    /// The access address comes first.
    pub fn addresses(&self, host: &str, first: IpAddr) -> Vec<IpAddr> {
        let ports = self.ports_of(host).iter();
        let all = ports
            .flat_map(|(_, port)| &port.addresses)
            .map(|(_, address)| *address);
        let others = all.filter(|address| *address != first);
        [first]
            .into_iter()
            .chain(others)
            .filter(|it| !it.is_unspecified())
            .collect()
    }

    pub fn public_address(&self, server: &Server) -> Option<IpAddr> {
        self.public_address_of(&server.host)
    }

    pub fn public_address_of(&self, host: &str) -> Option<IpAddr> {
        Some(self.public.get(&self.access_port(host)?.id)?.address)
    }

    /// Where users reach the node: its floating address, or its own if `node_public` needs no other.
    pub fn outside_address(&self, spec: &Spec, node: &Node) -> Option<IpAddr> {
        self.public_address_of(&node.name).or_else(|| {
            let networking =
                (self.all.networking()).filter(|_| node.public == Public::Allocated)?;
            let direct = networking.direct_network(spec, node)?;
            let port = self.access_port(&node.name)?;
            port.address().filter(|_| port.network == direct.id)
        })
    }

    /// `None` when the deploy host connects to the server directly.
    pub fn jump_to(&self, server: &Server) -> Option<&'a Server> {
        let jump = self
            .jump
            .filter(|jump| jump.id != server.id && !server.is_existing())?;
        let is_as_near =
            self.public_address(server).is_some() || self.public_address(jump).is_none();
        (!self.admits_ssh(server) || !is_as_near).then_some(jump)
    }

    /// The server without which others cannot be reached.
    pub fn way_in(&self) -> Option<&'a Server> {
        self.servers.values().find_map(|it| self.jump_to(it))
    }

    pub(crate) fn admits_ssh(&self, server: &Server) -> bool {
        let login = self.groups.get(LOGIN_GROUP);
        self.access_port(&server.host).is_some_and(|port| {
            port.port_security == Some(false)
                || login.is_some_and(|it| port.groups.contains(&it.id))
        })
    }

    fn best_jump(&self) -> Option<&'a Server> {
        let ranked = self.servers.values().filter_map(|server| {
            let (admits, is_public) = (
                self.admits_ssh(server),
                self.public_address(server).is_some(),
            );
            let rank = (
                admits && is_public,
                admits,
                server.is_running(),
                Reverse(&server.host),
            );
            (admits || is_public).then_some((rank, *server))
        });
        ranked
            .max_by_key(|(rank, _)| *rank)
            .map(|(_, server)| server)
    }
}

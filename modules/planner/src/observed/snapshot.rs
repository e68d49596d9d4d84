//! All that one look at a cloud found.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::adopted::Adoption;
use super::networking::Networking;
use super::resources::{Credential, Flavor, Image, Network, Server, Volume};
use super::shares::Share;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Observed {
    /// Cloud, region and project, or the local folder.
    pub location: String,
    pub networks: Vec<Network>,
    pub servers: Vec<Server>,
    pub volumes: Vec<Volume>,
    /// Only a deploy host looks for them, and only for a cluster that has to do with any.
    #[serde(skip)]
    pub shares: Vec<Share>,
    pub images: Vec<Image>,
    pub flavors: Vec<Flavor>,
    /// The subnet for a new network when the inventory names none.
    pub free_cidr: Option<Ipv4Net>,
    /// Subnets that a network of the cluster must stay out of.
    pub taken_cidrs: Vec<Ipv4Net>,
    /// Whether every node can reach the `home` volume itself, and so needs no NFS.
    pub shares_home: bool,
    #[serde(skip)]
    pub topology: Topology,
    /// The resources above that have the cluster's mark only once the plan has given it to them.
    #[serde(skip)]
    pub adoptions: Vec<Adoption>,
    /// The cluster's resources that the cloud is still working on. They read as in error meanwhile.
    pub busy: Vec<String>,
    /// Whether a run, alive or dead, has a claim on the cluster that outlasts it.
    pub is_claimed: bool,
    /// The one that Muster made for control.
    pub credential: Option<Credential>,
    /// Why this login cannot make one.
    pub cannot_make_credential: Option<String>,
    /// The cloud does not take `cluster_control_credential`.
    #[serde(default)]
    pub refuses_given_credential: bool,
    /// The pool's hosts that control would launch with other settings than the inventory has now.
    #[serde(skip)]
    pub unprepared: BTreeSet<String>,
    /// It is control that looks, which reaches every node directly.
    pub is_seen_from_control: bool,
}

/// How a provider connects its servers. Each engine says so when it observes.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "an observation has only one")]
pub enum Topology {
    /// One bridge on one machine. Each server holds its own address, and nothing is filtered or rationed.
    #[default]
    Bridge,
    /// A cloud's networks. Ports hold the addresses, and outlive their servers.
    Ports(Networking),
}

impl Observed {
    /// The networks, ports, security groups and public addresses, where the provider has such things.
    pub fn networking(&self) -> Option<&Networking> {
        match &self.topology {
            Topology::Bridge => None,
            Topology::Ports(networking) => Some(networking),
        }
    }

    pub fn networking_mut(&mut self) -> Option<&mut Networking> {
        match &mut self.topology {
            Topology::Bridge => None,
            Topology::Ports(networking) => Some(networking),
        }
    }

    /// Whether a volume of the project shows that the cloud attaches volumes from another zone.
    pub fn has_attachment_across_zones(&self) -> bool {
        let zones = self
            .servers
            .iter()
            .filter_map(|it| Some((&it.id, it.zone.as_ref()?)));
        let zones = BTreeMap::from_iter(zones);
        self.volumes.iter().any(|volume| {
            let of_server = volume
                .attachment
                .as_ref()
                .and_then(|it| zones.get(&it.server));
            (of_server.zip(volume.zone.as_ref())).is_some_and(|(server, volume)| *server != volume)
        })
    }

    /// Whether an address belongs to a server, and not to a port.
    pub fn servers_hold_addresses(&self) -> bool {
        match self.topology {
            Topology::Bridge => true,
            Topology::Ports(_) => false,
        }
    }
}

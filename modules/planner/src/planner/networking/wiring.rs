//! From the names in a host's interfaces to the cloud's networks, subnets and security groups.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use muster_inventory::spec::{Interface, Node, Pick, Spec};
use muster_slurm::hostlist;

use super::{addresses, groups, network};
use crate::catalog;
use crate::observed::networking::{CloudNetwork, Networking, Port, Subnet};
use crate::observed::{NetworkId, Observed, SubnetId};
use crate::plan::{Effect, Field, PortSettings};
use crate::planner::draft::Draft;

const NORMAL: &str = "normal";

pub(crate) struct Wire<'a> {
    pub interface: &'a Interface,
    /// `None` while the cluster's own has yet to be made.
    pub network: Option<&'a CloudNetwork>,
    pub settings: PortSettings,
}

/// By host, in the order of its interfaces. It lacks the hosts that have a fault.
pub(crate) type Wiring<'a> = BTreeMap<&'a str, Vec<Wire<'a>>>;

impl Wire<'_> {
    pub fn network_id(&self) -> Option<&NetworkId> {
        self.network.map(|network| &network.id)
    }

    pub fn network_name(&self, spec: &Spec) -> String {
        self.network.map_or(spec.name(), |it| &it.name).to_owned()
    }

    fn vnic_type(&self) -> &str {
        self.interface.vnic_type.as_deref().unwrap_or(NORMAL)
    }

    /// Whether the port can be made what the interface asks.
    pub fn fits(&self, port: &Port) -> bool {
        self.network_id() == Some(&port.network) && self.vnic_type() == port.vnic_type
    }

    /// Whether the network's default, and not the inventory, leaves the port without its security groups.
    pub fn drops_groups(&self) -> bool {
        self.settings.port_security == Some(false)
            && self.interface.port_security.is_none()
            && !self.interface.groups.is_empty()
    }

    /// The subnets between which the inventory has to choose for a new port.
    pub fn open_choice(&self) -> Vec<&Subnet> {
        let is_open = self.settings.subnet.is_none() && self.interface.network.is_some();
        // An external network's subnets are one pool, which the cloud hands out.
        let network = self.network.filter(|it| is_open && !it.is_external);
        let candidates = Vec::from_iter(network.into_iter().flat_map(CloudNetwork::ipv4_subnets));
        if candidates.len() > 1 {
            candidates
        } else {
            Vec::new()
        }
    }
}

pub(crate) fn resolve<'a>(draft: &mut Draft<'a>) -> Wiring<'a> {
    let mut wiring = Wiring::new();
    let Some(networking) = draft.networking() else {
        return wiring;
    };
    if let Some(given) = &draft.spec.vars.cluster_network_name
        && let Err(problem) = find_network(draft, networking, given.trim())
    {
        draft.faults.add("cluster_network_name", problem);
        return wiring;
    }
    for node in draft.nodes_in_scope() {
        let wires = node.interfaces.iter().map(|interface| {
            let wire = wire(draft, networking, interface);
            let report = |problem| draft.faults.add_for(&node.name, "node_interfaces", problem);
            wire.map_err(report).ok()
        });
        let wires = Vec::from_iter(wires).into_iter().collect::<Option<_>>();
        wiring.extend(wires.map(|wires| (&*node.name, wires)));
    }
    check_unshared(draft, &wiring);
    check_open(draft, &wiring);
    warn_of_dropped_groups(draft, &wiring);
    wiring
}

fn warn_of_dropped_groups(draft: &mut Draft, wiring: &Wiring) {
    let mut by_network: BTreeMap<_, (BTreeSet<_>, BTreeSet<_>)> = BTreeMap::new();
    for (host, wires) in wiring {
        for wire in wires.iter().filter(|wire| wire.drops_groups()) {
            let (hosts, groups) = by_network.entry(wire.network_name(draft.spec)).or_default();
            hosts.insert(*host);
            groups.extend(wire.interface.groups.iter().map(String::as_str));
        }
    }
    for (network, (hosts, groups)) in by_network {
        let (hosts, groups) = (hostlist::fold(hosts), Vec::from_iter(groups).join(", "));
        draft.plan.warnings.push(format!(
            "The network {network} has no port security, so the security groups ({groups}) do not apply to \
             {hosts} there, and all traffic is let in. In node_interfaces, set port_security_enabled to true \
             to have them applied, or to false to accept this."
        ));
    }
}

/// An admin may have made the ports of a server that exists.
fn check_open(draft: &mut Draft, wiring: &Wiring) {
    let new = wiring
        .iter()
        .filter(|(host, _)| !draft.owned.servers.contains_key(**host));
    for (host, wires) in Vec::from_iter(new) {
        for network in wires
            .iter()
            .filter_map(|it| it.network)
            .filter(|it| it.refuses_ports)
        {
            let problem = format!(
                "the external network {} is not shared, so the project can have only floating addresses on it; \
                 name it in cluster_external_network instead",
                network.name
            );
            draft
                .faults
                .add_for(host, "cluster_network_name or node_interfaces", problem);
        }
    }
}

/// The inventory alone does not show that two names mean one network.
fn check_unshared(draft: &mut Draft, wiring: &Wiring) {
    let mut claimed = BTreeMap::new();
    for (host, wires) in wiring {
        for wire in wires {
            if let Some(address) = wire.settings.address
                && let Some(first) = claimed.insert((wire.network_id(), address), host)
            {
                let problem =
                    format!("{address} is already {first}'s; give each interface its own");
                draft.faults.add_for(host, "node_interfaces", problem);
            }
        }
    }
}

fn wire<'a>(
    draft: &Draft<'a>,
    networking: &'a Networking,
    interface: &'a Interface,
) -> Result<Wire<'a>, String> {
    let network = match &interface.network {
        Some(given) => Some(find_network(draft, networking, given)?),
        None => draft
            .owned
            .network
            .and_then(|own| networking.network(&own.id)),
    };
    let subnet = match network.filter(|_| interface.network.is_some()) {
        Some(network) => subnet(network, interface)?,
        None => {
            check_on_own_network(draft, interface)?;
            None
        }
    };
    let port_security = interface
        .port_security
        .or(network.and_then(|it| it.port_security));
    let groups = match port_security {
        Some(false) if interface.names_groups => {
            return Err("a port without port security can have no security_groups; remove them, or set port_security_enabled: true".into());
        }
        Some(false) => BTreeSet::new(),
        _ => (interface
            .groups
            .iter()
            .map(|name| groups::find(draft, networking, name)))
        .collect::<Result<_, _>>()?,
    };
    let settings = PortSettings {
        subnet,
        address: interface.address,
        groups,
        port_security,
        profile: interface.profile.clone(),
    };
    Ok(Wire {
        interface,
        network,
        settings,
    })
}

fn find_network<'a>(
    draft: &Draft,
    networking: &'a Networking,
    given: &str,
) -> Result<&'a CloudNetwork, String> {
    let pick = Pick::NameOrId(given.to_owned());
    let found = catalog::find("network", &pick, &networking.networks, |network| {
        (&network.name, &network.id.0)
    })?;
    // Named, it would read as an existing one, and the cluster's own as no longer wanted.
    match draft.owned.network.is_some_and(|own| own.id == found.id) {
        true => Err(format!(
            "{given} is the cluster's own network, which is the default; leave its name out"
        )),
        false => Ok(found),
    }
}

fn subnet(network: &CloudNetwork, interface: &Interface) -> Result<Option<SubnetId>, String> {
    if network.subnets.is_empty() && !network.is_external {
        return Err(format!(
            "the network {} has no subnet; make one, or choose another network",
            network.name
        ));
    }
    let named = interface.subnet.clone().map(|given| {
        catalog::find(
            "subnet",
            &Pick::NameOrId(given),
            &network.subnets,
            |subnet| (&subnet.name, &subnet.id.0),
        )
    });
    let named = named.transpose()?;
    let Some(address) = interface.address else {
        return Ok(named.map(|it| it.id.clone()));
    };
    let candidates = named.map_or(&network.subnets[..], std::slice::from_ref);
    match candidates.iter().find(|it| it.cidr.contains(&address)) {
        Some(subnet) if subnet.gateway == Some(address) => Err(format!(
            "{address} is the gateway's; choose another address"
        )),
        Some(subnet) => Ok(Some(subnet.id.clone())),
        // The cloud may hide an external network's subnets.
        None if candidates.is_empty() => Ok(None),
        None => Err(format!(
            "{address} is outside {}; choose an address inside",
            listed(candidates)
        )),
    }
}

pub(crate) fn listed<'a>(subnets: impl IntoIterator<Item = &'a Subnet>) -> String {
    let shown = subnets.into_iter().map(|subnet| match &*subnet.name {
        "" => format!("{} ({})", subnet.id, subnet.cidr),
        name => format!("{name} ({})", subnet.cidr),
    });
    Vec::from_iter(shown).join(", ")
}

fn check_on_own_network(draft: &Draft, interface: &Interface) -> Result<(), String> {
    if interface.subnet.is_some() {
        return Err("the cluster's own network has one subnet; remove subnet_name".into());
    }
    match interface.address.zip(network::subnet(draft)) {
        Some((address, cidr)) if !addresses::is_usable(address, cidr) => Err(format!(
            "{address} is not a node's address in {cidr}; choose one that is, or set cluster_cidr"
        )),
        _ => Ok(()),
    }
}

/// A node cannot be reached while its access interface is exchanged, and so cannot be told of the new one.
pub(crate) fn forcing(draft: &Draft, wiring: &Wiring, node: &Node) -> Option<Field> {
    let wire = wiring.get(&*node.name)?.first()?;
    let port = draft
        .owned
        .access_port(&node.name)
        .filter(|port| !wire.fits(port))?;
    let field = match wire.network_id() == Some(&port.network) {
        true => Field::changed(
            "node_interfaces.binding.vnic_type",
            &port.vnic_type,
            wire.vnic_type(),
        ),
        false => Field::changed(
            "node_interfaces.network_name",
            draft.networking()?.network_name(&port.network),
            wire.network_name(draft.spec),
        ),
    };
    Some(field.with(Effect::ForcesReplacement))
}

/// The routers of the node's access network.
pub fn access_gateways(spec: &Spec, observed: &Observed, node: &Node) -> Vec<IpAddr> {
    // A server of a commercial cloud has one interface.
    let Some(networking) = observed
        .networking()
        .filter(|_| !spec.vars.cluster_provider.is_commercial())
    else {
        return Vec::new();
    };
    match &node.interfaces[0].network {
        Some(given) => (networking.networks_named(given).into_iter())
            .flat_map(|network| &network.subnets)
            .filter_map(|subnet| subnet.gateway.filter(IpAddr::is_ipv4))
            .collect(),
        None => {
            let own = observed
                .networks
                .iter()
                .find(|it| it.mark.as_ref() == Some(&spec.mark));
            let cidr = own.map(|it| it.cidr).or(spec.cidr).or(observed.free_cidr);
            Vec::from_iter(cidr.and_then(|it| it.hosts().next()).map(IpAddr::V4))
        }
    }
}

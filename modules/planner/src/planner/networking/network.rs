//! The cluster's own network.

use std::net::IpAddr;

use ipnet::Ipv4Net;
use muster_inventory::spec::{Pick, Spec};

use super::resolvers;
use crate::catalog;
use crate::observed::Topology;
use crate::observed::networking::{CloudNetwork, Networking, Router};
use crate::plan::{Action, Field, NetworkingOp, Op, Reason, Scope, StepId, Subject};
use crate::planner::draft::Draft;

/// For a network that cannot change while the cluster is on it.
pub fn advice_to_move(spec: &Spec) -> &'static str {
    match spec.vars.cluster_delete_volumes.is_empty() {
        true => {
            "Set it back, or remove the cluster (cluster_state: absent) and make it again; that ends its jobs, and keeps its data volumes"
        }
        // A removal would delete them.
        false => "Set it back",
    }
}

/// `None` on an existing network.
pub(crate) fn subnet(draft: &Draft) -> Option<Ipv4Net> {
    let existing = draft.owned.network.map(|network| network.cidr);
    let own = existing.or(draft.spec.cidr).or(draft.owned.all.free_cidr);
    own.filter(|_| draft.has_own_network)
}

/// New servers on another network could not reach the established ones.
pub(crate) fn check_unmoved(draft: &mut Draft) {
    // With ports, the move is each node's replacement.
    if !draft.owned.all.servers_hold_addresses() {
        return;
    }
    let is_on = match (&draft.spec.vars.cluster_network_name, draft.owned.network) {
        (Some(_), Some(_)) => "a network of its own",
        (None, None) if !draft.owned.servers.is_empty() => "an existing network",
        _ => return,
    };
    let problem = format!(
        "the cluster is on {is_on}, and cannot move. {}",
        advice_to_move(draft.spec)
    );
    draft.faults.add("cluster_network_name", problem);
}

/// Returns the step after which servers can use it.
pub(crate) fn provide(draft: &mut Draft) -> Option<StepId> {
    if !draft.has_own_network {
        return None;
    }
    let wanted = draft.spec.cidr;
    let Some(cidr) = subnet(draft) else {
        draft
            .faults
            .add("cluster_cidr", "no free subnet was found; set one");
        return None;
    };
    if wanted.is_some_and(|wanted| wanted != cidr) {
        let problem = format!(
            "the network is {cidr}, and cannot change. {}",
            advice_to_move(draft.spec)
        );
        draft.faults.add("cluster_cidr", problem);
    }
    match &draft.owned.all.topology {
        Topology::Ports(networking) => build(draft, networking, cidr),
        Topology::Bridge => build_bridge(draft, cidr),
    }
}

fn build_bridge(draft: &mut Draft, cidr: Ipv4Net) -> Option<StepId> {
    let (action, field, op) = match draft.owned.network {
        Some(network) if network.up => return None,
        Some(network) => (
            Action::Update,
            Field::changed("state", "down", "up"),
            Op::StartNetwork {
                network: network.id.clone(),
            },
        ),
        None => (
            Action::Create,
            Field::added("cidr", cidr),
            Op::CreateNetwork { cidr },
        ),
    };
    if let Some(taken) = draft
        .owned
        .all
        .taken_cidrs
        .iter()
        .find(|taken| overlap(taken, &cidr))
    {
        let problem = format!(
            "{cidr} overlaps {taken}, which is in use here; free that, or choose another subnet for a new cluster"
        );
        draft.faults.add("cluster_cidr", problem);
    }
    Some(
        draft
            .change(Subject::Network, action, Reason::Inventory)
            .field(field)
            .step(op, []),
    )
}

pub(crate) fn router<'a>(draft: &Draft, networking: &'a Networking) -> Option<&'a Router> {
    networking
        .routers
        .iter()
        .find(|it| it.mark.as_ref() == Some(&draft.spec.mark))
}

/// The outer `None` is a fault, and the inner one a cloud without an external network.
pub(crate) fn external<'a>(
    draft: &mut Draft,
    networking: &'a Networking,
) -> Option<Option<&'a CloudNetwork>> {
    let all = Vec::from_iter(networking.networks.iter().filter(|it| it.is_external));
    let defaults = Vec::from_iter(all.iter().filter(|it| it.is_default));
    let in_use = router(draft, networking).and_then(|it| networking.network(it.external.as_ref()?));
    let found = match (&draft.spec.vars.cluster_external_network, &all[..]) {
        (Some(given), _) => {
            let pick = Pick::NameOrId(given.trim().to_owned());
            catalog::find("external network", &pick, &all, |it| (&it.name, &it.id.0))
                .map(|it| Some(*it))
        }
        (None, _) if in_use.is_some() => Ok(in_use),
        (None, [] | [_]) => Ok(all.first().copied()),
        (None, _) if defaults.len() == 1 => Ok(Some(*defaults[0])),
        (None, several) => Err(format!(
            "the cloud has several external networks; set it to one of {}",
            Vec::from_iter(several.iter().map(|it| &*it.name)).join(", ")
        )),
    };
    found
        .map_err(|problem| draft.faults.add("cluster_external_network", problem))
        .ok()
}

/// The network, its subnet and its router, of which a run that was cut off may have made only some.
fn build(draft: &mut Draft, networking: &Networking, cidr: Ipv4Net) -> Option<StepId> {
    // The access interface has the default route, so a network that is only a second one leads nowhere.
    let has_gateway = draft
        .spec
        .in_cloud()
        .any(|node| node.interfaces[0].network.is_none());
    let external = match has_gateway {
        true => external(draft, networking)?,
        false => None,
    };
    let network = draft
        .owned
        .network
        .and_then(|it| networking.network(&it.id));
    let subnet = network.and_then(|it| it.subnets.iter().find(|it| it.cidr == cidr.into()));
    let router = router(draft, networking)
        .filter(|it| network.is_some_and(|own| it.networks.contains(&own.id)));
    let uplink = router.and_then(|it| it.external.as_ref());
    let is_moving = uplink.is_some() && external.is_some_and(|it| Some(&it.id) != uplink);
    let mut ports = networking
        .ports
        .iter()
        .filter(|port| network.is_some_and(|it| it.id == port.network));
    if is_moving && ports.any(|port| draft.owned.public.contains_key(&port.id)) {
        let problem = "the router cannot move while nodes have public addresses; set it back, or take those away first";
        draft.faults.add("cluster_external_network", problem);
    }
    // A subnet that is in use keeps what it has, even if that is the cloud's default.
    let is_new = subnet.is_none_or(|it| it.gateway.is_none() && it.nameservers.is_empty());
    let nameservers = &match (&draft.spec.vars.cluster_dns_nameservers[..], external) {
        ([], Some(external)) if is_new => resolvers::choose(draft.owned.all, networking, external),
        (given, _) => given.to_vec(),
    };
    let listed =
        |addresses: &[IpAddr]| Vec::from_iter(addresses.iter().map(IpAddr::to_string)).join(", ");
    let fields = [
        Field::new(
            "cidr",
            subnet.map(|it| it.cidr.to_string()),
            Some(cidr.to_string()),
        ),
        Field::new(
            "nameservers",
            subnet.map(|it| listed(&it.nameservers)),
            Some(listed(nameservers)).filter(|it| !it.is_empty()),
        ),
        Field::new(
            "router_to",
            uplink.map(|id| networking.network_name(id)),
            external.map(|it| it.name.clone()),
        ),
    ];
    let fields = Vec::from_iter(
        fields
            .into_iter()
            .filter(|it| it.to.is_some() && it.from != it.to),
    );
    if fields.is_empty() {
        return None;
    }
    let op = NetworkingOp::BuildNetwork {
        cidr,
        nameservers: nameservers.clone(),
        external: external.map(|it| it.id.clone()),
        has_gateway,
        // Some clouds, OVH among them, leave it off on a new network, which then takes no security groups.
        port_security: (networking.networks.iter()).any(|it| it.port_security.is_some()),
    };
    let action = if network.is_some() {
        Action::Update
    } else {
        Action::Create
    };
    let mut change = draft.change(Subject::Network, action, Reason::Inventory);
    for field in fields {
        change.field(field);
    }
    Some(change.step(Op::Networking(op), []))
}

pub(crate) fn remove_unwanted(draft: &mut Draft, after: Vec<StepId>) {
    let is_unwanted = draft.spec.is_absent()
        || (!draft.has_own_network && matches!(draft.scope, Scope::Everything));
    let Some(network) = draft.owned.network.filter(|_| is_unwanted) else {
        return;
    };
    let mut ports = draft.networking().into_iter().flat_map(|it| &it.ports);
    if let Some(port) = ports.find(|it| it.network == network.id && draft.leaves_alone(it)) {
        draft.plan.warnings.push(format!(
            "The cluster's network stays, since the port {} is on it; a later run deletes it once it is free.",
            port.id
        ));
        return;
    }
    let reason = draft.reason_to_remove();
    let op = Op::DeleteNetwork {
        network: network.id.clone(),
    };
    let mut change = draft.change(Subject::Network, Action::Delete, reason);
    change
        .field(Field::removed("cidr", network.cidr))
        .step(op, after);
}

pub fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}

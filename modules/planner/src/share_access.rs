//! Which of the cloud's shares an entry of `cluster_shares` means, where the nodes mount it from, and what access they need.

use std::collections::BTreeSet;
use std::net::IpAddr;

use muster_inventory::spec::{self, Admitted, Pick, ShareSource, Spec};
use muster_inventory::vars::ShareProtocol;

use crate::catalog;
use crate::observed::networking::{Networking, Port};
use crate::observed::shares::{Access, Client, Share, server_address};
use crate::observed::{NetworkId, Owned};
use crate::plan::ShareOp;

/// `None` for one of the cluster's own that has yet to be made.
pub fn find<'a>(owned: &Owned<'a>, wanted: &spec::Share) -> Result<Option<&'a Share>, String> {
    let ShareSource::Existing(given) = &wanted.source else {
        return Ok(owned.shares.get(&*wanted.label).copied());
    };
    let pick = Pick::NameOrId(given.clone());
    let share = catalog::find("share", &pick, &owned.all.shares, |it| (&it.name, &it.id.0))?;
    match share.protocol {
        Some(_) => Ok(Some(share)),
        None => Err(format!(
            "{given} is served by neither NFS nor CephFS; choose another share"
        )),
    }
}

/// One on a network of control's comes before those that are reached through a router.
pub fn source<'a>(spec: &Spec, owned: &Owned, share: &'a Share) -> Option<&'a String> {
    let rank = |source: &&String| {
        let server = server_address(source);
        let is_near = (server.zip(owned.all.networking())).is_some_and(|(server, networking)| {
            let mut ports = owned.ports_of(&spec.control).iter();
            ports.any(|(_, port)| is_on(networking, &port.network, server))
        });
        (!is_near, server.is_some_and(|it| it.is_ipv6()))
    };
    share.sources.iter().min_by_key(rank)
}

/// Ceph's users are one list for all projects, so the name has the share's id.
pub fn ceph_user(spec: &Spec, share: &Share) -> String {
    format!("muster-{}-{}", spec.name(), share.id)
}

/// What `AdmitNodes` comes to, as the cloud is now.
pub fn step(spec: &Spec, owned: &Owned, label: &str, only_adds: bool) -> Option<ShareOp> {
    let wanted = spec.shares.iter().find(|it| it.label == label)?;
    let share = find(owned, wanted).ok()??;
    let rules = wanted_rules(spec, owned, wanted, share);
    Some(ShareOp::SetAccess {
        share: share.id.clone(),
        rules: if only_adds {
            with_present(rules, share)
        } else {
            rules
        },
    })
}

/// The rules that the cluster is to own. Where somebody else's rule names the same client, the cloud takes no second one.
pub(crate) fn wanted_rules(
    spec: &Spec,
    owned: &Owned,
    wanted: &spec::Share,
    share: &Share,
) -> BTreeSet<Access> {
    let others = share.rules.iter().filter(|rule| !rule.owned_by_cluster);
    let taken = BTreeSet::from_iter(others.map(|rule| &rule.access.client));
    let clients = clients(spec, owned, wanted, share).into_iter();
    let free = clients.filter(|client| !taken.contains(client));
    let read_only = wanted.read_only;
    free.map(|client| Access { client, read_only }).collect()
}

/// Adds the cluster's rules that are in force, for a run that removes nothing.
pub(crate) fn with_present(mut rules: BTreeSet<Access>, share: &Share) -> BTreeSet<Access> {
    let present = (share.rules.iter()).filter(|rule| rule.owned_by_cluster && rule.is_in_force);
    let clients = BTreeSet::from_iter(present.clone().map(|rule| &rule.access.client));
    rules.retain(|access| !clients.contains(&access.client));
    rules.extend(present.map(|rule| rule.access.clone()));
    rules
}

pub(crate) fn clients(
    spec: &Spec,
    owned: &Owned,
    wanted: &spec::Share,
    share: &Share,
) -> BTreeSet<Client> {
    if share.protocol == Some(ShareProtocol::Cephfs) {
        return [Client::CephUser(ceph_user(spec, share))].into();
    }
    if wanted.access_to.is_empty() {
        let addresses = owned
            .ports
            .keys()
            .filter_map(|host| seen_as(spec, owned, share, host));
        return addresses.map(|it| Client::Addresses(it.into())).collect();
    }
    let subnets = wanted.access_to.iter().flat_map(|entry| match entry {
        Admitted::Addresses(subnet) => vec![*subnet],
        Admitted::NodesOn(name) => {
            let networking = owned.all.networking().into_iter();
            let named = Vec::from_iter(networking.flat_map(|it| it.networks_named(name)));
            let ports = owned.ports.values().flatten().map(|(_, port)| port);
            let there = ports.filter(|port| named.iter().any(|it| it.id == port.network));
            there
                .filter_map(|port| Some(port.address()?.into()))
                .collect()
        }
    });
    subnets.map(Client::Addresses).collect()
}

/// The address from which the share's server sees the host.
pub(crate) fn seen_as(spec: &Spec, owned: &Owned, share: &Share, host: &str) -> Option<IpAddr> {
    let networking = owned.all.networking()?;
    let server = server_address(source(spec, owned, share)?);
    let has_server = |network| server.is_some_and(|it| is_on(networking, network, it));
    let is_of_its_family = |it: &IpAddr| it.is_ipv6() == server.is_some_and(|it| it.is_ipv6());
    let address_of = |port: &Port| port.addresses.iter().map(|it| it.1).find(is_of_its_family);
    let mut ports = owned.ports_of(host).iter();
    if let Some((_, port)) = ports.find(|(_, port)| has_server(&port.network)) {
        return address_of(port);
    }
    let access = owned.access_port(host)?;
    let mut routers = networking.routers.iter();
    let router = routers.find(|router| router.networks.contains(&access.network));
    // Between the networks that it joins, a router changes no address.
    let is_inside = router.is_some_and(|router| {
        let mut inside = router.networks.iter();
        inside.any(|it| Some(it) != router.external.as_ref() && has_server(it))
    });
    let outside = (owned.public_address_of(host).into_iter())
        .chain(
            router
                .into_iter()
                .flat_map(|it| it.outside_addresses.clone()),
        )
        .find(|it| it.is_ipv4() && is_of_its_family(it) && !is_inside);
    outside.or(address_of(access))
}

pub(crate) fn is_on(networking: &Networking, network: &NetworkId, address: IpAddr) -> bool {
    let mut subnets = networking
        .network(network)
        .into_iter()
        .flat_map(|it| &it.subnets);
    subnets.any(|subnet| subnet.cidr.contains(&address))
}

//! What operators do to interfaces, security groups and public addresses.

use fastrand::Rng;
use muster_simulator::Cloud;

use super::site::{Allows, CLUSTER_GROUP, LOGIN_GROUP, Links, Nic};
use crate::edits::{any_host, pick};
use crate::site::Site;

const LISTED: [&str; 4] = ["web", "web", "db", LOGIN_GROUP];

pub fn edit_inventory(rng: &mut Rng, site: &mut Site, cloud: &Cloud) {
    let (host, other) = (any_host(rng, site), any_host(rng, site));
    let Some(networks) = &mut site.networks else {
        return;
    };
    let mut groups = Vec::from_iter(networks.groups.keys().copied());
    groups.extend(["monitoring", CLUSTER_GROUP]);
    let mut links = site.machines[&host].links.clone();
    match rng.u8(..32) {
        0..=2 => {
            let name = pick(rng, &LISTED);
            if let Some(nic) = rng
                .choice(&mut links.nics)
                .filter(|it| it.groups.is_none() && it.network != Some("fast"))
            {
                nic.groups = Some(vec![name]);
            }
            let rules = networks.groups.entry(name).or_default();
            rules.retain(|_| rng.bool());
            rules.insert(Allows::Tcp(pick(rng, &[22, 80, 443])));
            rules.extend(rng.bool().then(|| Allows::From(pick(rng, &groups))));
        }
        3..=4 => return remove_group(site, pick(rng, &LISTED)),
        5 => site.existing_network ^= true,
        6..=7 => links.is_login ^= true,
        8..=10 => links.is_public ^= true,
        11..=13 => {
            let address = rng
                .choice(&cloud.networking().addresses)
                .map(|it| it.address);
            links.floating = address.filter(|_| rng.u8(..4) > 0);
        }
        14 => {
            let theirs = &mut site.machines.get_mut(&other).unwrap().links;
            std::mem::swap(&mut links.floating, &mut theirs.floating);
            std::mem::swap(&mut links.is_public, &mut theirs.is_public);
        }
        15 if rng.bool() => links.root_gb = pick(rng, &[None, Some(30)]),
        15 => links.rack = pick(rng, &[None, Some(1), Some(2)]),
        16 => networks.nameserver = rng.bool().then(|| [192, 0, 2, rng.u8(1..3)].into()),
        _ => edit_nics(rng, &mut links, &groups),
    }
    site.machines.get_mut(&host).unwrap().links = links;
}

fn remove_group(site: &mut Site, name: &'static str) {
    for networks in site.networks.iter_mut() {
        networks.groups.remove(name);
        for rules in networks.groups.values_mut() {
            rules.remove(&Allows::From(name));
        }
    }
    let nics = site.machines.values_mut().flat_map(|it| &mut it.links.nics);
    for groups in nics.flat_map(|it| &mut it.groups) {
        groups.retain(|it| *it != name);
    }
}

fn edit_nics(rng: &mut Rng, links: &mut Links, groups: &[&'static str]) {
    let nics = &mut links.nics;
    let index = rng.usize(..nics.len());
    match rng.u8(..16) {
        0..=3 if nics.len() < 4 => {
            // Half are on a network that the host is on already.
            let mut nic = Nic {
                network: nics[index].network,
                subnet: nics[index].subnet,
                ..Nic::default()
            };
            if rng.bool() {
                move_nic(rng, &mut nic);
            }
            edit_nic(rng, &mut nic, groups);
            nics.insert(rng.usize(1..=nics.len()), nic);
        }
        4..=5 if nics.len() > 1 => drop(nics.remove(index)),
        6 => rng.shuffle(nics),
        7 => (nics.iter_mut().enumerate()).for_each(|(at, nic)| nic.is_access = at == index),
        8 => move_nic(rng, &mut nics[index]),
        _ => edit_nic(rng, &mut nics[index], groups),
    }
}

fn move_nic(rng: &mut Rng, nic: &mut Nic) {
    (nic.network, nic.subnet) = match rng.u8(..12) {
        0..=1 => (None, None),
        2..=3 => (Some("campus"), None),
        4..=6 => (Some("storage"), Some("storage-a")),
        7..=8 => (Some("storage"), Some("storage-b")),
        9..=10 => (Some("fast"), None),
        _ => (Some("hpc-net"), None),
    };
}

fn edit_nic(rng: &mut Rng, nic: &mut Nic, groups: &[&'static str]) {
    match rng.u8(..12) {
        0..=3 => nic.fixed = Some(rng.u8(2..12)),
        4 => nic.fixed = None,
        5..=7 => nic.groups = Some(Vec::from_iter((0..rng.u8(..3)).map(|_| pick(rng, groups)))),
        8 => (nic.port_security, nic.groups) = (pick(rng, &[None, Some(true), Some(false)]), None),
        9 if rng.bool() => nic.is_direct ^= true,
        _ if nic.network == Some("storage") => {
            nic.subnet = pick(rng, &[None, Some("storage-a"), Some("storage-b")]);
        }
        _ => {}
    }
}

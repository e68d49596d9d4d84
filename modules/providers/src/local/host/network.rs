//! A cluster's bridge. It has no route out: only this machine and the nodes are on it.

use std::fs;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ipnet::Ipv4Net;
use muster_inventory::spec::Mark;
use muster_planner::observed::NetworkId;
use muster_planner::planner::overlap;
use muster_protocol::Program;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::local::store::NetworkRecord;

/// Tried in this order, since a VPN may route all of one.
const RANGES: [Ipv4Net; 4] = [
    Ipv4Net::new_assert(Ipv4Addr::new(10, 213, 0, 0), 16),
    Ipv4Net::new_assert(Ipv4Addr::new(172, 29, 0, 0), 16),
    Ipv4Net::new_assert(Ipv4Addr::new(192, 168, 128, 0), 17),
    Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 0), 15),
];
const PREFIX: u8 = 22;
const IFF_UP: u32 = 1;

pub fn bridge(id: &NetworkId) -> String {
    format!("mbr-{id}")
}

fn in_sysfs(link: &str) -> PathBuf {
    Path::new("/sys/class/net").join(link)
}

pub fn gateway(cidr: Ipv4Net) -> Ipv4Addr {
    Ipv4Addr::from_bits(cidr.network().to_bits() + 1)
}

/// An address keeps its MAC from one server to the next, so no ARP cache goes stale.
pub fn mac(address: Ipv4Addr) -> String {
    let [a, b, c, d] = address.octets();
    format!("02:6d:{a:02x}:{b:02x}:{c:02x}:{d:02x}")
}

pub fn is_up(id: &NetworkId) -> bool {
    let flags = fs::read_to_string(in_sysfs(&bridge(id)).join("flags")).unwrap_or_default();
    u32::from_str_radix(flags.trim().trim_start_matches("0x"), 16)
        .is_ok_and(|flags| flags & IFF_UP != 0)
}

/// This machine's routes, and the subnets of other clusters, which may be stopped.
pub fn taken(networks: &[NetworkRecord], mark: &Mark) -> Result<Vec<Ipv4Net>> {
    #[derive(Deserialize)]
    struct Route {
        dst: String,
        dev: Option<String>,
    }
    let (own, others): (Vec<_>, Vec<_>) =
        networks.iter().partition(|network| network.mark == *mark);
    let own_bridge = own.first().map(|network| bridge(&network.id));
    let routes = Program::new("ip")
        .args(["-json", "-4", "route", "show", "table", "all"])
        .run()?;
    let routes: Vec<Route> = serde_json::from_str(&routes).context("cannot read the routes")?;
    let subnets = (routes.iter())
        .filter(|route| own_bridge.is_none() || route.dev != own_bridge)
        .filter_map(|route| {
            route
                .dst
                .parse()
                .or(route.dst.parse::<Ipv4Addr>().map(Ipv4Net::from))
                .ok()
        })
        // Anything wider is a default route in parts, as VPNs write it.
        .filter(|subnet| subnet.prefix_len() >= 8);
    Ok(subnets
        .chain(others.iter().map(|network| network.cidr))
        .collect())
}

/// Each name starts looking at its own place, so that clusters made at the same moment seldom meet.
pub fn free(taken: &[Ipv4Net], cluster_name: &str) -> Option<Ipv4Net> {
    let start = usize::from(Sha256::digest(cluster_name)[0]);
    let mut candidates = RANGES.iter().flat_map(|range| {
        let mut subnets: Vec<_> = range.subnets(PREFIX).into_iter().flatten().collect();
        let start = start % subnets.len();
        subnets.rotate_left(start);
        subnets
    });
    candidates.find(|subnet| !taken.iter().any(|taken| overlap(taken, subnet)))
}

pub fn free_address(cidr: Ipv4Net, used: &[IpAddr]) -> Option<Ipv4Addr> {
    cidr.hosts()
        .skip(1)
        .find(|address| !used.contains(&IpAddr::V4(*address)))
}

/// The link comes up last, so one that is up is complete.
pub fn start(record: &NetworkRecord, node_links: &[String]) -> Result<()> {
    let (name, gateway) = (bridge(&record.id), gateway(record.cidr));
    let mut batch = String::new();
    if !in_sysfs(&name).exists() {
        batch += &format!("link add {name} address {} type bridge\n", mac(gateway));
    }
    batch += &format!(
        "address replace {gateway}/{} dev {name}\n",
        record.cidr.prefix_len()
    );
    // Nodes that kept running while the bridge was gone.
    for link in node_links.iter().filter(|link| in_sysfs(link).exists()) {
        batch += &format!("link set {link} master {name}\n");
    }
    batch += &format!("link set {name} up\n");
    Program::new("ip")
        .args(["-batch", "-"])
        .input(batch)
        .run()
        .map(drop)
}

pub fn delete_link(name: &str) -> Result<()> {
    match Program::new("ip").args(["link", "delete", name]).run() {
        Err(error) if in_sysfs(name).exists() => Err(error),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_subnet_avoids_every_route() {
        let first = free(&[], "demo").unwrap();
        assert!(RANGES[0].contains(&first));
        let second = free(&[Ipv4Net::from(gateway(first))], "demo").unwrap();
        assert!(!overlap(&first, &second));
        assert!(RANGES[1].contains(&free(&["10.0.0.0/8".parse().unwrap()], "demo").unwrap()));
        assert_eq!(free(&RANGES, "demo"), None);
    }
}

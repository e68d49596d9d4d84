//! What the world does to a cloud's networking between runs.

use fastrand::Rng;
use muster_inventory::spec::{Remote, Rule};
use muster_inventory::vars::{Direction, Ethertype};
use muster_planner::observed::ServerId;
use muster_simulator::Cloud;

use super::{is_lent, owner_of, ports_of, server_of};
use crate::edits::any_host;
use crate::site::Site;

pub const STRANGER: &str = "by-hand";

pub fn disturb(rng: &mut Rng, site: &Site, cloud: &mut Cloud) {
    let (mark, host) = (&site.mark, any_host(rng, site));
    let Some(port) = rng.choice(ports_of(cloud, mark, &host)).cloned() else {
        return;
    };
    let server = server_of(cloud, mark, &host).map(|it| it.id.clone());
    let has_public = cloud.public_address_of(&port.id).is_some();
    match rng.u8(..32) {
        0..=1 => server.iter().for_each(|it| cloud.delete_server(it)),
        2..=3 => cloud.delete_port(&port.id),
        4..=5 => {
            let holder = (rng.u8(..3) == 0).then(|| ServerId(STRANGER.into()));
            let mut ports = cloud.networking_mut().ports.iter_mut();
            ports.find(|it| it.id == port.id).unwrap().server = holder;
        }
        6 => (cloud.networking_mut().addresses).retain(|it| it.port.as_ref() != Some(&port.id)),
        7..=8 => {
            let anybodys = rng.choice(&cloud.networking().ports).unwrap().clone();
            let target = Some(if rng.bool() { port } else { anybodys }).filter(|candidate| {
                cloud.is_routed(&candidate.network)
                    && cloud.public_address_of(&candidate.id).is_none()
            });
            if let Some(address) = rng.choice(&mut cloud.networking_mut().addresses) {
                address.port = target.map(|it| it.id);
            }
        }
        9..=10 => {
            let remote = rng.choice(&port.groups).cloned();
            let rule = Rule {
                direction: Direction::Ingress,
                ethertype: Ethertype::IPv4,
                protocol: Some("udp".into()),
                ports: (None, None),
                remote: remote.map_or(Remote::Anywhere, Remote::Group),
            };
            rng.choice(&mut cloud.networking_mut().groups)
                .unwrap()
                .rules
                .insert(rule);
        }
        11..=12 => {
            let network = if rng.bool() {
                port.network
            } else {
                cloud.networking().networks[0].id.clone()
            };
            // The subnet may be full.
            if let Ok(foreign) = cloud.add_unmarked_port(network) {
                foreign.groups.extend(rng.choice(port.groups));
                foreign.server = server.filter(|_| rng.bool());
            }
        }
        13 => cloud.leave_unstarted_server(mark, &host),
        14 => cloud.leave_second_port(&port),
        15..=16 if !has_public => delete_router(site, cloud),
        17..=19 => tidy_up(site, cloud),
        _ => {}
    }
}

/// Neutron allows it only while no public address needs it.
fn delete_router(site: &Site, cloud: &mut Cloud) {
    let own = cloud.own_network(&site.mark);
    let mut ports = cloud
        .networking()
        .ports
        .iter()
        .filter(|it| Some(&it.network) == own.as_ref());
    if ports.all(|it| cloud.public_address_of(&it.id).is_none()) {
        (cloud.networking_mut().routers).retain(|it| it.mark.as_ref() != Some(&site.mark));
    }
}

/// Other people let go of what the cluster needs.
pub fn tidy_up(site: &Site, cloud: &mut Cloud) {
    let mark = &site.mark;
    for port in cloud.networking().ports.clone() {
        if port.owner.is_none() || is_lent(cloud, mark, &port) {
            cloud.delete_port(&port.id);
        }
    }
    let networking = cloud.networking_mut();
    for address in &mut networking.addresses {
        let is_ours =
            |id: &_| (networking.ports.iter()).any(|it| it.id == *id && it.key_for(mark).is_some());
        if owner_of(mark, &address.owner).is_some() {
            address.port.take_if(|id| !is_ours(id));
        }
    }
    for group in &mut networking.groups {
        (group.rules).retain(|it| it.protocol.as_deref() != Some("udp"));
    }
}

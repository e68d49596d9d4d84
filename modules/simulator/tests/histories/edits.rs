//! What operators do to an inventory, and what the world does to a cloud. Names and addresses come
//! from small sets, so that edits collide.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::num::NonZeroUsize;

use fastrand::Rng;
use muster_planner::observed::{Attachment, ServerState};
use muster_planner::plan::Scope;
use muster_simulator::Cloud;

use crate::site::{Machine, Site, Source};

const HOSTS: [&str; 7] = ["n0", "n1", "n2", "n3", "n4", "n5", "n1-n2"];
const LABELS: [&str; 2] = ["data", "scratch"];
const IMAGES: [&str; 3] = ["debian-12", "debian-13", "rocky-10"];

pub fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

pub fn any_host(rng: &mut Rng, site: &Site) -> String {
    rng.choice(site.machines.keys()).unwrap().clone()
}

pub fn edit_inventory(rng: &mut Rng, site: &mut Site, cloud: &Cloud) {
    let host = any_host(rng, site);
    let other = pick(rng, &HOSTS).to_owned();
    let is_new = !site.machines.contains_key(&other);
    let volume = rng.choice(&cloud.observed.volumes).unwrap();
    match rng.u8(..32) {
        0..=3 if is_new => {
            let mut machine = Machine::default();
            edit_machine(rng, &mut machine, site.existing_network, cloud);
            site.machines.insert(other, machine);
        }
        4..=5 if host != site.control => drop(site.machines.remove(&host)),
        6..=8 if is_new => {
            let machine = site.machines.remove(&host).unwrap();
            site.machines.insert(other.clone(), machine);
            if host == site.control {
                site.control = other;
            }
        }
        9 => site.control = host,
        10..=11 => drop(site.replace.insert(host)),
        12..=14 => drop(site.delete_volumes.insert(volume.name.clone())),
        15 => {
            site.absent = true;
            if rng.bool() {
                site.delete_volumes.insert("all".into());
            }
        }
        16 => match rng.u8(..5) {
            0 => site.tld = pick(rng, &["invalid", "example.org"]),
            1 => {
                site.state_size = site.state_size + 20 - 10 * rng.u32(..4).min(site.state_size / 10)
            }
            2 => site.home_is_outside ^= true,
            3 => {
                site.existing_network ^= true;
                site.machines.values_mut().for_each(|it| it.address = None);
            }
            _ => drop(site.delete_volumes.insert("all".into())),
        },
        17 => site.rebuilds_outdated ^= true,
        _ => {
            let machine = site.machines.get_mut(&host).unwrap();
            edit_machine(rng, machine, site.existing_network, cloud);
        }
    }
}

fn edit_machine(rng: &mut Rng, machine: &mut Machine, existing_network: bool, cloud: &Cloud) {
    let label = pick(rng, &LABELS);
    match rng.u8(..14) {
        0..=1 => machine.flavor = pick(rng, &["small", "medium", "large"]),
        2 => machine.image = pick(rng, &IMAGES),
        3 => machine.zone = pick(rng, &[None, Some("east"), Some("west")]),
        4..=5 => {
            let (first, second) = if existing_network {
                (192, 168)
            } else {
                (10, 0)
            };
            let address = IpAddr::from([first, second, 0, rng.u8(2..8)]);
            machine.address = (rng.u8(..4) > 0).then_some(address);
        }
        6..=9 => drop(
            machine
                .volumes
                .insert(label, Source::Size(10 * rng.u32(1..6))),
        ),
        10 => drop(machine.volumes.remove(label)),
        _ => {
            let volume = rng.choice(&cloud.observed.volumes).unwrap();
            let given = pick(rng, &[&volume.name, &volume.id.0]).clone();
            machine.volumes.insert(label, Source::Existing(given));
        }
    }
}

pub fn disturb_cloud(rng: &mut Rng, site: &Site, cloud: &mut Cloud) {
    let (mark, host) = (&site.mark, any_host(rng, site));
    match rng.u8(..20) {
        0..=2 => cloud.set_state(mark, &host, &ServerState::Stopped),
        3 => cloud.set_state(mark, &host, &ServerState::Error("no valid host".into())),
        4..=5 if !cloud.has_networking() => {
            for network in &mut cloud.observed.networks {
                network.up &= network.mark.as_ref() != Some(mark);
            }
        }
        6 => {
            let server = rng.choice(&cloud.observed.servers).unwrap().id.clone();
            let index = rng.usize(..cloud.observed.volumes.len());
            let attachment = &mut cloud.observed.volumes[index].attachment;
            attachment.get_or_insert(Attachment { server, key: None });
        }
        7..=15 => cloud.configure(mark),
        _ => {}
    }
}

pub fn scope(rng: &mut Rng, site: &Site) -> Scope {
    let mut hosts: BTreeSet<_> = (0..rng.u8(1..5)).map(|_| any_host(rng, site)).collect();
    match rng.u8(..10) {
        0..=1 => {
            // Ansible's limit may hold hosts that have left the cluster's groups.
            hosts.insert(pick(rng, &HOSTS).to_owned());
            Scope::Limit(hosts)
        }
        2 => Scope::Rebuild {
            hosts,
            image: rng.bool().then(|| pick(rng, &IMAGES).to_owned()),
            batch_size: NonZeroUsize::new(rng.usize(1..3)).unwrap(),
        },
        _ => Scope::Everything,
    }
}

//! An inventory in a form that is easy to edit at random, and to hold a cloud against.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use muster_inventory::fault::Faults;
use muster_inventory::inventory::{Host, Inventory};
use muster_inventory::spec::{Mark, Spec};
use serde_json::{Value, json};

use crate::networking::site::{Links, SiteNetworks};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEvGOYxw+6xUE/R3K4Se3F4Mm78dmuzpKeN2dvRLJGLn admin";

#[derive(Clone, Debug)]
pub struct Site {
    pub mark: Mark,
    pub cidr: &'static str,
    pub existing_network: bool,
    pub tld: &'static str,
    pub absent: bool,
    pub rebuilds_outdated: bool,
    pub control: String,
    pub machines: BTreeMap<String, Machine>,
    pub state_size: u32,
    pub home_is_outside: bool,
    pub replace: BTreeSet<String>,
    pub delete_volumes: BTreeSet<String>,
    /// `None` on a cloud without networking, where the machines' `links` mean nothing.
    pub networks: Option<SiteNetworks>,
}

#[derive(Clone, Debug)]
pub struct Machine {
    pub flavor: &'static str,
    pub image: &'static str,
    pub zone: Option<&'static str>,
    pub address: Option<IpAddr>,
    pub volumes: BTreeMap<&'static str, Source>,
    pub links: Links,
}

#[derive(Clone, Debug)]
pub enum Source {
    Size(u32),
    Existing(String),
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            flavor: "small",
            image: "debian-13",
            zone: None,
            address: None,
            volumes: BTreeMap::new(),
            links: Links::default(),
        }
    }
}

impl Site {
    pub fn new(name: &str, environment: &str, cidr: &'static str) -> Self {
        let with_data = Machine {
            volumes: [("data", Source::Size(20))].into(),
            ..Machine::default()
        };
        Self {
            mark: Mark {
                cluster_id: name.into(),
                cluster_name: name.into(),
                environment: environment.into(),
            },
            cidr,
            existing_network: false,
            tld: "invalid",
            absent: false,
            rebuilds_outdated: false,
            control: "n0".into(),
            machines: [("n0".into(), Machine::default()), ("n1".into(), with_data)].into(),
            state_size: 20,
            home_is_outside: false,
            replace: BTreeSet::new(),
            delete_volumes: BTreeSet::new(),
            networks: None,
        }
    }

    /// The host's volumes by label, control's own two included.
    pub fn volumes_of(&self, host: &str) -> BTreeMap<&'static str, Source> {
        let mut volumes = self.machines[host].volumes.clone();
        if host == self.control {
            volumes.insert("state", Source::Size(self.state_size));
            if !self.home_is_outside {
                volumes.insert("home", Source::Size(100));
            }
        }
        volumes
    }

    pub fn names_as_existing(&self, name: &str, id: &str) -> bool {
        let mut sources = self.machines.values().flat_map(|it| it.volumes.values());
        sources.any(|it| matches!(it, Source::Existing(given) if given == name || given == id))
    }

    pub fn spec(&self) -> Result<Spec, Faults> {
        let host = |(name, machine): (&String, &Machine)| {
            let group = if *name == self.control {
                "control"
            } else {
                "compute"
            };
            let login = machine.links.is_login.then_some("login");
            let more = self
                .networks
                .iter()
                .map(|it| self.networking_vars(it, &machine.links));
            let vars = [self.vars(machine)].into_iter().chain(more);
            let host = Host {
                groups: login.into_iter().chain([group]).map(Into::into).collect(),
                vars: vars
                    .flat_map(|it| it.as_object().cloned().unwrap())
                    .collect(),
                ..Host::default()
            };
            (name.clone(), host)
        };
        Spec::from_inventory(&Inventory {
            environment: self.mark.environment.clone(),
            hosts: self.machines.iter().map(host).collect(),
            ..Inventory::default()
        })
    }

    fn vars(&self, machine: &Machine) -> Value {
        let volumes = machine.volumes.iter().map(|(label, source)| match source {
            Source::Size(size) => json!({"label": label, "size": size}),
            Source::Existing(given) => json!({"label": label, "existing": given}),
        });
        json!({
            "cluster_name": self.mark.cluster_name,
            "cluster_tld": self.tld,
            "cluster_cidr": self.cidr,
            "cluster_network_name": self.existing_network.then_some("campus"),
            "cluster_ssh_keys": [KEY],
            "cluster_rebuild_outdated": self.rebuilds_outdated,
            "cluster_state": if self.absent { "absent" } else { "present" },
            "cluster_replace": self.replace,
            "cluster_delete_volumes": self.delete_volumes,
            "state_volume_size": self.state_size,
            "home_share": self.home_is_outside.then_some("filer:/homes"),
            "node_flavor_name": machine.flavor,
            "node_image_name": machine.image,
            "node_availability_zone": machine.zone,
            "node_interfaces": [{"fixed_ip": {"ip_address": machine.address}}],
            "node_volumes": Vec::from_iter(volumes),
        })
    }
}

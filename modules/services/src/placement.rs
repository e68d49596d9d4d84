//! Which optional services each node runs.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::inventory::Inventory;
use muster_inventory::spec::Roles;
use muster_inventory::spec::services::{portal_of, way_in};

use crate::catalog::SERVICES;
use crate::service::{Place, Switch};

/// The groups that switch a service on.
pub fn groups() -> BTreeSet<&'static str> {
    let of_each = SERVICES.iter().map(|service| match service.switch {
        Switch::Groups(groups) => groups,
        Switch::AlwaysOn | Switch::RoleAlone => &[],
    });
    of_each.flatten().copied().collect()
}

/// By host.
pub fn of(inventory: &Inventory) -> BTreeMap<String, BTreeSet<String>> {
    let hosts = &inventory.hosts;
    let filled_groups = BTreeSet::from_iter(
        hosts
            .values()
            .flat_map(|host| &host.groups)
            .map(String::as_str),
    );
    let (portal, way_in) = (portal_of(inventory), way_in(inventory));
    let placed = hosts.iter().map(|(name, host)| {
        let services = SERVICES.iter().filter(|service| {
            let Switch::Groups(groups) = service.switch else {
                return false;
            };
            let place = Place {
                roles: Roles::of(&host.groups),
                is_member: groups.iter().any(|group| host.groups.contains(*group)),
                is_way_in: host.groups.contains(way_in),
                serves: portal
                    .filter(|(_, host)| *host == name)
                    .map(|(kind, _)| kind),
                filled_groups: &filled_groups,
            };
            groups.iter().any(|group| filled_groups.contains(group)) && (service.runs_on)(&place)
        });
        (
            name.clone(),
            services.map(|service| service.name.to_owned()).collect(),
        )
    });
    placed.collect()
}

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
    let scheduler = inventory.scheduler();
    let placed = hosts.iter().map(|(name, host)| {
        let services = SERVICES.iter().filter(|service| {
            let Switch::Groups(groups) = service.switch else {
                return false;
            };
            // A group that is there and empty has switched the service off.
            let lacks = |group: &&str| !inventory.groups.contains_key(*group);
            let is_set = |variable: &&str| inventory.variable_names.contains_key(*variable);
            if service.implied_by.iter().any(is_set) && groups.iter().all(lacks) {
                return true;
            }
            let place = Place {
                roles: Roles::of(&host.groups, scheduler),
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn with_site_network(groups: Value, variable: &str) -> Vec<String> {
        let host = |name: &str| {
            let is_member = groups["site_network"][0] == name;
            json!({"groups": Vec::from_iter(is_member.then_some("site_network"))})
        };
        let inventory = json!({
            "hosts": {"a": host("a"), "b": host("b")},
            "groups": groups,
            "variable_names": {variable: "a"},
        });
        let mut placed = of(&serde_json::from_value(inventory).unwrap());
        placed.retain(|_, services| services.contains("site_network"));
        placed.into_keys().collect()
    }

    #[test]
    fn a_sites_repositories_need_no_group_and_a_group_narrows_them() {
        let hosts = |groups| with_site_network(groups, "site_network_repositories");
        assert_eq!(hosts(json!({})), ["a", "b"]);
        assert_eq!(hosts(json!({"site_network": ["b"]})), ["b"]);
        assert!(hosts(json!({"site_network": []})).is_empty());
        assert!(with_site_network(json!({}), "another_variable").is_empty());
    }
}

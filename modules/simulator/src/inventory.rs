//! Enough of Ansible's YAML inventory for scenarios: groups, children, variables and host ranges.

use std::collections::BTreeSet;

use anyhow::Result;
use muster_inventory::inventory::{CLUSTER_GROUPS, Inventory};
use muster_inventory::vars;
use muster_slurm::hostlist;
use serde_json::{Map, Value};

/// What the action plugin would gather. The only template known is one that fails: `{{ name }}`.
pub fn gather(source: &Value, extra_vars: &Map<String, Value>) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    let for_all = entries(&source["all"]["vars"]).collect();
    for (name, group) in entries(source).filter(|(name, _)| name != "all") {
        add_group(&mut inventory, &name, &group, BTreeSet::new(), &for_all)?;
    }
    for (name, host) in &inventory.hosts {
        for group in &host.groups {
            let members = inventory.groups.entry(group.clone()).or_default();
            members.insert(name.clone());
        }
    }
    let hosts = &mut inventory.hosts;
    hosts.retain(|_, host| CLUSTER_GROUPS.iter().any(|it| host.groups.contains(*it)));
    let known = vars::names();
    for (name, host) in hosts {
        host.vars.extend(extra_vars.clone());
        host.vars.retain(|variable, value| {
            let user = inventory.variable_names.entry(variable.clone());
            user.or_insert_with(|| name.clone());
            let undefined = value
                .as_str()
                .and_then(|text| text.strip_prefix("{{ ")?.strip_suffix(" }}"));
            if let Some(undefined) = undefined {
                let message = format!("'{undefined}' is undefined");
                host.unreadable.insert(variable.clone(), message);
            }
            undefined.is_none() && known.contains(variable)
        });
    }
    Ok(inventory)
}

fn add_group(
    inventory: &mut Inventory,
    name: &str,
    group: &Value,
    mut ancestors: BTreeSet<String>,
    inherited: &Map<String, Value>,
) -> Result<()> {
    ancestors.insert(name.to_owned());
    let mut vars = inherited.clone();
    vars.extend(entries(&group["vars"]));
    for (pattern, own) in entries(&group["hosts"]) {
        for host in hostlist::expand(&pattern.replace(':', "-"))? {
            let host = inventory.hosts.entry(host).or_default();
            host.groups.extend(ancestors.clone());
            for (variable, value) in vars.clone() {
                host.vars.entry(variable).or_insert(value);
            }
            host.vars.extend(entries(&own));
        }
    }
    for (child, group) in entries(&group["children"]) {
        add_group(inventory, &child, &group, ancestors.clone(), &vars)?;
        inventory
            .children
            .entry(name.to_owned())
            .or_default()
            .push(child);
    }
    Ok(())
}

fn entries(mapping: &Value) -> impl Iterator<Item = (String, Value)> + use<> {
    mapping.as_object().cloned().into_iter().flatten()
}

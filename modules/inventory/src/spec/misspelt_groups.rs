//! Groups, and files of variables, that Ansible takes and nothing would read.

use crate::fault::Faults;
use crate::inventory::{CLUSTER_GROUPS, Inventory};

/// Below this, one letter turns a word into another: `main` is no slip for `mail`.
const SHORTEST_WITH_SLIPS: usize = 5;

/// `services` are the groups that switch a service on.
pub fn check(inventory: &Inventory, services: &[&str], faults: &mut Faults) {
    let known = [&CLUSTER_GROUPS, services].concat();
    let others = inventory.groups.iter();
    for (name, hosts) in others.filter(|(name, _)| !known.contains(&name.as_str())) {
        for meant in &known {
            let is_same = folded(name) == folded(meant);
            if !is_same && !is_slip(name, meant) {
                continue;
            }
            let members = inventory.groups.get(*meant);
            // A name that is merely close may be the site's own, so it counts only where something is lost.
            let is_lost = |host: &&String| match (is_same, CLUSTER_GROUPS.contains(meant)) {
                (true, _) => members.is_none_or(|it| !it.contains(*host)),
                (false, true) => !inventory.hosts.contains_key(*host),
                (false, false) => {
                    inventory.hosts.contains_key(*host) && members.is_none_or(|it| it.is_empty())
                }
            };
            let problem = format!(
                "Muster reads only the group `{meant}`, spelt so; rename this one to that, or to \
                 something unlike it if it is your own"
            );
            for host in hosts.iter().filter(is_lost) {
                faults.add_for(host, &format!("group {name}"), &problem);
            }
        }
    }
    check_files(inventory, faults);
}

fn check_files(inventory: &Inventory, faults: &mut Faults) {
    for file in &inventory.variable_files {
        let (kind, names) = match file.of_group {
            true => ("group", Vec::from_iter(inventory.groups.keys())),
            false => ("host", Vec::from_iter(inventory.hosts.keys())),
        };
        if names.contains(&&file.name) {
            continue;
        }
        let wanted = folded(&file.name);
        if let Some(meant) = names.iter().find(|name| folded(name) == wanted) {
            let problem = format!("Ansible does not read this for the {kind} `{meant}`; rename it");
            faults.add(&file.path, problem);
        }
    }
}

fn folded(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

/// `compute2` is a group of its own.
fn is_slip(name: &str, meant: &str) -> bool {
    meant.len() >= SHORTEST_WITH_SLIPS
        && !name.ends_with(|c: char| c.is_ascii_digit())
        && strsim::osa_distance(&folded(name), &folded(meant)) == 1
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn faults(groups: Value, files: Value) -> String {
        let hosts = json!({"control-0": {}, "cpu-0": {}});
        let mut inventory = json!({"hosts": hosts, "groups": groups, "variable_files": files});
        inventory["groups"]["control"] = json!(["control-0"]);
        inventory["groups"]["compute"] = json!(["cpu-0"]);
        let mut faults = Faults::default();
        check(
            &serde_json::from_value(inventory).unwrap(),
            &[
                "dns",
                "fail2ban",
                "logs",
                "mail",
                "monitoring",
                "openondemand",
                "portal",
                "site_network",
                "software",
            ],
            &mut faults,
        );
        faults.in_short()
    }

    #[test]
    fn a_group_whose_hosts_would_be_left_out_is_refused() {
        for (name, host, meant) in [
            ("Compute", "gpu-0", "compute"),
            ("computes", "gpu-0", "compute"),
            ("comptue", "gpu-0", "compute"),
            ("LOGIN", "control-0", "login"),
            ("DNS", "control-0", "dns"),
            ("site-network", "cpu-0", "site_network"),
            ("open_ondemand", "control-0", "openondemand"),
            ("monitering", "control-0", "monitoring"),
        ] {
            let said = faults(json!({name: [host]}), json!([]));
            assert!(
                said.starts_with(&format!(
                    "group {name}: Muster reads only the group `{meant}`"
                )),
                "{name}"
            );
        }
    }

    #[test]
    fn a_sites_own_groups_are_left_alone() {
        let groups = json!({
            "Compute": ["cpu-0"], "computes": ["cpu-0"], "compute2": ["web"], "main": ["cpu-0"],
            "portals": ["web"], "Login": [],
        });
        assert_eq!(faults(groups, json!([])), "");
    }

    #[test]
    fn a_file_of_variables_that_misses_its_group_or_host_is_refused() {
        let said = |name, of_group| {
            faults(
                json!({}),
                json!([{"path": "a file", "name": name, "of_group": of_group}]),
            )
        };
        assert!(said("Compute", true).contains("the group `compute`"));
        assert!(said("cpu_0", false).contains("the host `cpu-0`"));
        assert_eq!(said("compute", true) + &said("gone-0", false), "");
    }
}

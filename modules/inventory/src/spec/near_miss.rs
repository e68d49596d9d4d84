//! Misspelt variables. Other roles use the same prefixes, so only a name very like one of
//! Muster's counts.

use crate::fault::Faults;
use crate::inventory::Inventory;
use crate::vars;

pub(super) fn check(inventory: &Inventory, faults: &mut Faults) {
    check_against(inventory, &vars::names(), |_| false, faults);
}

/// Finds slips for the `known` names. `is_taken` tells the names that stand for something else.
pub fn check_against(
    inventory: &Inventory,
    known: &[String],
    is_taken: impl Fn(&str) -> bool,
    faults: &mut Faults,
) {
    let own = inventory.own_variables();
    for (name, host) in &inventory.variable_names {
        if let Some(meant) = meant(name, known).filter(|_| !is_taken(name) && !own.contains(name)) {
            let problem = format!(
                "there is no such variable; did you mean {meant}? If it is your own, list it in cluster_own_variables"
            );
            faults.add_for(host, name, problem);
        }
    }
}

fn meant<'a>(name: &str, known: &'a [String]) -> Option<&'a str> {
    let distance = |known: &String| strsim::osa_distance(name, known);
    let nearest = known.iter().min_by_key(|known| distance(known))?;
    // One letter turns a short word into another: `cluster_ip` is no slip for `cluster_id`.
    let slips = match nearest.split_once('_')?.1.len() {
        ..=3 => 0,
        4..=9 => 1,
        _ => 2,
    };
    (1..=slips).contains(&distance(nearest)).then_some(nearest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn catches_slips_and_leaves_other_roles_variables() {
        let known = vars::names();
        assert_eq!(meant("node_flavour_name", &known), Some("node_flavor_name"));
        assert_eq!(meant("cluster_ssh_key", &known), Some("cluster_ssh_keys"));
        assert_eq!(meant("custer_name", &known), Some("cluster_name"));
        for other in [
            "cluster_name",
            "cluster_ip",
            "cluster_type",
            "node_port",
            "node_exporter_port",
            "cluster_network",
        ] {
            assert_eq!(meant(other, &known), None, "{other}");
        }
    }
}

//! The checks on cluster-wide variables.

pub(super) mod partitions;
pub(super) mod security;

use ipnet::Ipv4Net;
use muster_protocol::public_keys;
use ssh_key::authorized_keys::Entry;

use super::model::Mark;
use super::text::{is_domain, is_label, is_word, trimmed};
use crate::fault::Faults;
use crate::inventory::Inventory;
use crate::vars::{ClusterVars, Provider};

pub fn is_cluster_name(name: &str) -> bool {
    is_label(name) && name.len() <= 40
}

pub(super) fn mark(vars: &ClusterVars, environment: &str, faults: &mut Faults) -> Mark {
    let given = trimmed(&vars.cluster_name);
    let name = given.clone().unwrap_or_else(|| environment.to_owned());
    if !is_cluster_name(&name) {
        let origin = if given.is_none() {
            ", the environment's name,"
        } else {
            ""
        };
        let problem = format!(
            "{name:?}{origin} will not do; set it to at most 40 of a-z, 0-9 and inner hyphens"
        );
        faults.add("cluster_name", problem);
    }
    let id = trimmed(&vars.cluster_id);
    if id
        .as_ref()
        .is_some_and(|id| !is_word(id, "-_.") || id.len() > 40)
    {
        faults.add(
            "cluster_id",
            "use at most 40 letters, digits, dots, hyphens and underscores",
        );
    }
    Mark {
        cluster_id: id.unwrap_or_else(|| name.clone()),
        cluster_name: name,
        environment: environment.to_owned(),
    }
}

pub(super) fn check(vars: &ClusterVars, inventory: &Inventory, faults: &mut Faults) {
    if !is_domain(&vars.cluster_tld) {
        faults.add(
            "cluster_tld",
            "use a lower-case domain, such as example.org",
        );
    }
    let admin = &vars.cluster_admin_user;
    let starts_well = admin.starts_with(|c: char| c.is_ascii_lowercase());
    let taken = ["root", "slurm", "munge", "mysql", "state"].contains(&admin.as_str());
    if !starts_well || !is_word(admin, "-_") || admin.len() > 32 || taken {
        faults.add(
            "cluster_admin_user",
            "use a name of its own, such as muster: a letter, then letters, digits, - and _",
        );
    }
    for host in &vars.cluster_replace {
        if !inventory.hosts.contains_key(host) {
            faults.add(
                "cluster_replace",
                format!("{host} is not a host of this cluster; use its name in the inventory"),
            );
        }
    }
    let is_share = |share: &String| share.contains(":/") && is_word(share, "-_.:/[]");
    if !vars.home_share.iter().all(is_share) {
        faults.add("home_share", "write it as server:/path");
    }
}

pub(super) fn admin_keys(vars: &ClusterVars, faults: &mut Faults) -> Vec<String> {
    let (mut keys, mut has_faulty) = (Vec::new(), false);
    for (index, text) in vars.cluster_ssh_keys.iter().enumerate() {
        match public_keys::lines(text, |line| line.parse::<Entry>().is_ok()) {
            Ok(lines) => keys.extend(lines),
            Err(problem) => {
                faults.add(
                    &format!("cluster_ssh_keys[{index}]"),
                    format!("this {problem}"),
                );
                has_faulty = true;
            }
        }
    }
    let needs_one = vars.cluster_key_pair.is_none() && vars.cluster_provider != Provider::None;
    if keys.is_empty() && !has_faulty && needs_one {
        faults.add(
            "cluster_ssh_keys",
            "nobody could log in; list at least one public key",
        );
    }
    keys
}

pub(super) fn cidr(vars: &ClusterVars, faults: &mut Faults) -> Option<Ipv4Net> {
    let cidr = trimmed(&vars.cluster_cidr)?.parse::<Ipv4Net>().ok();
    let cidr = cidr.filter(|cidr| *cidr == cidr.trunc() && (8..=29).contains(&cidr.prefix_len()));
    if cidr.is_none() {
        faults.add(
            "cluster_cidr",
            "use an IPv4 subnet from /8 to /29, such as 10.20.0.0/22",
        );
    }
    cidr
}

//! The cluster that the inventory asks for, validated and with every default filled in.

mod builder;
mod cluster;
mod existing;
mod file_servers;
pub mod misspelt_groups;
mod model;
pub mod near_miss;
mod node;
mod provider;
mod read;
mod rule;
pub mod services;
mod shares;
mod text;
mod without_slurm;

use std::collections::{BTreeMap, BTreeSet};

use crate::fault::Faults;
use crate::inventory::{CONTROL, Inventory, MOST_HOSTS};
use crate::vars::Provider;
use cluster::{partitions, security};
use provider::{foreign, local, none, openstack, opentofu};

pub use builder::BUILDER;
pub use cluster::is_cluster_name;
pub use cluster::security::{CLUSTER_GROUP, LOGIN_GROUP};
pub use existing::ITS_OWN;
pub use model::*;
pub use node::volumes::sizes as volume_sizes;
pub use provider::openstack::{LONGEST_TEXT, OWN_METADATA};
pub use rule::{Remote, Rule};
pub use shares::SHARES;
pub use text::{is_domain, is_label, is_word};

/// What kept a cluster from being made must not keep it from being removed.
const ONLY_TO_CREATE: [&str; 5] = [
    "cluster_name",
    "cluster_ssh_keys",
    "node_flavor_name",
    "node_fqdn",
    "node_image_name",
];

impl Spec {
    pub fn from_inventory(inventory: &Inventory) -> Result<Self, Faults> {
        let control = control_host(inventory)?;
        let (mut unread, mut faults) = (Faults::default(), Faults::default());
        near_miss::check(inventory, &mut faults);
        let (mut vars, mut node_vars) = read::variables(inventory, control, &mut unread);
        foreign::refuse(&vars, &node_vars, &mut faults);
        let unused = (vars.cluster_provider == Provider::None)
            .then(|| none::adapt(&mut vars, &mut node_vars, &mut faults));
        existing::adapt(&mut vars, &mut node_vars, control, &mut faults);
        let ignored = match vars.cluster_provider {
            Provider::None => unused.unwrap_or_default(),
            Provider::Local => local::adapt(&mut vars, &mut node_vars, &mut faults),
            Provider::Openstack => {
                openstack::check(&vars, &inventory.environment, &node_vars, &mut faults);
                BTreeSet::new()
            }
            Provider::Aws | Provider::Gcp | Provider::Azure => {
                opentofu::adapt(&mut vars, &mut node_vars, &mut faults)
            }
        };
        let way_in = services::way_in(inventory);
        let mark = cluster::mark(&vars, &inventory.environment, &mut faults);
        cluster::check(&vars, inventory, &mut faults);
        let mut nodes: BTreeMap<_, _> = node_vars
            .into_iter()
            .map(|(name, own)| {
                let host = &inventory.hosts[&name];
                let node = node::resolve(
                    &name,
                    host,
                    host.groups.contains(way_in),
                    own,
                    &vars,
                    &mark,
                    &mut faults,
                );
                (name, node)
            })
            .collect();
        node::check_together(&nodes, &mut faults);
        let file_server = file_servers::assign(&mut nodes, control, &mut faults);
        services::assign(&mut nodes, inventory, &mut faults);
        opentofu::check_gpus_counted(vars.cluster_provider, &nodes, &mut faults);
        opentofu::check_pool(vars.cluster_provider, &nodes, &mut faults);
        let has_portal = nodes.values().any(Node::is_portal);
        let spec = Self {
            admin_keys: cluster::admin_keys(&vars, &mut faults),
            cidr: cluster::cidr(&vars, &mut faults),
            security_groups: security::groups(
                &vars.cluster_security_groups,
                has_portal,
                &mut faults,
            ),
            partitions: partitions::resolve(&vars.cluster_partitions, inventory, &mut faults),
            exports: file_servers::exports(&nodes, inventory, &mut faults),
            shares: shares::resolve(&vars, &mut faults),
            released: inventory.released(),
            control: control.to_owned(),
            file_server,
            mark,
            vars,
            nodes,
            ignored,
        };
        shares::check_unhidden(&spec.shares, &spec.nodes, &spec.exports, &mut faults);
        existing::check_hybrid(&spec, &mut faults);
        without_slurm::check(&spec, inventory, &mut faults);
        if spec.is_absent() {
            faults.forget(&ONLY_TO_CREATE);
        } else {
            misspelt_groups::check(inventory, &[], &mut faults);
        }
        unread.and_unexplained(faults, control).or(spec)
    }
}

/// An inventory that is incomplete must never read as a cluster whose hosts were removed.
fn control_host(inventory: &Inventory) -> Result<&str, Faults> {
    let mut faults = Faults::default();
    for source in &inventory.unparsed {
        faults.add(
            source,
            "Ansible could not parse this inventory source (see its warning above), so any hosts \
             in it would read as removed. Mend it (an INI file must be saved without a byte order mark); \
             if it is not an inventory, move it elsewhere",
        );
    }
    if let Some(count) = inventory.too_many {
        let problem = format!(
            "it has {count} hosts, and a cluster takes {MOST_HOSTS}; check the ranges in their names"
        );
        faults.add("the inventory", problem);
    }
    let hosts = faults.or(&inventory.hosts)?.iter();
    let controls = hosts.filter(|(_, host)| host.groups.contains(CONTROL));
    let controls: Vec<_> = controls.map(|(name, _)| name.as_str()).collect();
    let problem = match controls[..] {
        [one] => return Ok(one),
        [] => "it has no host; check the inventory given with -i. \
               To remove a cluster, keep its hosts and set cluster_state: absent"
            .to_owned(),
        _ => format!("it holds {}; keep one host", controls.join(" and ")),
    };
    let mut faults = Faults::one("group control", problem);
    misspelt_groups::check(inventory, &[], &mut faults);
    Err(faults)
}

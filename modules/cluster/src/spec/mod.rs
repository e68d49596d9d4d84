//! The cluster that the inventory asks for, validated and with every default filled in.

mod builder;
mod cluster;
mod interfaces;
mod line_breaks;
mod local;
mod misspelt_groups;
mod near_miss;
mod node;
mod openstack;
mod opentofu;
mod partitions;
mod read;
mod security;
pub mod services;
mod text;
mod volumes;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use ipnet::Ipv4Net;
use muster_slurm::layout::Partition;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use builder::BUILDER;
pub use cluster::is_cluster_name;
pub use interfaces::{Interface, Public};
pub use line_breaks::ONE_LINE_VARIABLES;
pub use openstack::{LONGEST_TEXT, OWN_METADATA};
pub use security::{CLUSTER_GROUP, LOGIN_GROUP};
pub use text::{is_domain, is_label, is_word};
pub use volumes::sizes as volume_sizes;

use crate::fault::Faults;
use crate::inventory::{CONTROL, Inventory, LOGIN, MOST_HOSTS};
use crate::observed::Mark;
use crate::vars::{ClusterVars, Filesystem, ImagePlan, Provider, SecurityGroup, State};

pub const STATE_LABEL: &str = "state";
pub const HOME_LABEL: &str = "home";
/// The cluster's volumes that every node mounts, each at `/LABEL`.
pub const SHARED_LABELS: [&str; 3] = [HOME_LABEL, "project", "scratch"];

// The keys of a placement.
pub const ZONE: &str = "node_availability_zone";
pub const SERVER_GROUP: &str = "node_server_group";
pub const CONFIG_DRIVE: &str = "node_config_drive";
pub const ROOT_SIZE: &str = "node_root_volume.size";
pub const ROOT_TYPE: &str = "node_root_volume.type";
pub const SPOT_EVICTION: &str = "node_spot.eviction";
pub const SPOT_PRICE: &str = "node_spot.max_price";
pub const EFA: &str = "node_efa";
pub const PLACEMENT_GROUP: &str = "node_placement_group";
pub const GPU_TYPE: &str = "node_gpu_type";

/// What kept a cluster from being made must not keep it from being removed.
const ONLY_TO_CREATE: [&str; 5] = [
    "cluster_name",
    "cluster_ssh_keys",
    "node_flavor_name",
    "node_fqdn",
    "node_image_name",
];

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Spec {
    pub mark: Mark,
    /// The settings that need no resolving; the fields below replace the rest.
    pub vars: ClusterVars,
    pub admin_keys: Vec<String>,
    pub cidr: Option<Ipv4Net>,
    pub security_groups: Vec<SecurityGroup>,
    pub control: String,
    pub nodes: BTreeMap<String, Node>,
    pub partitions: Vec<Partition>,
    /// Variables that are set, and mean nothing to this provider.
    pub ignored: BTreeSet<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Node {
    pub name: String,
    pub fqdn: String,
    pub roles: Roles,
    /// Its server is control's to make and delete.
    pub pool: bool,
    pub image: Pick,
    pub flavor: Pick,
    /// The address that the inventory fixes on the access interface.
    pub address: Option<IpAddr>,
    /// The access interface comes first.
    pub interfaces: Vec<Interface>,
    pub public: Public,
    pub metadata: BTreeMap<String, String>,
    pub volumes: Vec<NodeVolume>,
    pub user_data: Map<String, Value>,
    /// What a cloud fixes when it creates a server, by variable name.
    pub placement: BTreeMap<String, String>,
    pub features: Vec<String>,
    pub gpus: Option<u32>,
    pub mig: BTreeMap<String, u32>,
    /// The parts of optional services that it runs.
    pub services: BTreeSet<String>,
    pub image_plan: Option<ImagePlan>,
    /// Its `tf_host_templates`.
    #[serde(default)]
    pub templates: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Roles {
    pub control: bool,
    pub login: bool,
    pub compute: bool,
}

impl Roles {
    pub fn slurm(self) -> bool {
        self.control || self.login || self.compute
    }

    pub fn only_compute(self) -> bool {
        self.compute && !self.login && !self.control
    }
}

/// How an image or flavor is chosen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Pick {
    Name(String),
    Id(String),
    Pattern(String),
    NameOrId(String),
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Name(text) | Self::Id(text) | Self::Pattern(text) | Self::NameOrId(text)) = self;
        f.write_str(text)
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct NodeVolume {
    pub key: VolumeKey,
    pub source: VolumeSource,
    pub mount_point: String,
    pub filesystem: Option<Filesystem>,
    pub mount_options: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum VolumeSource {
    Own {
        size_gb: u32,
        kind: Option<String>,
        description: Option<String>,
    },
    Existing(String),
}

/// A volume's identity within its cluster. The cluster's own have no host, so they follow control.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct VolumeKey {
    pub host: Option<String>,
    pub label: String,
}

impl VolumeKey {
    pub fn name(&self, cluster: &str) -> String {
        match &self.host {
            Some(host) => format!("{cluster}-{host}-{}", self.label),
            None => format!("{cluster}-{}", self.label),
        }
    }

    pub fn is_shared(&self) -> bool {
        SHARED_LABELS.iter().any(|label| self.is_clusters(label))
    }

    pub fn is_clusters(&self, label: &str) -> bool {
        self.host.is_none() && self.label == label
    }
}

impl Spec {
    pub fn from_inventory(inventory: &Inventory) -> Result<Self, Faults> {
        let control = control_host(inventory)?;
        let (mut unread, mut faults) = (Faults::default(), Faults::default());
        near_miss::check(inventory, &mut faults);
        let (mut vars, mut node_vars) = read::variables(inventory, control, &mut unread);
        opentofu::refuse_foreign(&vars, &node_vars, &mut faults);
        let ignored = match vars.cluster_provider {
            Provider::Local => local::adapt(&mut vars, &mut node_vars, &mut faults),
            Provider::Openstack => {
                openstack::check(&vars, &inventory.environment, &node_vars, &mut faults);
                BTreeSet::new()
            }
            _ => opentofu::adapt(&mut vars, &mut node_vars, &mut faults),
        };
        let has_login = inventory.hosts.values().any(|it| it.groups.contains(LOGIN));
        let way_in = if has_login { LOGIN } else { CONTROL };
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
        services::assign(&mut nodes, inventory, way_in, &mut faults);
        if vars.cluster_provider == Provider::Azure {
            opentofu::check_gpus_counted(&nodes, &mut faults);
        }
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
            control: control.to_owned(),
            mark,
            vars,
            nodes,
            ignored,
        };
        if spec.is_absent() {
            faults.forget(&ONLY_TO_CREATE);
        } else {
            misspelt_groups::check(inventory, &mut faults);
            line_breaks::check(inventory, &mut faults);
        }
        unread.and_unexplained(faults, control).or(spec)
    }

    pub fn name(&self) -> &str {
        &self.mark.cluster_name
    }

    pub fn domain(&self) -> String {
        format!("{}.{}", self.name(), self.vars.cluster_tld)
    }

    pub fn has_own_network(&self) -> bool {
        let mut interfaces = self.nodes.values().flat_map(|node| &node.interfaces);
        interfaces.any(|interface| interface.network.is_none())
    }

    pub fn pool(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.pool)
    }

    pub fn is_in_pool(&self, host: &str) -> bool {
        self.nodes.get(host).is_some_and(|node| node.pool)
    }

    pub fn is_absent(&self) -> bool {
        self.vars.cluster_state == State::Absent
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
    misspelt_groups::check(inventory, &mut faults);
    Err(faults)
}

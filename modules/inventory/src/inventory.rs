//! The inventory as the action plugin gathers it: templates are rendered, nothing is judged yet.

use std::collections::{BTreeMap, BTreeSet};

use muster_protocol::args::Reader;
use muster_slurm::hostlist;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::vars::{ClusterVars, Scheduler, State};

pub const CONTROL: &str = "control";
pub const LOGIN: &str = "login";
pub const COMPUTE: &str = "compute";
pub const RDMA: &str = "rdma";
/// Its hosts have left the cluster, and `adhoc/release.yml` takes Muster off them.
pub const RELEASED: &str = "released";
pub const NFS_SERVER: &str = "nfs_server";
pub const ADDITIONAL: &str = "additional";

/// Above this, the action plugin only counts the hosts.
pub const MOST_HOSTS: usize = 20_000;

/// A host is the cluster's when it is in one of these groups.
pub const CLUSTER_GROUPS: [&str; 5] = [CONTROL, LOGIN, COMPUTE, NFS_SERVER, ADDITIONAL];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Inventory {
    /// The name of the environment's folder.
    pub environment: String,
    /// The sources that Ansible could not parse, and went on without.
    pub unparsed: Vec<String>,
    pub hosts: BTreeMap<String, Host>,
    /// How many it has, when they are too many to be read.
    pub too_many: Option<usize>,
    /// The hosts of every group, the site's own too.
    pub groups: BTreeMap<String, BTreeSet<String>>,
    /// What is in the sources' `group_vars` and `host_vars`.
    pub variable_files: Vec<VariableFile>,
    /// The child groups of each of the cluster's groups, as they are written.
    pub children: BTreeMap<String, Vec<String>>,
    /// Every variable name in use, with a host that has it.
    pub variable_names: BTreeMap<String, String>,
    /// The hosts that `--limit` leaves.
    pub limit: Option<BTreeSet<String>>,
}

impl Inventory {
    /// One of the cluster's variables as control has it, for what must be known although the rest has faults.
    fn on_control(&self, variable: &str) -> ClusterVars {
        let control = self.hosts.values().find(|it| it.groups.contains(CONTROL));
        let given = control.and_then(|host| host.vars.get_key_value(variable));
        let given = given.map(|(name, value)| (name.clone(), value.clone()));
        let reading = Reader::default().read(Map::from_iter(given));
        reading.value.unwrap_or_default()
    }

    pub fn own_variables(&self) -> Vec<String> {
        self.on_control("cluster_own_variables")
            .cluster_own_variables
    }

    pub fn released(&self) -> BTreeSet<String> {
        self.groups.get(RELEASED).cloned().unwrap_or_default()
    }

    pub fn scheduler(&self) -> Scheduler {
        self.on_control("cluster_scheduler").cluster_scheduler
    }

    pub fn is_absent(&self) -> bool {
        self.on_control("cluster_state").cluster_state == State::Absent
    }

    /// Hooks may have hosts of their own, so these are no fault; but a group may only lack its parent.
    pub fn note_on_other_hosts(&self) -> Option<String> {
        let (hosts, released) = (
            BTreeSet::from_iter(self.groups.values().flatten()),
            self.released(),
        );
        let others = hosts.into_iter().filter(|it| {
            !self.hosts.contains_key(*it) && *it != "localhost" && !released.contains(*it)
        });
        let others = Vec::from_iter(others);
        (!others.is_empty()).then(|| {
            format!(
                "Not part of the cluster, being in none of the groups {}: {}",
                CLUSTER_GROUPS.join(", "),
                hostlist::fold(others)
            )
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct VariableFile {
    pub path: String,
    /// Of the group or host that Ansible reads it for.
    pub name: String,
    pub of_group: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Host {
    /// Its groups and all their ancestors.
    pub groups: BTreeSet<String>,
    /// Only Muster's own variables.
    pub vars: Map<String, Value>,
    /// The variables whose templates failed, with Ansible's message.
    pub unreadable: BTreeMap<String, String>,
}

//! All that a service may know when it compiles for one node.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;
use std::rc::Rc;

use muster_inventory::vars::HOMES;
use muster_planner::resolved::cloud_shares::CloudShare;
use muster_planner::resolved::{ClusterValues, NodeValues};
use muster_requests::cluster_secrets::Secrets;
use muster_requests::node_facts::Facts;
use muster_requests::node_service::{self, File};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::distributions::{Distribution, Maker, Packages, SCHEDMD, Slurm};
use crate::settings::Variables;

/// The services that bring users whom the inventory does not list.
pub const DIRECTORIES: [&str; 3] = ["sssd", "directory", "freeipa"];

/// What is known of the whole cluster.
pub struct Site<'a> {
    /// `None` for hosts that are no cluster's.
    pub cluster: Option<&'a ClusterValues>,
    pub control: &'a str,
    /// The names of all hosts.
    pub hosts: &'a BTreeSet<String>,
    pub variables: &'a Variables,
    /// Of the nodes that have answered.
    pub facts: &'a BTreeMap<String, Facts>,
    /// `None` until the state volume is mounted.
    pub secrets: Option<&'a Secrets>,
    /// `None` while one of them is not ready.
    pub cloud_shares: Option<&'a [CloudShare]>,
    /// What the deploy host has read from `basic_users_home_files`.
    pub home_files: &'a [File],
    /// A hook may yet install the programs that Slurm's settings name.
    pub may_install_programs: bool,
}

/// What a service needs and cannot have yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lacks {
    Cluster,
    Facts,
    Secrets,
    Shares,
    /// One of its variables cannot be rendered yet.
    Variables,
}

impl fmt::Display for Lacks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cluster => "a cluster",
            Self::Facts => "the nodes' facts",
            Self::Secrets => "the secrets on the state volume",
            Self::Shares => "one of cluster_shares, which provision.yml makes",
            Self::Variables => "variables that cannot be rendered yet",
        })
    }
}

pub struct Context<'a> {
    pub site: &'a Site<'a>,
    pub node: &'a NodeValues,
}

impl<'a> Context<'a> {
    pub fn cluster(&self) -> Result<&'a ClusterValues, Lacks> {
        self.site.cluster.ok_or(Lacks::Cluster)
    }

    pub fn control_address(&self) -> Result<IpAddr, Lacks> {
        self.cluster()?.control_address.ok_or(Lacks::Cluster)
    }

    /// Where every node has the homes.
    pub fn homes(&self) -> &'a str {
        self.site.cluster.map_or(HOMES, |cluster| &cluster.homes)
    }

    /// Whether it holds the cluster's shared volumes.
    pub fn is_file_server(&self) -> bool {
        self.site
            .cluster
            .is_some_and(|cluster| cluster.file_server == self.node.name)
    }

    pub fn facts(&self) -> Result<&'a Facts, Lacks> {
        self.site.facts.get(&self.node.name).ok_or(Lacks::Facts)
    }

    pub fn distribution(&self) -> Result<&'static Distribution, Lacks> {
        Ok(Distribution::of(self.facts()?.family))
    }

    pub fn slurm(&self) -> Result<&'static Slurm, Lacks> {
        Ok(match self.own_settings::<Packages>()?.slurm_packages {
            Maker::Distribution => &self.distribution()?.slurm,
            Maker::Schedmd => &SCHEDMD,
        })
    }

    /// A request for the packages that every node of Slurm's has, and for more.
    pub fn slurm_software(
        &self,
        more: impl Fn(&Slurm) -> Vec<&'static str>,
    ) -> Result<node_service::Args, Lacks> {
        let slurm = self.slurm()?;
        let strings = |names: &[&str]| names.iter().map(|it| it.to_string()).collect();
        Ok(node_service::Args {
            packages: strings(&[slurm.common, &more(slurm)].concat()),
            accounts: strings(slurm.accounts),
            ..Default::default()
        })
    }

    pub fn secrets(&self) -> Result<&'a Secrets, Lacks> {
        self.cluster()?;
        self.site.secrets.ok_or(Lacks::Secrets)
    }

    pub fn cloud_shares(&self) -> Result<&'a [CloudShare], Lacks> {
        self.site.cloud_shares.ok_or(Lacks::Shares)
    }

    /// Whether this node runs that optional service.
    pub fn runs(&self, service: &str) -> bool {
        self.node.services.contains(service)
    }

    /// Whether any node does.
    pub fn cluster_runs(&self, service: &str) -> bool {
        (self.site.cluster).is_some_and(|cluster| cluster.services.contains(service))
    }

    pub fn has_directory(&self) -> bool {
        DIRECTORIES.iter().any(|it| self.cluster_runs(it))
    }

    /// For an LDAP directory, the site's or the cluster's own.
    pub fn runs_sssd(&self) -> bool {
        self.runs("sssd") || self.runs("directory_client")
    }

    /// With the line that names the node's Python.
    pub fn python_script(&self, source: &str) -> Result<String, Lacks> {
        Ok(format!("#!{} -I\n{source}", self.facts()?.family.python()))
    }

    pub(crate) fn own_settings<T>(&self) -> Result<Rc<T>, Lacks>
    where
        T: DeserializeOwned + JsonSchema + Default + 'static,
    {
        self.settings_of(&self.node.name)
    }

    pub fn settings_of<T>(&self, host: &str) -> Result<Rc<T>, Lacks>
    where
        T: DeserializeOwned + JsonSchema + Default + 'static,
    {
        let reading = self.site.variables.read::<T>(host);
        reading
            .is_complete
            .then_some(reading.settings)
            .ok_or(Lacks::Variables)
    }
}

//! The list of services, and what can be asked of each without knowing its type.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use muster_planner::resolved::{ClusterValues, NodeValues};
use muster_protocol::docs;
use muster_protocol::faults::Faults;
use muster_requests::node_service;
use serde_json::Value;

use crate::base::slurm::{controller, daemons, policy, scripts, stopped};
use crate::base::{
    agent, apparmor, basic_users, chrony, dhcp_time, drift, etc_hosts, eviction, firewall, health,
    late_mounts, login_limits, mariadb, metadata_guard, munge, neighbours, nfs, quotas, routes,
    secrets, site_services, slurmdbd, sshd, system, takeover, volumes,
};
use crate::context::{Context, Lacks};
use crate::manifest::Manifest;
use crate::optional::{
    backup, cvmfs, directory, directory_homes, dns, fail2ban, freeipa, hpctests, logs, mail, mfa,
    monitoring, nvidia, openondemand, portal, rdma, site_network, software, sssd, zenith_proxy,
};
use crate::service::{Compiled, Place, Service, Switch};
use crate::settings::{Variables, names_of};

/// Within a phase, a node's requests are in this order.
pub static SERVICES: LazyLock<Vec<Listed>> = LazyLock::new(|| {
    vec![
        listed::<takeover::Takeover>(),
        listed::<site_network::SiteNetwork>(),
        listed::<system::System>(),
        listed::<apparmor::AppArmor>(),
        listed::<firewall::Firewall>(),
        listed::<metadata_guard::MetadataGuard>(),
        listed::<volumes::Volumes>(),
        listed::<secrets::Secrets>(),
        listed::<sshd::Sshd>(),
        listed::<dns::Dns>(),
        listed::<etc_hosts::EtcHosts>(),
        listed::<chrony::Chrony>(),
        listed::<dhcp_time::DhcpTime>(),
        listed::<neighbours::Neighbours>(),
        listed::<routes::Routes>(),
        listed::<nfs::Nfs>(),
        listed::<late_mounts::LateMounts>(),
        listed::<logs::Logs>(),
        listed::<directory::Directory>(),
        listed::<sssd::Sssd>(),
        listed::<sssd::DirectoryClient>(),
        listed::<freeipa::FreeIpa>(),
        listed::<basic_users::BasicUsers>(),
        listed::<login_limits::LoginLimits>(),
        listed::<quotas::Quotas>(),
        listed::<munge::Munge>(),
        listed::<policy::Command>(),
        listed::<health::Health>(),
        listed::<eviction::Eviction>(),
        listed::<drift::Drift>(),
        listed::<controller::Reserve>(),
        listed::<directory_homes::DirectoryHomes>(),
        listed::<directory_homes::DirectoryLogin>(),
        listed::<software::Software>(),
        listed::<cvmfs::Squid>(),
        listed::<cvmfs::Cvmfs>(),
        listed::<rdma::Rdma>(),
        listed::<nvidia::Nvidia>(),
        listed::<mariadb::Mariadb>(),
        listed::<slurmdbd::Slurmdbd>(),
        listed::<mfa::Mfa>(),
        listed::<policy::Accounts>(),
        listed::<mail::Mail>(),
        listed::<agent::Agent>(),
        listed::<controller::Controller>(),
        listed::<site_services::SiteServices>(),
        listed::<scripts::Scripts>(),
        listed::<daemons::Daemons>(),
        listed::<policy::Policy>(),
        listed::<stopped::Stopped>(),
        listed::<monitoring::Exporter>(),
        listed::<portal::jupyter::Jupyter>(),
        listed::<monitoring::Monitoring>(),
        listed::<portal::subdomains::Issuer>(),
        listed::<portal::subdomains::Fetcher>(),
        listed::<portal::hub::Hub>(),
        listed::<portal::proxy::Proxy>(),
        listed::<openondemand::OpenOnDemand>(),
        listed::<fail2ban::Fail2ban>(),
        listed::<backup::Backup>(),
        listed::<hpctests::Hpctests>(),
        listed::<zenith_proxy::ZenithProxy>(),
    ]
});

type Elsewhere = Vec<(String, &'static str)>;

pub struct Listed {
    pub role: &'static str,
    pub name: &'static str,
    pub(crate) also_of: &'static [&'static str],
    pub(crate) switch: Switch,
    needs_slurm: bool,
    pub(crate) implied_by: &'static [&'static str],
    pub variables: Vec<String>,
    pub(crate) makers_variables: &'static [&'static str],
    pub(crate) runs_on: fn(&Place) -> bool,
    /// These take the variables and a host.
    pub(crate) check: fn(&Variables, &str) -> Faults,
    pub(crate) reads_elsewhere: fn(&Variables, &str, &ClusterValues) -> Elsewhere,
    pub(crate) records: fn(&Context) -> Vec<String>,
    pub(crate) compile: fn(&Context, &mut Manifest) -> Compiled,
    pub(crate) for_image: fn(&Context) -> Result<node_service::Args, Lacks>,
    pub(crate) schema: fn() -> Value,
    pub(crate) options: fn() -> Value,
}

fn listed<S: Service>() -> Listed {
    Listed {
        role: S::ROLE,
        name: S::NAME,
        also_of: S::ALSO_OF,
        switch: S::SWITCH,
        needs_slurm: S::NEEDS_SLURM,
        implied_by: S::IMPLIED_BY,
        variables: names_of::<S::Settings>(),
        makers_variables: S::MAKERS_VARIABLES,
        runs_on: S::runs_on,
        check: |variables, host| {
            let (reading, mut faults) = (variables.read::<S::Settings>(host), Faults::default());
            for fault in reading.faults.iter() {
                faults.add(&fault.path, &fault.problem);
            }
            // What could not be read counts as unset, which is no second fault.
            if reading.is_complete && reading.faults.is_empty() {
                S::check(&reading.settings, &mut faults);
            }
            faults
        },
        records: |node| S::records(&node.site.variables.read(&node.node.name).settings, node),
        reads_elsewhere: |variables, host, cluster| {
            S::reads_elsewhere(&variables.read(host).settings, cluster)
        },
        compile: |node, manifest| S::compile(&*node.own_settings()?, node, manifest),
        for_image: |node| S::for_image(&*node.own_settings()?, node),
        schema: docs::schema_of::<S::Settings>,
        options: docs::options::<S::Settings>,
    }
}

impl Listed {
    /// An optional service is where [`crate::placement`] has put it.
    pub fn is_on(&self, roles: muster_inventory::spec::Roles, optional: &BTreeSet<String>) -> bool {
        match self.switch {
            _ if self.needs_slurm && roles.without_slurm => false,
            Switch::Groups(_) => optional.contains(self.name),
            Switch::AlwaysOn | Switch::RoleAlone => (self.runs_on)(&Place {
                roles,
                is_member: true,
                is_way_in: false,
                serves: None,
                filled_groups: &BTreeSet::new(),
            }),
        }
    }
}

/// Those that run on the node, with those that only their own role runs.
pub fn of_node(node: &NodeValues) -> impl Iterator<Item = &'static Listed> {
    SERVICES
        .iter()
        .filter(|it| it.is_on(node.roles, &node.services))
}

pub fn variable_names() -> BTreeSet<&'static str> {
    SERVICES
        .iter()
        .flat_map(|it| &it.variables)
        .map(String::as_str)
        .collect()
}

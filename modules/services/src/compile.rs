//! From what is known of the site to one node's manifest.

use std::collections::BTreeSet;

use muster_planner::resolved::{ClusterValues, NodeValues};
use muster_requests::node_converge::Entry;
use muster_requests::{node_retire, node_seal, node_service};

use crate::base::site_services;
use crate::catalog::{SERVICES, of_node};
use crate::context::{Context, Lacks, Site};
use crate::manifest::{Manifest, Phase};
use crate::selection::Selection;
use crate::service::{Switch, strings};
use crate::settings::Variables;

/// What switching services off is reported under.
const RETIRE: &str = "retire";
/// An image has them installed, and they start only once they are configured.
const IDLE_IN_AN_IMAGE: [&str; 17] = [
    "caddy",
    "fail2ban",
    "grafana-server",
    "mariadb",
    "munge",
    "nfs-server",
    "nvidia-fabricmanager",
    "prometheus",
    "prometheus-alertmanager",
    "prometheus-node-exporter",
    "sackd",
    "slapd",
    "slurmctld",
    "slurmd",
    "slurmdbd",
    "squid",
    "sssd",
];

pub fn compile(site: &Site, node: &NodeValues, selection: &Selection) -> Manifest {
    let (context, mut manifest) = (Context { site, node }, Manifest::default());
    if selection.retires {
        manifest.compiling = (RETIRE, RETIRE);
        match retire(&context) {
            Ok(request) => drop(manifest.add(Phase::Prepare, request)),
            Err(lacks) => drop(manifest.lacking.insert(RETIRE, lacks)),
        }
    }
    let mut owners = site_services::Owners::default();
    for service in of_node(node).filter(|it| selection.judges(it)) {
        let mut own = Manifest {
            compiling: (service.role, service.name),
            ..Default::default()
        };
        let (outcome, is_chosen) = (
            (service.compile)(&context, &mut own),
            selection.chooses(service),
        );
        if let Err(lacks) = outcome {
            manifest
                .lacking
                .extend(is_chosen.then_some((service.role, lacks)));
            continue;
        }
        owners.add(&own.steps);
        manifest.steps.extend(
            own.steps
                .into_iter()
                .filter(|step| is_chosen || step.ignores_tags),
        );
        if is_chosen {
            manifest.role_variables.extend(own.role_variables);
            manifest.faults.extend(own.faults);
        }
    }
    let clashes = owners.clashes(&manifest.steps);
    manifest.faults.extend(clashes);
    manifest.steps.sort_by_key(|step| step.phase);
    manifest
}

fn retire(node: &Context) -> Result<node_retire::Args, Lacks> {
    // A list that cannot be read yet must not read as empty.
    let sites = node.own_settings::<site_services::Settings>()?;
    let records = of_node(node.node).flat_map(|service| (service.records)(node));
    Ok(node_retire::Args {
        keep: records.collect(),
        spared: sites.belongings(),
        end_jobs: node.cluster()?.end_jobs,
    })
}

/// What a node of no role gets, so that its image has every service's packages.
pub fn image(site: &Site, node: &NodeValues, uses_nfs: bool) -> Result<Vec<Entry>, Lacks> {
    let is_wanted = |service: &&crate::catalog::Listed| match service.switch {
        Switch::AlwaysOn => service.role != "nfs" || uses_nfs,
        Switch::Groups(_) => node.services.contains(service.name),
        Switch::RoleAlone => false,
    };
    let mut entries = Vec::new();
    for service in SERVICES.iter().filter(is_wanted) {
        let software = (service.for_image)(&Context { site, node })?;
        if !software.packages.is_empty() {
            let named = node_service::Args {
                name: service.name.into(),
                ..software
            };
            entries.push(Entry::new(service.role, &named));
        }
    }
    Ok(entries)
}

/// Removes the site's settings, which may hold a password, and then the node's identity.
pub fn seal(node: &NodeValues) -> Vec<Entry> {
    let seal = node_seal::Args {
        admin_user: node.admin_user.clone(),
        admin_home: node.admin_home.clone().into(),
        disable: strings(IDLE_IN_AN_IMAGE),
    };
    vec![
        Entry::new(RETIRE, &node_retire::Args::default()),
        Entry::new("image", &seal),
    ]
}

/// The variables, each with its host, from which a compute node's manifest is compiled. Control gets no others.
pub fn variables_used(
    node: &NodeValues,
    variables: &Variables,
    cluster: &ClusterValues,
) -> BTreeSet<(String, String)> {
    let everything = Selection::everything();
    let mut used = BTreeSet::new();
    for service in of_node(node).filter(|it| everything.has(it.role) && it.role != "dns") {
        used.extend(
            service
                .variables
                .iter()
                .map(|name| (node.name.clone(), name.clone())),
        );
        let others = (service.reads_elsewhere)(variables, &node.name, cluster);
        used.extend(
            others
                .into_iter()
                .map(|(host, name)| (host, name.to_owned())),
        );
    }
    used
}

/// As shell patterns, the variables of the makers' roles that run on the node.
pub fn makers_variables(node: &NodeValues) -> impl Iterator<Item = &'static str> {
    of_node(node)
        .flat_map(|service| service.makers_variables)
        .copied()
}

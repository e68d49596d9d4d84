//! The cluster's DNS records, from the inventory's `dns_*` variables.

use anyhow::{Context, Result};
use muster_converge::cluster::Cluster;
use muster_inventory::fault::Faults;
use muster_planner::observed::Observed;
use muster_planner::resolved::ClusterValues;
use muster_protocol::Task;
use muster_protocol::args::Reader;
use muster_services::optional::dns::Settings;
use muster_services::optional::portal;
use muster_services::settings::{Variables, names_of};
use serde_json::json;

use crate::dns_records;

const ROLE: &str = "dns";

/// Whether the inventory asks for records, or the cluster still has some.
pub fn is_due(values: &ClusterValues) -> bool {
    values.services.contains(ROLE) || values.dns_location.is_some()
}

pub async fn converge(
    cluster: &Cluster,
    observed: &Observed,
    values: &ClusterValues,
    variables: &Variables,
    task: &mut Task,
) -> Result<()> {
    let nodes = || cluster.spec.nodes.values();
    let member = nodes().find(|node| node.services.contains(ROLE));
    // Once the group is empty, the credentials that remove the records come from a node that still has the settings.
    let former = nodes()
        .find(|node| node.roles.login && variables.get(&node.name, "dns_provider").is_some());
    let host = member
        .or(former)
        .map_or(&cluster.spec.control, |node| &node.name);
    let (reading, mut faults) = (variables.read::<Settings>(host), Faults::default());
    reading
        .faults
        .iter()
        .for_each(|fault| faults.add_for(host, &fault.path, &fault.problem));
    for (name, message) in variables.unreadable(host, &names_of::<Settings>()) {
        faults.add_for(host, name, format!("its template fails: {message}"));
    }
    let mut arguments = faults.or(reading.settings.arguments())?;
    let mut portal_names = portal::names(values, variables);
    let subdomains = portal::subdomains::of(values, variables, &cluster.spec.control);
    portal_names.extend(subdomains.map(|it| format!("*.{}", it.domain)));
    arguments.extend([
        ("portal_names".into(), json!(portal_names)),
        (
            "state".into(),
            json!(if member.is_some() {
                "present"
            } else {
                "absent"
            }),
        ),
        ("track".into(), json!(true)),
        ("previous".into(), json!(values.dns_location)),
    ]);
    let arguments = Reader::default()
        .read(arguments)
        .value
        .context("the settings of DNS are unreadable")?;
    dns_records::converge(cluster, observed, arguments, task)
        .await
        .map(drop)
}

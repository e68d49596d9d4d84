//! The variables that need the cluster's values, a node's facts or the secrets, and so are rendered late.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use muster_converge::cluster::Published;
use muster_converge::nodes::Run;
use muster_inventory::fault::Faults;
use muster_services::settings::Variables;
use muster_services::validate;
use serde_json::{Value, json};

use crate::dialogue;

/// By host, the variables that could not be rendered from the inventory alone.
pub type Late = BTreeMap<String, BTreeSet<String>>;

pub fn late_in(variables: &Variables) -> Late {
    let hosts = variables
        .hosts
        .iter()
        .filter(|(_, own)| !own.unreadable.is_empty());
    hosts
        .map(|(host, own)| (host.clone(), own.unreadable.keys().cloned().collect()))
        .collect()
}

/// `muster_cluster`, as templates and hooks have it.
pub fn cluster_of(run: &Run) -> Value {
    let mut cluster = json!(run.values);
    if let Some(url) = muster_services::optional::portal::url(&run.values, &run.variables) {
        cluster["portal"]["url"] = url.into();
    }
    cluster
}

/// `muster_facts`, likewise.
pub fn facts_of(run: &Run, host: &str) -> Option<Value> {
    run.fleet.facts.get(host).map(|facts| json!(facts))
}

/// Renders them with what the run knows by now, and checks them. With `is_final`, one that still fails is a fault.
pub fn complete(run: &mut Run, late: &Late, is_final: bool) -> Result<()> {
    let mut late = late.clone();
    late.retain(|host, _| run.fleet.facts.contains_key(host));
    if !late.is_empty() {
        let facts = BTreeMap::from_iter(
            run.fleet
                .facts
                .keys()
                .filter_map(|host| Some((host.clone(), facts_of(run, host)?))),
        );
        let shared = json!({"muster_cluster": cluster_of(run), "secrets_store": run.secrets});
        run.variables
            .update(dialogue::render_late(&late, &shared, &facts)?);
        validate::nodes(
            late.keys().map(|host| &run.nodes[host]),
            &run.variables,
            &run.selection,
            is_final,
        )?;
    }
    Ok(())
}

/// As far as the cluster's own values allow.
pub fn complete_without_nodes(variables: &mut Variables, published: &Published) -> Result<()> {
    let late = late_in(variables);
    if !late.is_empty() {
        dialogue::routes(&published.nodes)?;
        variables.update(dialogue::render_late(
            &late,
            &json!({"muster_cluster": published.cluster}),
            &BTreeMap::new(),
        )?);
    }
    Ok(())
}

/// What only the nodes' own values show to be wrong.
pub fn check_manifests(
    faults: impl IntoIterator<Item = (String, (String, String))>,
) -> Result<(), Faults> {
    let mut all = Faults::default();
    for (host, (variable, problem)) in faults {
        all.add_for(&host, &variable, problem);
    }
    all.or(())
}

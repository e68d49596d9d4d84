//! What control is told at the end of a run: how the nodes were left, and what those that were away have missed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use muster_converge::nodes::{Call, Run};
use muster_requests::cluster_nodes::{Args, Found, Known, Missed};
use muster_requests::node_facts::Facts;
use serde_json::json;

use crate::variables::{self, Late};

/// `digests` are those of the manifests that the nodes have kept.
pub async fn tell_control(
    run: &mut Run<'_>,
    late: &Late,
    digests: BTreeMap<String, String>,
) -> Result<()> {
    let request = Args {
        state_dir: run.values.state_dir.clone().into(),
        hosts: run.nodes.keys().cloned().collect(),
        ..Default::default()
    };
    // Only a node with munge can prove itself to control.
    let away = run.progress.failures.keys().filter(|host| {
        !run.fleet.facts.contains_key(*host)
            && !run.progress.new.contains(*host)
            && run.nodes[*host].roles.munge()
    });
    let away = BTreeSet::from_iter(away.cloned());
    let is_settled = |host: &&String| run.selection.is_everything() && run.targets.contains(*host);
    let settled = digests.keys().filter(is_settled).cloned().collect();
    let others = digests
        .into_iter()
        .filter(|(host, _)| host != run.control());
    let reached = others.map(|(host, digest)| {
        // These were true only before the run.
        let facts = Facts {
            services: Vec::new(),
            unprepared: false,
            generation: 0,
            kept_manifest: None,
            ..run.fleet.facts[&host].clone()
        };
        (
            host,
            Known {
                facts: json!(facts),
                digest,
            },
        )
    });
    let first = Args {
        reached: reached.collect(),
        settled,
        away: away.clone(),
        ..request.clone()
    };
    let mut found: Found = run.fleet.call(run.control(), &first, Call::REAL).await?;
    if away.is_empty() {
        return Ok(());
    }
    let missed = missed(run, late, std::mem::take(&mut found.facts))?;
    let unknown = Vec::from_iter(
        away.iter()
            .filter(|it| !missed.contains_key(*it) && run.targets.contains(*it))
            .cloned(),
    );
    let found: Found = run
        .fleet
        .call(run.control(), &Args { missed, ..request }, Call::REAL)
        .await?;
    for (host, why) in run
        .progress
        .failures
        .iter_mut()
        .filter(|(host, _)| away.contains(*host))
    {
        if unknown.contains(host) {
            why.push_str(
                " (it needs site.yml once it answers, since control knows too little of it)",
            );
        } else if found.behind.contains(host) {
            why.push_str(" (it catches up from control when it returns)");
        }
    }
    Ok(())
}

/// They are compiled from the facts that each node last gave.
fn missed(
    run: &mut Run,
    late: &Late,
    facts: BTreeMap<String, serde_json::Value>,
) -> Result<BTreeMap<String, Missed>> {
    let facts = facts
        .into_iter()
        .filter_map(|(host, it)| Some((host, serde_json::from_value(it).ok()?)));
    let facts = BTreeMap::<String, Facts>::from_iter(facts);
    let hosts = Vec::from_iter(facts.keys().cloned());
    run.fleet.facts.extend(facts);
    let mut own = late.clone();
    own.retain(|host, _| hosts.contains(host));
    // A template that fails leaves its node without a manifest.
    variables::complete(run, &own, false).ok();
    let generation = run
        .progress
        .generation
        .unwrap_or(run.fleet.facts[run.control()].generation);
    let permitted = BTreeSet::from_iter(
        run.progress
            .permitted
            .iter()
            .flat_map(|it| it.values())
            .flatten()
            .cloned(),
    );
    let values = run.lasting_values();
    let missed = hosts.iter().filter_map(|host| {
        let missed = Missed {
            address: run.nodes[host].address?,
            manifest: run.lasting_manifest(host, &values)?,
            permitted: permitted.clone(),
            generation,
        };
        Some((host.clone(), missed))
    });
    let missed = missed.collect();
    run.fleet.facts.retain(|host, _| !hosts.contains(host));
    Ok(missed)
}

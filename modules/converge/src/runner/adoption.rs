//! Reading what `cluster_adopt` points at: Terraform's state, and the servers' host keys.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use muster_inventory::fault::Faults;
use muster_planner::adoption::{self, Source};
use muster_planner::observed::Observed;
use muster_planner::plan::Scope;
use muster_protocol::Program;
use muster_providers::saved_text;
use serde_json::Value;
use ssh_key::PublicKey;

use crate::cluster::Cluster;

const VARIABLE: &str = "cluster_adopt";
const BY_NAMES: &str = "names";

/// The cloud as it will be once the adoption is applied.
pub fn assume(cluster: &Cluster, observed: &Observed, scope: &Scope) -> Result<Observed> {
    let (spec, environment) = (&cluster.spec, &cluster.environment);
    let servers = observed.owned_by(&spec.mark).servers;
    let is_complete = spec.nodes.keys().all(|host| servers.contains_key(&**host));
    let Some(given) = spec
        .vars
        .cluster_adopt
        .as_ref()
        .filter(|_| !is_complete && !spec.is_absent())
    else {
        return Ok(observed.clone());
    };
    let managed = (given.trim() != BY_NAMES).then(|| managed_ids(&environment.path(given)));
    let known_hosts = environment.path(&spec.vars.cluster_adopt_known_hosts);
    let known_hosts = fs::read(known_hosts).unwrap_or_default();
    // ssh-keygen would miss the line that has a byte order mark, and every line in UTF-16.
    let (known_hosts, ..) = encoding_rs::UTF_8.decode(&known_hosts);
    let source = Source {
        managed: managed.transpose()?,
        host_keys: &|names| host_keys(&known_hosts, names),
    };
    let assumed = adoption::assume(spec, observed, &source)
        .map_err(|faults| faults.with(&cluster.key_faults))?;
    if !assumed.adoptions.is_empty() && !matches!(scope, Scope::Everything) {
        return Err(Faults::one(
            VARIABLE,
            "a cluster is adopted whole; run provision.yml, without --limit",
        )
        .into());
    }
    Ok(assumed)
}

/// The state holds secrets, so no message quotes it.
fn managed_ids(path: &Path) -> Result<BTreeSet<String>, Faults> {
    let fault = |problem: String| {
        let way_out = format!(
            "give the output of `tofu state pull`, or `{BY_NAMES}`; once the cluster is adopted, remove it"
        );
        Faults::one(VARIABLE, format!("{} {problem}; {way_out}", path.display()))
    };
    let text =
        saved_text::read(path).map_err(|error| fault(format!("cannot be read ({error})")))?;
    let state: Value = serde_json::from_str(&text).unwrap_or_default();
    let resources = state["resources"]
        .as_array()
        .filter(|_| state["version"] == 4);
    let resources = resources.ok_or_else(|| fault("is not a state file of version 4".into()))?;
    // An association's id is that of the address or port that it joins, which the state does not own.
    let is_association = |resource: &Value| {
        resource["type"]
            .as_str()
            .is_some_and(|it| it.contains("_associate"))
    };
    let owned = resources
        .iter()
        .filter(|it| it["mode"] == "managed" && !is_association(it));
    let instances = owned.flat_map(|it| it["instances"].as_array().into_iter().flatten());
    let ids = instances.filter_map(|it| it["attributes"]["id"].as_str());
    Ok(ids.map(str::to_owned).collect())
}

/// ssh-keygen also finds names that are hashed. The first name that has keys decides.
fn host_keys(known_hosts: &str, names: &[String]) -> Vec<String> {
    let of_name = |name: &String| {
        let found = Program::new("ssh-keygen")
            .args(["-F", name, "-f", "/dev/stdin"])
            .input(known_hosts)
            .run()
            .ok()?;
        let lines = found.lines().filter(|line| !line.starts_with(['#', '@']));
        let keys = lines.filter_map(|line| {
            let mut key = PublicKey::from_openssh(line.split_once(' ')?.1.trim()).ok()?;
            key.set_comment("");
            key.to_openssh().ok()
        });
        Some(Vec::from_iter(BTreeSet::from_iter(keys))).filter(|it| !it.is_empty())
    };
    names.iter().find_map(of_name).unwrap_or_default()
}

//! Compiles the manifests of a cluster that is described as JSON on the standard input, and prints them as JSON.
//!
//! The tests on virtual machines use it, since no provider knows those.

use std::collections::BTreeMap;
use std::error::Error;
use std::io;

use muster_planner::resolved::{ClusterValues, NodeValues};
use muster_requests::cluster_secrets::Secrets;
use muster_requests::node_converge::Entry;
use muster_requests::node_facts::Facts;
use muster_services::compile::compile;
use muster_services::context::{Lacks, Site};
use muster_services::manifest::Phase;
use muster_services::selection::Selection;
use muster_services::settings::Variables;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Its maps are by host.
#[derive(Deserialize)]
struct Input {
    cluster: ClusterValues,
    nodes: BTreeMap<String, NodeValues>,
    variables: BTreeMap<String, Map<String, Value>>,
    facts: BTreeMap<String, Facts>,
    secrets: Option<Secrets>,
    tags: Vec<String>,
    skipped_tags: Vec<String>,
}

type EntriesByHost<'a> = BTreeMap<&'a str, Vec<Entry>>;

/// The phases in order. The secrets are on a volume, so only the first part is whole without them.
#[derive(Serialize)]
struct Output<'a> {
    until_volumes: Vec<EntriesByHost<'a>>,
    after_volumes: Vec<EntriesByHost<'a>>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let input: Input = serde_json::from_reader(io::stdin())?;
    let mut variables = Variables::default();
    for (host, own) in input.variables {
        for (name, value) in own {
            variables.set(&host, &name, value);
        }
    }
    let site = Site {
        cluster: Some(&input.cluster),
        control: &input.cluster.control,
        hosts: &input.nodes.keys().cloned().collect(),
        variables: &variables,
        facts: &input.facts,
        secrets: input.secrets.as_ref(),
        cloud_shares: Some(&[]),
        home_files: &[],
        may_install_programs: false,
    };
    let selection = Selection::of_tags(&input.tags, &input.skipped_tags);
    let mut phases = BTreeMap::<Phase, EntriesByHost>::new();
    for (host, node) in &input.nodes {
        let manifest = compile(&site, node, &selection);
        let (lacking, faults) = (manifest.lacking, manifest.faults);
        if !faults.is_empty() || lacking.values().any(|lacks| *lacks != Lacks::Secrets) {
            return Err(format!("{host} lacks {lacking:?}, and has the faults {faults:?}").into());
        }
        for step in manifest.steps {
            let phase = phases.entry(step.phase).or_default();
            phase.entry(host).or_default().push(step.entry);
        }
    }
    let later = phases.split_off(&Phase::Access);
    let output = Output {
        until_volumes: phases.into_values().collect(),
        after_volumes: later.into_values().collect(),
    };
    Ok(serde_json::to_writer(io::stdout(), &output)?)
}

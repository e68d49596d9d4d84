//! The steps of Slurm that need all nodes' results.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use muster_converge::nodes::Run;
use muster_requests::node_converge::{Entry, Outcome};
use muster_requests::{Request, slurm_conf, slurm_nodes, slurm_programs};
use muster_services::manifest::Phase;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::control::Control;

pub const ROLE: &str = "slurm";

/// What `slurm_conf` says of the programs that the site's settings name.
#[derive(Default, Deserialize, Serialize)]
pub struct Programs {
    pub names_programs: bool,
    pub held_back: Vec<String>,
}

fn output_of<R: Request, T: DeserializeOwned>(outcomes: &[Outcome]) -> Option<T> {
    let outcome = outcomes
        .iter()
        .rfind(|outcome| outcome.module == R::MODULE)?;
    T::deserialize(&outcome.output).ok()
}

impl Programs {
    pub fn of(outcomes: &[Outcome]) -> Option<Self> {
        output_of::<slurm_conf::Args, _>(outcomes)
    }
}

pub fn return_to_service(run: &Run) -> Vec<Entry> {
    let request = slurm_nodes::Args {
        hosts: run.working_targets().into_iter().collect(),
        pool: run
            .cluster
            .spec
            .pool()
            .map(|node| node.name.clone())
            .collect(),
        new: run.progress.new.clone(),
        control_acts: run.values.control_acts,
        with_control: run.targets.iter().any(|host| {
            host == run.control()
                || (run.cluster.spec.serves_files(host)
                    && !run.progress.failures.contains_key(host))
        }),
        ..Default::default()
    };
    let entry = Entry {
        wants_output: true,
        ..Entry::new(ROLE, &request)
    };
    Vec::from_iter((run.selection.has(ROLE) && run.cluster.spec.has_slurm()).then_some(entry))
}

/// Returns the state of each node that Slurm cannot use.
pub async fn await_nodes(run: &mut Run<'_>) -> Result<BTreeMap<String, String>> {
    let control = run.control().to_owned();
    let outcomes = run
        .apply_entries(&[control].into(), |run, _| return_to_service(run))
        .await?;
    let outcome = outcomes
        .values()
        .find_map(|it| output_of::<slurm_nodes::Args, slurm_nodes::Outcome>(it));
    Ok(outcome.map(|it| it.not_ready).unwrap_or_default())
}

/// Waits for control to configure the pool nodes that run, and returns their problems.
pub async fn await_pool(run: &Run<'_>) -> Result<BTreeMap<String, String>> {
    if run.cluster.spec.pool().next().is_none() || !run.selection.has(ROLE) {
        return Ok(BTreeMap::new());
    }
    let owned = run.observed.owned_by(&run.cluster.spec.mark);
    Ok(Control::new(run.cluster, &owned)?.settle().await?.problems)
}

/// Looks for the programs on every node, and then lets the settings that waited for them come into force.
pub async fn prove_programs(
    run: &mut Run<'_>,
    programs: &Programs,
    pool_is_well: bool,
) -> Result<()> {
    if !programs.names_programs {
        return Ok(());
    }
    let hosts = BTreeSet::from_iter(run.working_targets());
    let outcomes = run
        .apply_on(&hosts, |step| step.phase == Phase::Programs)
        .await?;
    let has_failed = |host| run.progress.failures.contains_key(host);
    if programs.held_back.is_empty() || !pool_is_well || run.targets.iter().any(has_failed) {
        return Ok(());
    }
    let missing = BTreeMap::from_iter(outcomes.iter().filter_map(|(host, outcomes)| {
        Some((
            host,
            output_of::<slurm_programs::Args, slurm_programs::Outcome>(outcomes)?.missing,
        ))
    }));
    let controller = |run: &Run, control: &str| {
        let mut entries = run.entries(control, |step| {
            step.entry.module == slurm_conf::Args::MODULE
        });
        entries
            .iter_mut()
            .for_each(|entry| entry.args["missing_programs"] = json!(missing));
        entries
    };
    run.apply_entries(&[run.control().to_owned()].into(), controller)
        .await
        .map(drop)
}

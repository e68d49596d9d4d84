//! A scenario is a list of runs. Each edits the inventory, and shows what the operator would read.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use fastrand::Rng;
use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_planner::guard::{Consent, guard};
use muster_planner::observed::ServerState;
use muster_planner::ownership::{self, Location};
use muster_planner::plan::{Jobs, Plan, Scope};
use muster_planner::planner;
use muster_planner::render::render;
use muster_slurm::jobs;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Cloud, apply, gather, random_order};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Run {
    /// A run without a title only sets the scene: it prints nothing, and must not be refused.
    title: Option<String>,
    /// Paths such as `compute/children/gpu`, taken out of the inventory.
    unset: Vec<String>,
    /// Merged into the inventory. An edit that is refused or only checked is taken back.
    set: Map<String, Value>,
    extra_vars: Map<String, Value>,
    check: bool,
    limit: Option<BTreeSet<String>>,
    rebuild: Option<Rebuild>,
    environment: Option<String>,
    location: Option<String>,
    unparsed: Vec<String>,
    /// The deploy host has no generated inventory file.
    fresh_clone: bool,
    /// Hosts whose servers stop before the run.
    stopped: Vec<String>,
    in_error: Vec<String>,
    unmarked_volumes: Vec<String>,
    /// The run starts on an empty cloud that has networks, ports and public addresses.
    new_networking: bool,
    quotas: BTreeMap<String, i64>,
    /// Hosts whose servers somebody deletes before the run.
    deleted: Vec<String>,
    /// Hosts for which an earlier run left a server that never started.
    never_started: Vec<String>,
    /// Somebody else has made a port on the cluster's network.
    unmarked_port: bool,
    /// Lines of `squeue`.
    jobs: Vec<String>,
    slurm_fails_with: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rebuild {
    hosts: BTreeSet<String>,
    image: Option<String>,
    batch_size: NonZeroUsize,
}

/// One environment and its cloud, from one scenario to the next.
#[derive(Default)]
pub struct Player {
    cloud: Cloud,
    inventory: Value,
    remembered: Option<Location>,
}

impl Player {
    pub fn play(&mut self, scenario: &str) -> Result<Vec<String>> {
        let runs: Vec<Run> = serde_saphyr::from_str(scenario)?;
        let mut transcript = Vec::new();
        for run in runs {
            let mut shown = Vec::new();
            let outcome = self.provision(&run, &mut shown);
            let Some(title) = &run.title else {
                outcome?;
                continue;
            };
            if let Err(error) = outcome {
                shown.push(error.downcast::<Faults>()?.to_string());
            }
            transcript.push(format!("=== {title}"));
            transcript.extend(shown);
        }
        Ok(transcript)
    }

    fn provision(&mut self, run: &Run, shown: &mut Vec<String>) -> Result<()> {
        let edited = edit(self.inventory.clone(), run)?;
        let mut inventory = gather(&edited, &run.extra_vars)?;
        inventory.environment = run.environment.clone().unwrap_or("production".into());
        inventory.unparsed = run.unparsed.clone();
        let spec = Spec::from_inventory(&inventory)?;
        self.disturb(&spec, run)?;
        let (plan, location) = self.plan(&spec, run)?;
        shown.push(render(&spec, &plan));
        let consent = guard(&spec, &plan)?;
        if run.check {
            return Ok(());
        }
        shown.extend(match consent {
            Consent::Nothing if plan.changes.is_empty() => None,
            Consent::Nothing => Some("(applied without a question)".into()),
            Consent::Yes => Some("(applied after a yes)".into()),
            Consent::ClusterName => Some("(applied after the cluster's name was typed)".into()),
        });
        apply(
            &mut self.cloud,
            &spec,
            &random_order(&plan, &mut Rng::with_seed(0))?,
        )?;
        self.cloud.configure(&spec.mark);
        self.inventory = edited;
        self.remembered = (!spec.is_absent()).then_some(location);
        Ok(())
    }

    fn disturb(&mut self, spec: &Spec, run: &Run) -> Result<()> {
        if run.new_networking {
            self.cloud = Cloud::with_networking();
        }
        self.cloud.quotas = run.quotas.clone();
        for host in &run.deleted {
            let server = self.cloud.server_of(spec, host)?;
            self.cloud.delete_server(&server);
        }
        for host in &run.never_started {
            self.cloud.leave_unstarted_server(&spec.mark, host);
        }
        if run.unmarked_port {
            let network = self.cloud.own_network(&spec.mark);
            self.cloud
                .add_unmarked_port(network.context("the cluster has no network")?)?;
        }
        for host in &run.stopped {
            self.cloud
                .set_state(&spec.mark, host, &ServerState::Stopped);
        }
        for host in &run.in_error {
            let state = ServerState::Error("the hypervisor is down".into());
            self.cloud.set_state(&spec.mark, host, &state);
        }
        for name in &run.unmarked_volumes {
            self.cloud.add_unmarked_volume(name);
        }
        Ok(())
    }

    fn plan(&self, spec: &Spec, run: &Run) -> Result<(Plan, Location)> {
        let (here, mut elsewhere) = (self.cloud.observe(), Cloud::default().observed);
        let observed = match &run.location {
            None => &*here,
            Some(location) => {
                elsewhere.location = location.clone();
                &elsewhere
            }
        };
        let location = Location {
            mark: spec.mark.clone(),
            provider: spec.vars.cluster_provider,
            location: observed.location.clone(),
        };
        ownership::check(spec, observed)?;
        if let Some(last) = self.remembered.as_ref().filter(|_| !run.fresh_clone) {
            let advice = Location::advice_to_forget("inventory/zz-muster.yml".as_ref());
            location.check_unmoved(last, &advice)?;
        }
        let mut plan = planner::plan(spec, observed, &scope(run))?;
        if let Some(interruption) = &mut plan.interruption {
            let mut queue = jobs::parse(&run.jobs.join("\n"))?;
            queue.retain(|job| interruption.would_end(job));
            let failure = run.slurm_fails_with.clone();
            interruption.jobs = failure.map_or(Jobs::Known(queue), Jobs::Unknown);
        }
        Ok((plan, location))
    }
}

fn scope(run: &Run) -> Scope {
    match &run.rebuild {
        None => run.limit.clone().map_or(Scope::Everything, Scope::Limit),
        Some(rebuild) => Scope::Rebuild {
            hosts: rebuild.hosts.clone(),
            image: rebuild.image.clone(),
            batch_size: rebuild.batch_size,
        },
    }
}

fn edit(mut inventory: Value, run: &Run) -> Result<Value> {
    for path in &run.unset {
        let pointer = format!("/{path}");
        let removed = pointer.rsplit_once('/').and_then(|(parent, key)| {
            inventory
                .pointer_mut(parent)?
                .as_object_mut()?
                .shift_remove(key)
        });
        removed.with_context(|| format!("the inventory has no {path}"))?;
    }
    merge(&mut inventory, &Value::Object(run.set.clone()));
    Ok(inventory)
}

fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                merge(target.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, _) => *target = patch.clone(),
    }
}

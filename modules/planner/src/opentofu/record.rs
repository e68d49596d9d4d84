//! Whose a state is, and whether it still fits the cloud.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use serde::{Deserialize, Serialize};

use super::clouds::{Cloud, MARK, Part};
use super::state::{Planned, State, of_newer_muster, text};
use crate::observed::Observed;
use crate::ownership::Location;
use crate::planner::advice_to_move;

const FORMAT: u32 = 1;

/// What the state says of the cluster that it belongs to.
#[derive(Deserialize, Serialize)]
pub(crate) struct Record {
    format: u32,
    #[serde(flatten)]
    cluster: Location,
    /// What cannot change while there are servers, by variable.
    network: BTreeMap<String, Option<String>>,
    resource_group: Option<String>,
    /// The module adds it.
    #[serde(default, skip_serializing)]
    account: String,
}

impl Record {
    pub fn of(spec: &Spec) -> Self {
        let vars = &spec.vars;
        let cidr = spec
            .cidr
            .filter(|_| spec.has_own_network())
            .map(|it| it.to_string());
        let name = spec.nodes[&spec.control].interfaces[0].network.clone();
        Self {
            format: FORMAT,
            cluster: Location {
                mark: spec.mark.clone(),
                provider: vars.cluster_provider,
                location: location(spec),
            },
            network: [
                ("cluster_cidr".into(), cidr),
                ("cluster_network_name".into(), name),
            ]
            .into(),
            resource_group: vars.cluster_resource_group.clone(),
            account: String::new(),
        }
    }

    pub fn beside(spec: &Spec, observed: &Observed) -> Self {
        let mut record = Self::of(spec);
        record.cluster.location = observed.location.clone();
        record.network.clear();
        record
    }

    fn check_unmoved(&self, then: Option<&Self>) -> Result<(), Faults> {
        match then {
            None => Ok(()),
            Some(then) if then.format != FORMAT => Err(of_newer_muster()),
            Some(then) => self.cluster.check_unmoved(
                &then.cluster,
                "If this is a copy of its environment, give the copy a state of its own: set another tf_backend, \
                 and move the folder .opentofu away",
            ),
        }
    }

    /// A state with nothing left in the cloud is free for any cluster.
    fn binding(state: &State) -> Option<Self> {
        state.made().next().and(state.record(MARK))
    }
}

pub(crate) fn location(spec: &Spec) -> String {
    format!(
        "region {}",
        spec.vars.cluster_region.as_deref().unwrap_or_default()
    )
}

/// Refuses a state that is another cluster's, or of one that would have to move.
pub(crate) fn check_owner(cloud: &Cloud, spec: &Spec, state: &State) -> Result<(), Faults> {
    let (Some(then), now) = (Record::binding(state), Record::of(spec)) else {
        return Ok(());
    };
    now.check_unmoved(Some(&then))?;
    let mut faults = Faults::default();
    let mut compare =
        |variable: &str, then: &Option<String>, now: &Option<String>, way_out: &str| {
            if then != now {
                let was = then.as_deref().unwrap_or("unset");
                faults.add(
                    variable,
                    format!("it was {was}, and cannot change. {way_out}"),
                );
            }
        };
    compare(
        "cluster_resource_group",
        &then.resource_group,
        &now.resource_group,
        "Set it back: the data volumes are in it",
    );
    if !spec.is_absent() && state.all(cloud.resource(Part::Port)).next().is_some() {
        for (variable, value) in &then.network {
            compare(
                variable,
                value,
                &now.network[variable],
                advice_to_move(spec),
            );
        }
    }
    faults.or(())
}

/// Never a second cluster: not in another account, and not because the state is lost.
pub fn check_state(spec: &Spec, stored: &State, planned: &Planned) -> Result<(), Faults> {
    check_account(stored, planned)?;
    let ids = planned
        .before
        .made()
        .flat_map(|it| [text(it, "/id"), text(it, "/self_link")]);
    let known = BTreeSet::from_iter(ids.flatten().map(str::to_lowercase));
    let unknown = Vec::from_iter(
        planned
            .found
            .iter()
            .filter(|id| !known.contains(&id.to_lowercase()))
            .cloned(),
    );
    if unknown.is_empty() {
        return Ok(());
    }
    let (count, some) = (unknown.len(), unknown[..unknown.len().min(5)].join(", "));
    let problem = format!(
        "the cluster {} exists, and {count} of its resources are not in the state ({some}). Put the state back, or set the \
         tf_backend that has it; `tofu import` adds a single resource. For a second cluster, choose another cluster_name",
        spec.name()
    );
    Err(Faults::one("OpenTofu's state", problem))
}

/// Other credentials find nothing of the cluster, and would make it again.
fn check_account(stored: &State, planned: &Planned) -> Result<(), Faults> {
    match Record::binding(stored)
        .map(|it| it.account)
        .filter(|it| *it != planned.account)
    {
        None => Ok(()),
        Some(then) => Err(Faults::one(
            "cluster_cloud",
            format!(
                "the cluster is in the account {then}, and these credentials are for {}; sign in to that account",
                planned.account
            ),
        )),
    }
}

/// The same for the state of a site's own resources on OpenStack.
pub fn check_site_state(spec: &Spec, observed: &Observed, state: &State) -> Result<(), Faults> {
    Record::beside(spec, observed).check_unmoved(Record::binding(state).as_ref())
}

//! What control knows of the state, which it cannot read.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::clouds::{Cloud, LAUNCHES};
use super::duties::Duties;
use super::observe::{Place, networking, observe, places};
use super::state::State;
use crate::observed::{Observed, Topology};

#[derive(Clone, Deserialize, Serialize)]
pub struct Snapshot {
    observed: Observed,
    places: BTreeMap<String, Place>,
    pub duties: Duties,
    /// By host, what the cloud's client needs for a launch or a rebuild.
    pub launches: BTreeMap<String, Value>,
}

impl Snapshot {
    /// `None` when control has no duties. It leaves out what `site.yml` records, so that a run does not outdate it.
    pub fn of(cloud: &Cloud, spec: &Spec, state: &State) -> Result<Option<Self>, Faults> {
        let Some(duties) = Duties::stored(state)? else {
            return Ok(None);
        };
        let mut observed = observe(cloud, spec, state, 0)?;
        for server in &mut observed.servers {
            server.host_keys = Default::default();
        }
        let rebuilt = observed.servers.iter().filter(|it| duties.has(&it.host));
        let rebuilt = BTreeSet::from_iter(rebuilt.map(|it| it.id.clone()));
        for volume in &mut observed.volumes {
            if !volume
                .attachment
                .iter()
                .any(|it| rebuilt.contains(&it.server))
            {
                volume.notes = Default::default();
            }
        }
        // Control's spec has each image by its id.
        let mut seen = BTreeSet::new();
        observed.images.retain(|it| seen.insert(it.id.clone()));
        observed.is_seen_from_control = true;
        Ok(Some(Self {
            observed,
            places: places(cloud, state, Some(duties)),
            launches: state.record(LAUNCHES).unwrap_or_default(),
            duties: duties.clone(),
        }))
    }

    /// It has the lasting servers alone.
    pub fn observed(&self, spec: &Spec) -> Observed {
        let networking = networking(spec, &self.places, &self.observed.servers);
        Observed {
            topology: Topology::Ports(networking),
            ..self.observed.clone()
        }
    }
}

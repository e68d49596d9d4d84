//! Leaving each node its manifest, by which it checks itself until the next run.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use muster_planner::observed::Provenance;
use muster_planner::resolved::ClusterValues;
use muster_requests::node_manifest::{self, digest};
use muster_services::context::Site;
use muster_services::lasting::lasting;
use serde::de::IgnoredAny;

use super::fleet::Call;
use super::run::Run;

/// Each request is held in memory.
const AT_ONCE: usize = 50;

impl Run<'_> {
    /// The cluster's values without what holds only for this run.
    pub fn lasting_values(&self) -> ClusterValues {
        ClusterValues {
            end_jobs: false,
            on_control: false,
            ..self.values.clone()
        }
    }

    /// As `node_manifest` takes it. `None` when the run knows too little of the node.
    pub fn lasting_manifest(&self, host: &str, values: &ClusterValues) -> Option<String> {
        let mut node = self.nodes[host].clone();
        // A volume that reads as blank later on has been damaged.
        for volume in &mut node.volumes {
            volume.provenance = volume.provenance.map(|_| Provenance::Formatted);
        }
        // Control's agent keeps its key only in the pool.
        let own_values = (self.values.on_control && !node.pool).then(|| {
            let mut values = values.clone();
            values.admin_keys.pop();
            values
        });
        let site = Site {
            cluster: Some(own_values.as_ref().unwrap_or(values)),
            ..self.site()
        };
        let is_target = self.targets.contains(host);
        let manifest = lasting(
            &node,
            self.manifest_for(&site, &node),
            &self.selection,
            is_target,
        )?;
        serde_json::to_string(&manifest).ok()
    }

    /// Returns each node's digest. A node that has that manifest already is not asked.
    pub async fn keep_manifests(&mut self) -> BTreeMap<String, String> {
        let (values, run) = (&self.lasting_values(), &*self);
        let hosts = run
            .working()
            .filter(|host| run.targets.contains(*host) || !run.values.on_control);
        let calls = stream::iter(hosts).map(async |host| {
            let manifest = run.lasting_manifest(host, values)?;
            let (facts, digest) = (&run.fleet.facts[host], digest(&manifest));
            // The facts are older than the run's own requests, which have brought its generation.
            let is_untouched = run.progress.generation.is_none()
                || !run.progress.changing.contains(host) && host != run.control();
            let is_kept = is_untouched && facts.kept_manifest.as_ref() == Some(&digest);
            let generation = run.progress.generation.unwrap_or(facts.generation);
            let request = node_manifest::Args {
                manifest,
                generation,
            };
            let kept = match is_kept {
                true => Ok(IgnoredAny),
                false => run.fleet.call(host, &request, Call::REAL).await,
            };
            Some((host.clone(), kept.map(|_| digest)))
        });
        let outcomes: Vec<_> = calls
            .buffer_unordered(AT_ONCE)
            .filter_map(async |it| it)
            .collect()
            .await;
        let mut digests = BTreeMap::new();
        for (host, outcome) in outcomes {
            match outcome {
                Ok(digest) => drop(digests.insert(host, digest)),
                Err(error) => drop(
                    self.progress
                        .failures
                        .insert(host, format!("drift: {error:#}")),
                ),
            }
        }
        digests
    }
}

//! One run's knowledge of the cluster, from which it compiles each node's requests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use muster_planner::observed::{Observed, Provenance};
use muster_planner::resolved::cloud_shares::{self, CloudShare};
use muster_planner::resolved::{ClusterValues, NodeValues};
use muster_protocol::change::Change;
use muster_requests::cluster_secrets::Secrets;
use muster_requests::node_converge::Entry;
use muster_requests::node_service::File;
use muster_services::compile::compile;
use muster_services::context::Site;
use muster_services::manifest::{Manifest, Phase, Step};
use muster_services::selection::Selection;
use muster_services::settings::Variables;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fleet::{Call, Fleet};
use crate::cluster::{Cluster, Published};
use crate::show::Show;

/// Where a run makes way for tasks of Ansible's.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Pause {
    PreHook,
    Enrolment,
    PostHook,
}

/// The part of a run that one task does.
#[derive(Clone, Copy, Default)]
pub struct Stage {
    pub from: Option<Pause>,
    pub until: Option<Pause>,
}

impl Stage {
    /// Whether it has the work that ends at that pause, or at the run's end.
    pub fn has(self, end: Option<Pause>) -> bool {
        let is_ahead = end.is_none_or(|end| self.from < Some(end));
        is_ahead
            && self
                .until
                .is_none_or(|until| end.is_some_and(|end| end <= until))
    }
}

/// What a run must still know after a pause. It holds no secret.
#[derive(Default, Deserialize, Serialize)]
pub struct Progress {
    /// The nodes whose manifests are applied. The others are as they should be, or have failed.
    pub changing: BTreeSet<String>,
    /// By host, the phases that such a node is spared, since its check has found nothing to do in them.
    pub settled: BTreeMap<String, BTreeSet<Phase>>,
    /// The nodes that had never been configured when the run began.
    pub new: BTreeSet<String>,
    /// The harmful changes that were confirmed, by host. `None` on control, which applies what a deploy host has confirmed.
    pub permitted: Option<BTreeMap<String, Vec<Change>>>,
    /// The inventory approves harmful changes without a question.
    pub is_unattended: bool,
    /// What the nodes are given while the run holds the lease.
    pub generation: Option<u64>,
    /// What has been changed, by host.
    pub applied: BTreeMap<String, Vec<Change>>,
    /// Why a node was given up, by host.
    pub failures: BTreeMap<String, String>,
}

pub struct Run<'a> {
    pub cluster: &'a Cluster,
    pub observed: Observed,
    pub values: ClusterValues,
    pub nodes: BTreeMap<String, NodeValues>,
    names: BTreeSet<String>,
    /// The nodes that the run is for. It reaches others only for the steps that ignore the limit.
    pub targets: BTreeSet<String>,
    pub selection: Selection,
    pub variables: Variables,
    pub secrets: Option<Secrets>,
    /// Or why they cannot be mounted.
    pub cloud_shares: Result<Vec<CloudShare>, String>,
    pub home_files: Vec<File>,
    pub may_install_programs: bool,
    pub fleet: Fleet,
    pub progress: Progress,
    /// Each with its hosts.
    pub warnings: BTreeMap<String, BTreeSet<String>>,
    pub show: Show,
}

impl<'a> Run<'a> {
    pub fn new(
        cluster: &'a Cluster,
        observed: Observed,
        published: &Published,
        fleet: Fleet,
        show: Show,
    ) -> Self {
        let nodes = BTreeMap::from_iter(
            published
                .nodes
                .iter()
                .map(|(name, it)| (name.clone(), it.muster_node.clone())),
        );
        let is_target = |node: &&NodeValues| {
            !node.by_control && cluster.limit.iter().all(|limit| limit.contains(&node.name))
        };
        Self {
            targets: nodes
                .values()
                .filter(is_target)
                .map(|node| node.name.clone())
                .collect(),
            names: nodes.keys().cloned().collect(),
            values: published.cluster.clone(),
            selection: Selection::everything(),
            variables: Variables::default(),
            secrets: None,
            cloud_shares: cloud_shares::of(&cluster.spec, &observed.owned_by(&cluster.spec.mark)),
            home_files: Vec::new(),
            may_install_programs: false,
            progress: Progress::default(),
            warnings: BTreeMap::new(),
            cluster,
            observed,
            nodes,
            fleet,
            show,
        }
    }

    pub fn control(&self) -> &str {
        &self.values.control
    }

    /// Reaches the targets, control and `others`, but none that has failed. Nothing can be done without control.
    pub async fn reach(&mut self, others: &[String], call: Call) -> Result<()> {
        let control = self.control().to_owned();
        let unconfigured = self
            .targets
            .iter()
            .filter(|host| self.values.reach[*host].first_boot);
        self.progress.new.extend(unconfigured.cloned());
        let hosts = BTreeSet::from_iter(self.targets.iter().chain(others));
        let hosts = hosts
            .into_iter()
            .filter(|host| **host != control && !self.progress.failures.contains_key(*host));
        // Control has the most to do, so it goes first.
        let hosts = Vec::from_iter(
            [&control]
                .into_iter()
                .chain(hosts)
                .map(|host| (host, &self.values.reach[host])),
        );
        let at_once = self.cluster.spec.vars.cluster_parallelism as usize;
        let failures = self.fleet.reach(&hosts, &control, at_once, call).await;
        self.progress.failures.extend(failures);
        let is_new = |host: &&String| {
            self.fleet
                .facts
                .get(*host)
                .is_some_and(|it| it.machine.as_ref().is_some_and(|it| !it.is_taken_over))
        };
        let new = Vec::from_iter(self.targets.iter().filter(is_new).cloned());
        self.progress.new.extend(new);
        for host in &self.progress.new {
            self.values
                .reach
                .entry(host.clone())
                .and_modify(|reach| reach.first_boot = true);
        }
        self.need_control()
    }

    pub fn need_control(&self) -> Result<()> {
        match self.progress.failures.get(self.control()) {
            Some(why) => bail!("{}: {why}", self.control()),
            None => Ok(()),
        }
    }

    /// The nodes that have answered, and have not failed since.
    pub fn working(&self) -> impl Iterator<Item = &String> {
        self.fleet
            .facts
            .keys()
            .filter(|host| !self.progress.failures.contains_key(*host))
    }

    pub fn working_targets(&self) -> Vec<String> {
        self.working()
            .filter(|host| self.targets.contains(*host))
            .cloned()
            .collect()
    }

    /// The ids of the working nodes' volumes that the cloud still has as empty.
    pub fn unrecorded_volumes(&self) -> BTreeSet<String> {
        let volumes = self
            .working_targets()
            .into_iter()
            .flat_map(|host| &self.nodes[&host].volumes);
        volumes
            .filter(|volume| volume.provenance == Some(Provenance::Empty))
            .map(|volume| volume.id.to_string())
            .collect()
    }

    pub fn site(&self) -> Site<'_> {
        Site {
            cluster: Some(&self.values),
            control: self.control(),
            hosts: &self.names,
            variables: &self.variables,
            facts: &self.fleet.facts,
            secrets: self.secrets.as_ref(),
            cloud_shares: self.cloud_shares.as_deref().ok(),
            home_files: &self.home_files,
            may_install_programs: self.may_install_programs,
        }
    }

    /// Outside the limit, it has only the steps that name or serve the other nodes, of services that the node has.
    pub fn manifest(&self, host: &str) -> Manifest {
        self.manifest_for(&self.site(), &self.nodes[host])
    }

    pub(super) fn manifest_for(&self, site: &Site, node: &NodeValues) -> Manifest {
        let (host, mut manifest) = (&node.name, compile(site, node, &self.selection));
        if !self.targets.contains(host) {
            let has = |part: &str| {
                self.fleet
                    .facts
                    .get(host)
                    .is_some_and(|it| it.services.iter().any(|name| name == part))
            };
            let is_kept = |step: &Step| {
                step.ignores_limit && (has(step.part) || !node.services.contains(step.part))
            };
            manifest
                .steps
                .retain(|step| !self.values.on_control && is_kept(step));
            (manifest.lacking, manifest.role_variables, manifest.faults) = Default::default();
        }
        manifest
    }

    pub fn entries(&self, host: &str, is_wanted: impl Fn(&Step) -> bool) -> Vec<Entry> {
        let steps = self.manifest(host).steps.into_iter();
        steps.filter(is_wanted).map(|step| step.entry).collect()
    }
}

//! What a plan takes away from running jobs.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::Spec;
use muster_slurm::jobs::Job;
use serde::Serialize;

use super::Scope;
use crate::observed::Owned;

/// The nodes in service that the plan stops, or takes a volume from.
#[derive(Clone, Debug, Serialize)]
pub struct Interruption {
    pub hosts: BTreeSet<String>,
    /// One of them serves files, or is a control that may not come back as it was.
    pub stops_all_jobs: bool,
    /// The shares whose volumes go to another host, so that every node unmounts them first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved_shares: Vec<String>,
    /// The cloud's shares that the nodes lose their access to, by name, with the sources that they may be mounted from.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lost_shares: BTreeMap<String, Vec<String>>,
    /// Filled in from Slurm before the plan is guarded.
    pub jobs: Jobs,
    /// The admin's own words, which users see in Slurm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Interruption {
    pub(crate) fn of(
        spec: &Spec,
        scope: &Scope,
        owned: &Owned,
        hosts: BTreeSet<String>,
        lost_shares: BTreeMap<String, Vec<String>>,
    ) -> Option<Self> {
        let attachments = owned
            .all
            .volumes
            .iter()
            .filter_map(|volume| volume.attachment.as_ref());
        let shared = Vec::from_iter(attachments.filter_map(|attachment| {
            let key = attachment.key.as_ref().filter(|key| key.is_shared())?;
            let holder = owned
                .servers
                .values()
                .find(|it| it.id == attachment.server)?;
            hosts.contains(&holder.host).then_some((key, &holder.host))
        }));
        let only_restarts = matches!(scope, Scope::Rebuild { .. } | Scope::Reboot { .. });
        let loses_control = !only_restarts
            && owned
                .controller()
                .is_some_and(|it| hosts.contains(&it.host));
        let stays_shared = |key| {
            spec.nodes[&spec.file_server]
                .volumes
                .iter()
                .any(|it| it.key == key)
        };
        let moved = shared.iter().filter(|(key, holder)| {
            !only_restarts
                && !spec.is_absent()
                && **holder != spec.file_server
                && stays_shared((*key).clone())
        });
        let moved_shares = BTreeSet::from_iter(moved.map(|(key, _)| format!("/{}", key.label)));
        let stops_all_jobs =
            loses_control || !shared.is_empty() || hosts.iter().any(|host| spec.serves_files(host));
        (!hosts.is_empty() || !lost_shares.is_empty()).then(|| Self {
            lost_shares,
            stops_all_jobs,
            moved_shares: Vec::from_iter(moved_shares),
            hosts,
            jobs: Jobs::Unknown("Slurm was not asked".into()),
            reason: None,
        })
    }

    pub fn of_all_jobs(control: &str) -> Self {
        Self {
            hosts: [control.to_owned()].into(),
            stops_all_jobs: true,
            moved_shares: Vec::new(),
            lost_shares: BTreeMap::new(),
            jobs: Jobs::Known(Vec::new()),
            reason: None,
        }
    }

    pub fn would_end(&self, job: &Job) -> bool {
        let mut nodes = job.nodes.iter();
        let mut terminal = job.terminal.iter().filter(|_| !job.nodes.is_empty());
        nodes.any(|node| self.stops_all_jobs || self.hosts.contains(node))
            || terminal.any(|host| self.hosts.contains(host))
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Jobs {
    Known(Vec<Job>),
    /// Why Slurm could not be asked.
    Unknown(String),
}

impl Jobs {
    /// An indented line for each, which follows a colon. It is empty only if there is known to be none.
    pub fn lines(&self) -> String {
        match self {
            Self::Known(jobs) => jobs.iter().map(|job| format!("\n  {job}")).collect(),
            Self::Unknown(why) => format!("\n  any that the nodes still run ({why})"),
        }
    }
}

//! Asking OpenTofu for plans, and reading its state.

use std::cell::RefCell;
use std::fs::File;

use anyhow::{Result, bail};
use muster_inventory::spec::Spec;
use muster_planner::dns::Records;
use muster_planner::observed::{HostKeys, Observed, ServerId};
use muster_planner::opentofu::{self, Cloud, FirstBoot, FirstBoots, Request, State, Translated};
use muster_planner::plan::Scope;
use muster_protocol::Task;

use super::workspace::{SavedPlan, Workspace};
use crate::engine::Boot;

pub struct OpenTofu {
    pub(super) workspace: Workspace,
    cloud: &'static Cloud,
    pub(super) spec: Spec,
    pub(super) claim: RefCell<Option<File>>,
}

/// A plan in both forms: OpenTofu's file, and Muster's translation.
pub(super) struct Saved {
    pub file: SavedPlan,
    pub translated: Translated,
    pub observed: Observed,
    /// The stored state that it was made from.
    pub stored: State,
}

impl OpenTofu {
    pub fn new(cloud: &'static Cloud, spec: &Spec, workspace: Workspace) -> Self {
        Self {
            workspace,
            cloud,
            spec: spec.clone(),
            claim: RefCell::default(),
        }
    }

    pub(super) fn observed(&self, state: &State) -> Result<Observed> {
        Ok(opentofu::observe(
            self.cloud,
            &self.spec,
            state,
            self.workspace.since_applied(),
        )?)
    }

    /// As the last plan left it, which takes no request to the cloud.
    pub(super) fn observe_stored(&self) -> Result<Observed> {
        self.observed(&self.workspace.state()?)
    }

    fn first_boots(&self) -> Result<FirstBoots> {
        let boot = |node| Boot::new(&self.spec, &Observed::default(), node);
        let hosts = self.spec.nodes.values().map(|node| {
            let Boot {
                user_data,
                host_key,
            } = boot(node)?;
            Ok((
                node.name.clone(),
                FirstBoot {
                    user_data: user_data.expose().into(),
                    host_key,
                },
            ))
        });
        let unused_key = boot(&self.spec.nodes[&self.spec.control])?.host_key;
        Ok(FirstBoots {
            hosts: hosts.collect::<Result<_>>()?,
            unused_key,
        })
    }

    pub(super) fn plan(&self, scope: &Scope) -> Result<Saved> {
        let (cloud, spec, boots) = (self.cloud, &self.spec, &self.first_boots()?);
        let stored = self.workspace.state()?;
        let mut request = Request::new(
            cloud,
            spec,
            (&stored, &self.observed(&stored)?),
            scope,
            boots,
        )?;
        // What is asked depends on what there is, which only a plan finds out.
        for _ in 0..3 {
            let mut saved = self.workspace.plan(&request)?;
            saved.planned.before.refreshed = Some(scope.clone());
            opentofu::check_state(spec, &stored, &saved.planned)?;
            let observed = self.observed(&saved.planned.before)?;
            let next = Request::new(
                cloud,
                spec,
                (&saved.planned.before, &observed),
                scope,
                boots,
            )?;
            if next == request {
                let translated =
                    opentofu::translate(cloud, spec, scope, (&request, &saved.planned), &observed)?;
                return Ok(Saved {
                    file: saved,
                    translated,
                    observed,
                    stored,
                });
            }
            request = next;
        }
        bail!(
            "Nothing was changed: the cluster keeps changing while it is looked at. Run again when it is at rest."
        )
    }

    pub(super) fn request(&self, state: &State) -> Result<Request> {
        Ok(Request::for_no_host(
            self.cloud,
            &self.spec,
            (state, &self.observed(state)?),
            &self.first_boots()?,
        ))
    }

    pub(super) fn apply_quietly(&self, plan: &SavedPlan) -> Result<()> {
        self.workspace
            .apply(plan, self.spec.vars.cluster_parallelism, |_| Ok(()))
    }

    pub(super) fn record_host_keys(&self, keys: &[(&ServerId, &HostKeys)]) -> Result<()> {
        let request = self.request(&self.workspace.state()?)?.only_host_keys(keys);
        self.apply_quietly(&self.workspace.plan(&request)?)
    }

    /// In the cloud's own DNS service.
    pub(super) fn apply_dns(
        &self,
        zone: &str,
        ttl: u32,
        wanted: &Records,
        task: &mut Task,
    ) -> Result<()> {
        let state = self.workspace.state()?;
        let Some(request) = self
            .request(&state)?
            .only_dns(self.cloud, &state, zone, ttl, wanted)
        else {
            return Ok(());
        };
        let saved = self.workspace.plan(&request)?;
        let changes = opentofu::record_changes(self.cloud, &saved.planned);
        for (name, before, after) in &changes {
            task.change_text(name, before, after);
        }
        match changes.is_empty() || task.check_mode {
            true => Ok(()),
            false => self.apply_quietly(&saved),
        }
    }
}

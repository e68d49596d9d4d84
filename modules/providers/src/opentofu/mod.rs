//! AWS, Google Cloud and Azure, through OpenTofu or Terraform and a module for each.
//!
//! OpenTofu plans and applies by itself, so of [`Provider`] this has only what is not a plan's step.

mod files;
mod messages;
mod workspace;

use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use async_trait::async_trait;
use muster_inventory::spec::Spec;
use muster_planner::dns::Records;
use muster_planner::observed::{HostKeys, Observed, Server, ServerId, Volume, VolumeNotes};
use muster_planner::opentofu::{self, Cloud, FirstBoot, FirstBoots, Request, State, Translated};
use muster_planner::plan::{Op, Scope};
use muster_protocol::Task;

use crate::{Boot, Provider};

pub use messages::Message;
pub use workspace::{SavedPlan, Workspace};

/// The workspace of any cluster that has templates, or that OpenTofu makes.
pub fn open(spec: &Spec, environment: &Path, path: impl Fn(&str) -> PathBuf) -> Result<Workspace> {
    Workspace::open(spec, environment, &files::render(spec, path)?)
}

pub struct OpenTofu {
    pub workspace: Workspace,
    cloud: &'static Cloud,
    spec: Spec,
    claim: RefCell<Option<File>>,
}

pub struct Proposal {
    pub saved: SavedPlan,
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

    fn observed(&self, state: &State) -> Result<Observed> {
        Ok(opentofu::observe(
            self.cloud,
            &self.spec,
            state,
            self.workspace.since_applied(),
        )?)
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

    pub fn plan(&self, scope: &Scope) -> Result<Proposal> {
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
                return Ok(Proposal {
                    saved,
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

    fn request(&self, state: &State) -> Result<Request> {
        Ok(Request::for_no_host(
            self.cloud,
            &self.spec,
            (state, &self.observed(state)?),
            &self.first_boots()?,
        ))
    }

    fn apply_quietly(&self, plan: &SavedPlan) -> Result<()> {
        self.workspace
            .apply(plan, self.spec.vars.cluster_parallelism, |_| Ok(()))
    }

    fn record_host_keys(&self, keys: &[(&ServerId, &HostKeys)]) -> Result<()> {
        let request = self.request(&self.workspace.state()?)?.only_host_keys(keys);
        self.apply_quietly(&self.workspace.plan(&request)?)
    }

    /// In the cloud's own DNS service.
    pub fn converge_dns(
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

#[async_trait(?Send)]
impl Provider for OpenTofu {
    /// As the last plan left it, which takes no request to the cloud.
    async fn observe(&self) -> Result<Observed> {
        self.observed(&self.workspace.state()?)
    }

    async fn observe_afresh(&self) -> Result<Observed> {
        let stored = self.workspace.state()?;
        let planned = self.workspace.plan(&self.request(&stored)?)?.planned;
        opentofu::check_state(&self.spec, &stored, &planned)?;
        self.observed(&planned.before)
    }

    fn opentofu(&self) -> Option<&OpenTofu> {
        Some(self)
    }

    async fn claim(&self, holder: &str) -> Result<()> {
        self.claim.replace(Some(self.workspace.claim(holder)?));
        Ok(())
    }

    async fn release(&self) -> Result<()> {
        self.claim.take();
        Ok(())
    }

    async fn execute(&self, _: &Op, _: Option<&Boot>) -> Result<()> {
        bail!("OpenTofu applies only its own plans")
    }

    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()> {
        self.record_host_keys(&[(server, keys)])
    }

    async fn set_volume_notes(&self, all: &[(&Volume, VolumeNotes)]) -> Result<()> {
        let request = self.request(&self.workspace.state()?)?;
        self.apply_quietly(&self.workspace.plan(&request.only_volume_notes(all))?)
    }

    async fn set_all_host_keys(&self, all: &[(&Server, HostKeys)], _: usize) -> Result<()> {
        self.record_host_keys(&Vec::from_iter(
            all.iter().map(|(server, keys)| (&server.id, keys)),
        ))
    }
}

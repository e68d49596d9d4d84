//! Asking OpenTofu for plans, and reading its state.

use std::cell::{OnceCell, RefCell};
use std::collections::btree_map::Entry;
use std::fs::File;

use anyhow::{Result, bail};
use muster_compute::Caller;
use muster_inventory::spec::{Node, Spec};
use muster_planner::dns::Records;
use muster_planner::observed::{HostKeys, Observed, Server, ServerId};
use muster_planner::opentofu::{
    self, Cloud, Duties, FirstBoot, FirstBoots, Flavors, Request, State, Translated,
};
use muster_planner::plan::Scope;
use muster_protocol::Task;

use super::workspace::{SavedPlan, Workspace};
use crate::commercial::Servers;
use crate::engine::Boot;

pub struct OpenTofu {
    pub(super) workspace: Workspace,
    pub(super) cloud: &'static Cloud,
    pub(super) spec: Spec,
    pub(super) claim: RefCell<Option<File>>,
    /// A cluster that control has never changed needs none.
    servers: OnceCell<Servers>,
    /// The state of the last `observe`, until a plan is applied.
    pub(super) seen: RefCell<Option<State>>,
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
            servers: OnceCell::new(),
            seen: RefCell::default(),
        }
    }

    /// For what follows from an `observe`, since each pull starts OpenTofu and asks its backend.
    pub(super) fn seen_state(&self) -> Result<State> {
        let seen = self.seen.borrow().clone();
        seen.map_or_else(|| self.workspace.state(), Ok)
    }

    pub(super) fn observed(&self, state: &State) -> Result<Observed> {
        Ok(opentofu::observe(
            self.cloud,
            &self.spec,
            state,
            self.workspace.since_applied(),
        )?)
    }

    pub(super) fn servers(&self) -> Result<&Servers> {
        if let Some(servers) = self.servers.get() {
            return Ok(servers);
        }
        let servers = Servers::connect(
            &self.spec,
            Caller::DeployHost,
            self.spec.vars.cluster_cloud.clone(),
        )?;
        Ok(self.servers.get_or_init(|| servers))
    }

    /// The state's servers as control has left them, and those of the pool. It asks the cloud only if there can be any.
    async fn with_pool(&self, state: &State) -> Result<(Observed, Vec<Server>)> {
        let mut observed = self.observed(state)?;
        let pool = match observed.credential.is_some()
            || opentofu::has_disks_of_control(self.cloud, state)
        {
            true => self.servers()?.list(&self.spec, &mut observed).await?,
            false => Vec::new(),
        };
        Ok((observed, pool))
    }

    pub(super) async fn observe_all(&self, state: &State) -> Result<Observed> {
        let (mut observed, pool) = self.with_pool(state).await?;
        observed.servers.extend(pool);
        Ok(observed)
    }

    /// Those of the pool. The state has the ones that it had before.
    async fn flavors(&self, state: &State) -> Result<Flavors> {
        let known = Duties::stored(state)?
            .into_iter()
            .flat_map(|it| &it.flavors);
        let mut flavors = Flavors::from_iter(known.map(|it| (it.name.clone(), Some(it.clone()))));
        for pick in self
            .spec
            .pool()
            .flat_map(Node::flavors)
            .filter(|_| !self.spec.is_absent())
        {
            if let Entry::Vacant(entry) = flavors.entry(pick.to_string()) {
                entry.insert(self.servers()?.flavor(&pick.to_string()).await?);
            }
        }
        Ok(flavors)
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

    pub(super) async fn plan(&self, scope: &Scope) -> Result<Saved> {
        let (cloud, spec, boots) = (self.cloud, &self.spec, &self.first_boots()?);
        let stored = self.workspace.state()?;
        let before = self.observed(&stored)?;
        let flavors = &self.flavors(&stored).await?;
        let mut request = Request::new(cloud, spec, (&stored, &before), scope, (boots, flavors))?;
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
                (boots, flavors),
            )?;
            if next == request {
                let (mut observed, pool) = self.with_pool(&saved.planned.before).await?;
                let mut translated = opentofu::translate(
                    cloud,
                    spec,
                    scope,
                    (&request, &saved.planned),
                    (&observed, &pool),
                )?;
                observed.servers.extend(pool);
                if let Some(duties) = request
                    .duties
                    .filter(|it| matches!(scope, Scope::Everything) && !it.pool.is_empty())
                {
                    translated.plan.reach =
                        Some(self.servers()?.reach(spec, &duties.flavors).await);
                }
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
        )?)
    }

    pub(super) fn apply_quietly(&self, plan: &SavedPlan) -> Result<()> {
        self.seen.take();
        self.workspace
            .apply(plan, self.spec.vars.cluster_parallelism, |_| Ok(()))
    }

    /// The keys of a disk that control has made are in its server's tags.
    pub(super) async fn record_host_keys(&self, keys: &[(&ServerId, &HostKeys)]) -> Result<()> {
        let (in_tags, keys): (Vec<_>, Vec<_>) = (keys.iter().copied())
            .partition(|(id, _)| self.servers.get().is_some_and(|it| it.has_keys_of(id)));
        for (server, keys) in in_tags {
            self.servers()?.set_host_keys(server, keys).await?;
        }
        if keys.is_empty() {
            return Ok(());
        }
        let request = self
            .request(&self.workspace.state()?)?
            .only_host_keys(&keys);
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

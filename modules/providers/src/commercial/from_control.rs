//! The provider as control has it: the bundle's snapshot of the state, and the cloud's API.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use muster_compute::failure::{Class, Failure};
use muster_compute::{self as compute, Caller};
use muster_inventory::spec::Spec;
use muster_inventory::vars::Provider;
use muster_planner::observed::{Disk, HostKeys, Observed, ServerId};
use muster_planner::opentofu::{Snapshot, tags};
use muster_planner::plan::{NewServer, Op, Scope};
use muster_protocol::Task;

use super::Servers;
use crate::engine::{Boot, Engine, Proposal, Runner, Show};
use crate::stepwise;

pub struct FromControl {
    spec: Spec,
    snapshot: Snapshot,
    servers: Servers,
    show: Show,
    /// By host.
    fallbacks: RefCell<BTreeMap<String, String>>,
}

impl FromControl {
    pub fn new(spec: &Spec, snapshot: &Snapshot, show: Show) -> Result<Self> {
        // On AWS the identity says which account it is.
        let cloud =
            (spec.vars.cluster_provider != Provider::Aws).then(|| snapshot.duties.account.clone());
        Ok(Self {
            servers: Servers::connect(spec, Caller::Control, cloud)?,
            spec: spec.clone(),
            snapshot: snapshot.clone(),
            fallbacks: RefCell::default(),
            show,
        })
    }

    fn new_server<'a>(
        &'a self,
        host: &'a str,
        flavor: &'a str,
        disk: &'a Disk,
        boot: &'a Boot,
    ) -> Result<compute::NewServer<'a>> {
        let launch = self.snapshot.launches.get(host);
        Ok(compute::NewServer {
            launch: launch
                .context("control's identity does not cover it; run provision.yml and site.yml")?,
            image: &disk.image.0,
            user_data: boot.user_data.expose(),
            tags: tags::of_new_disk(disk, &boot.host_keys()),
            host,
            flavor,
        })
    }

    async fn create(&self, new: &NewServer, boot: &Boot) -> Result<()> {
        let (host, mut flavor, mut fallbacks) = (&new.host, &new.flavor.name, new.fallbacks.iter());
        loop {
            let mut server = self.new_server(host, flavor, &new.disk, boot)?;
            server.tags.extend(tags::of_pool_server(&self.spec, host));
            let error = match self.servers.compute.create(&server).await {
                Err(error) if Failure::is(&error, Class::NoRoom) => error,
                outcome => return outcome,
            };
            let Some(next) = fallbacks.next().map(|it| &it.name) else {
                let nor = if new.fallbacks.is_empty() {
                    ""
                } else {
                    " or its fallbacks"
                };
                return Err(error.context(format!("no room for {}{nor}", new.flavor.name)));
            };
            (self.show)(&format!(
                "server {host}: the cloud has no room for {flavor} ({error:#}); trying {next}"
            ))?;
            self.fallbacks
                .borrow_mut()
                .insert(host.clone(), next.clone());
            flavor = next;
        }
    }

    async fn rebuild(&self, id: &ServerId, host: &str, disk: &Disk, boot: &Boot) -> Result<()> {
        let old = self
            .servers
            .listed(id)
            .context("its server is gone; run provision.yml and site.yml")?;
        let new = self.new_server(host, &old.flavor, disk, boot)?;
        self.servers.compute.rebuild(&old, &new).await
    }
}

#[async_trait(?Send)]
impl Engine for FromControl {
    async fn observe(&self) -> Result<Observed> {
        let mut observed = self.snapshot.observed(&self.spec);
        let pool = self.servers.list(&self.spec, &mut observed).await?;
        observed.servers.extend(pool);
        Ok(observed)
    }

    async fn propose<'a>(
        &'a self,
        runner: &'a dyn Runner,
        scope: &'a Scope,
        task: &Task,
    ) -> Result<Box<dyn Proposal + 'a>> {
        stepwise::propose(self, runner, scope, task).await
    }

    async fn claim(&self, _: &str) -> Result<()> {
        Ok(())
    }

    async fn execute(&self, op: &Op, boot: Option<&Boot>) -> Result<()> {
        match (op, boot) {
            (Op::CreateServer(new), Some(boot)) => self.create(new, boot).await,
            (Op::RebuildServer { server, host, disk }, Some(boot)) => {
                self.rebuild(server, host, disk, boot).await
            }
            (Op::DeleteServer { server }, _) => self.servers.delete(server).await,
            _ => bail!("here control only creates, rebuilds and deletes servers"),
        }
    }

    fn fallback_of(&self, host: &str) -> Option<String> {
        self.fallbacks.borrow().get(host).cloned()
    }

    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()> {
        self.servers.set_host_keys(server, keys).await
    }
}

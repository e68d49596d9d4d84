//! A cloud on one machine: systemd-nspawn nodes on a private bridge, with loop-backed volumes.
//!
//! Anyone can observe it. Writes go to a helper process that runs as root (`helper`), and each
//! running node has a supervisor process of its own (`supervisor`). Control asks a `broker`.

mod broker;
mod from_control;
mod helper;
mod host;
mod image;
mod observe;
mod server;
mod steps;
mod store;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use muster_inventory::spec::Spec;
use muster_planner::observed::{HostKeys, Observed, ServerId, Volume, VolumeNotes};
use muster_planner::plan::{Op, Scope};
use muster_protocol::{Secret, Task};
use tokio::sync::OnceCell;

use crate::engine::{Boot, Engine, Proposal, RunAsRoot, Runner};
use crate::stepwise;
use helper::{Client, Request};
use server::{broker_socket, supervisor};
use steps::Session;
use store::Store;

pub use from_control::FromControl;
pub use host::process::SUBCOMMAND;

pub struct Local {
    session: Session,
    parallelism: usize,
    run_as_root: RunAsRoot,
    helper: OnceCell<Client>,
}

impl Local {
    pub fn new(spec: &Spec, run_as_root: RunAsRoot) -> Self {
        let session = Session {
            folder: PathBuf::from(&spec.vars.cluster_local_dir),
            mark: spec.mark.clone(),
            reserved: spec
                .nodes
                .values()
                .filter_map(|node| node.address)
                .collect(),
        };
        let parallelism = spec.vars.cluster_parallelism as usize;
        Self {
            session,
            parallelism,
            run_as_root,
            helper: OnceCell::new(),
        }
    }

    async fn call(&self, request: &Request) -> Result<()> {
        self.helper
            .get()
            .context("the cluster is not claimed")?
            .call(request)
            .await
    }
}

#[async_trait(?Send)]
impl Engine for Local {
    async fn observe(&self) -> Result<Observed> {
        observe::observe(&Store::at(&self.session.folder), &self.session.mark)
    }

    async fn propose<'a>(
        &'a self,
        runner: &'a dyn Runner,
        scope: &'a Scope,
        task: &Task,
    ) -> Result<Box<dyn Proposal + 'a>> {
        stepwise::propose(self, runner, scope, task).await
    }

    async fn claim(&self, holder: &str) -> Result<()> {
        let start = || Client::start(&self.session, holder, self.parallelism, self.run_as_root);
        self.helper.get_or_try_init(start).await.map(drop)
    }

    async fn execute(&self, op: &Op, boot: Option<&Boot>) -> Result<()> {
        self.call(&Request::Execute {
            op: Box::new(op.clone()),
            boot: boot.cloned(),
        })
        .await
    }

    async fn set_host_keys(&self, server: &ServerId, keys: &HostKeys) -> Result<()> {
        self.call(&Request::SetHostKeys {
            server: server.clone(),
            keys: keys.clone(),
        })
        .await
    }

    async fn set_volume_notes(&self, all: &[(&Volume, VolumeNotes)]) -> Result<()> {
        for (volume, notes) in all {
            let (volume, notes) = (volume.id.clone(), notes.clone());
            self.call(&Request::SetVolumeNotes { volume, notes })
                .await?;
        }
        Ok(())
    }

    async fn credential_for(&self, control: &ServerId, _: &Spec) -> Result<Secret> {
        let server = control.clone();
        self.call(&Request::StartBroker { server }).await?;
        Ok(broker_socket::path_on_control().into())
    }
}

pub fn subcommand(arguments: &[String]) -> Result<()> {
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        ["launch-helper", socket] => helper::launch(socket),
        ["helper", socket] => helper::serve(Path::new(socket)),
        ["supervise", folder, id] => {
            supervisor::supervise(&Store::at(Path::new(folder)), &ServerId(id.into()))
        }
        ["broker", folder, id] => {
            broker::listen(&Store::at(Path::new(folder)), &ServerId(id.into()))
        }
        ["broker-session", folder, id] => broker::answer(Path::new(folder), &ServerId(id.into())),
        ["halt", id] => supervisor::halt(&ServerId(id.into())),
        _ => bail!("`{SUBCOMMAND}` is for Muster's own use"),
    }
}

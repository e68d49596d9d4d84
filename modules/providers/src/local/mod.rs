//! A cloud on one machine: systemd-nspawn nodes on a private bridge, with loop-backed volumes.
//!
//! Anyone can observe it. Writes go to a helper process that runs as root (`helper`), and each
//! running node has a supervisor process of its own (`supervisor`). Control asks a `broker`.

mod broker;
mod cgroup;
mod devices;
mod from_control;
mod helper;
mod image;
mod machine;
mod network;
mod observe;
mod steps;
mod store;
mod supervisor;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use muster_inventory::spec::Spec;
use muster_planner::observed::{HostKeys, Observed, ServerId, Volume, VolumeNotes};
use muster_planner::plan::{Op, Scope};
use muster_protocol::{Program, Secret, Task};
use tokio::sync::OnceCell;

use crate::engine::{Boot, Engine, Proposal, RunAsRoot, Runner};
use crate::stepwise;
use helper::{Client, Request, Session};
use store::Store;

pub use from_control::FromControl;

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
        Ok(broker::path_on_control().into())
    }
}

/// The first argument that makes the deploy binary one of this provider's own processes.
pub const SUBCOMMAND: &str = "local";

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

/// The command line of one of those processes.
fn own_command(arguments: &[&str]) -> Result<Vec<String>> {
    // Not `current_exe`, which is useless once a new build has replaced the file.
    let binary = std::env::args()
        .next()
        .context("this process has no name")?;
    let arguments = arguments.iter().map(|argument| argument.to_string());
    Ok([binary, SUBCOMMAND.into()]
        .into_iter()
        .chain(arguments)
        .collect())
}

/// On a host with systemd it is a unit, so that it outlives the user's session.
fn start_lasting(command_line: &[String], unit_options: &[&str]) -> Result<()> {
    if !cgroup::host_runs_systemd() {
        return detach(command_line);
    }
    let unit = Program::new("systemd-run").args(["--quiet", "--collect", "--slice=system.slice"]);
    unit.args(unit_options).args(command_line).run().map(drop)
}

/// Starts a process that outlives this one, its terminal and its working folder.
fn detach(command_line: &[String]) -> Result<()> {
    let mut command = Command::new(&command_line[0]);
    command.args(&command_line[1..]).current_dir("/");
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // SAFETY: setsid is async-signal-safe, and the closure does nothing else.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    command
        .spawn()
        .map(drop)
        .with_context(|| format!("cannot start {}", command_line[0]))
}

/// Whether the condition came to hold in time.
fn wait_until(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(30));
    }
    true
}

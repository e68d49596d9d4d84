//! The agent's loop: look at Slurm, decide, and start the work.

use std::fs::{self};
use std::os::unix::fs::PermissionsExt;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use muster_converge::agent::bundle::Bundle;
use muster_converge::agent::memory::Memory;
use muster_slurm::drain::AWAITS_REBUILD;
use muster_slurm::state::{NodeChange, NodeFlag};
use tokio::net::UnixDatagram;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::decide::{Decisions, View, by_job, decide};
use crate::state::{Agent, Hosts};
use crate::system::clock::now;
use crate::system::programs;
use crate::system::runtime::version_file;
use crate::system::slurm::{self};
use crate::work::{launch, lost, repair, roll, sweep};

const ROUND: Duration = Duration::from_secs(3);
/// Anybody can ring the bell.
const SHORTEST_ROUND: Duration = Duration::from_millis(100);
const SLURMS_START: Duration = Duration::from_secs(120);

pub async fn serve(bundle: Bundle) -> Result<()> {
    fs::remove_file(programs::bell()).ok();
    let bell = UnixDatagram::bind(programs::bell())?;
    fs::set_permissions(programs::bell(), fs::Permissions::from_mode(0o666))?;
    fs::write(version_file(), &bundle.version)?;
    let agent = Rc::new(Agent::new(bundle));
    let rounds = async {
        await_slurm().await;
        spawn_local(sweep::forever(agent.clone()));
        spawn_local(lost::forever(agent.clone()));
        let mut complaint = String::new();
        loop {
            let latest = agent
                .round()
                .await
                .err()
                .map(|it| format!("{it:#}"))
                .unwrap_or_default();
            if latest != complaint && !latest.is_empty() {
                warn!("{latest}");
            }
            complaint = latest;
            sleep(SHORTEST_ROUND).await;
            timeout(ROUND, bell.recv(&mut [])).await.ok();
            while bell.try_recv(&mut []).is_ok() {}
        }
    };
    LocalSet::new().run_until(rounds).await
}

/// A run starts the agent before it configures Slurm. A controller that stays away is reported by the rounds.
async fn await_slurm() {
    let answer = async {
        while slurm::nodes().await.is_err() {
            sleep(5 * SHORTEST_ROUND).await;
        }
    };
    timeout(SLURMS_START, answer).await.ok();
}

impl Agent {
    async fn round(self: &Rc<Self>) -> Result<()> {
        // What ends while Slurm is asked would be judged by what Slurm said before.
        let mut busy = self.busy();
        let nodes = slurm::nodes().await?;
        busy.extend(self.busy());
        self.nodes.replace(nodes.clone());
        let spec = &self.bundle.manifest.spec;
        let waiting = nodes.iter().filter(|(host, state)| {
            spec.is_in_pool(host) && (state.is_off() || state.has(NodeFlag::PoweringUp))
        });
        programs::set_waiting(&waiting.map(|(host, _)| host).collect())?;
        let view = View {
            spec,
            bundle: &self.bundle.version,
            nodes: &nodes,
            busy: &busy,
            now: now(),
        };
        let decisions = self.remember(|memory| decide(&view, memory))?;
        let started = self.start(&decisions).await;
        let told = self.tell_slurm(&decisions).await;
        started.and(told).and(self.keep_awake().await)
    }

    async fn start(self: &Rc<Self>, decisions: &Decisions) -> Result<()> {
        if !decisions.launch.is_empty() {
            let jobs = slurm::jobs().await?;
            let turns = self.turns(&decisions.launch)?;
            let groups = by_job(&turns.iter().map(|it| it.host.clone()).collect(), &jobs);
            spawn_local(launch::launch(self.clone(), groups, turns));
        }
        self.spawn(&decisions.delete, launch::delete)?;
        for host in &decisions.refresh {
            self.spawn(&[host.clone()].into(), launch::refresh)?;
        }
        for host in &decisions.rebuild {
            self.spawn(&[host.clone()].into(), roll::rebuild)?;
        }
        for (host, step) in decisions.repair.clone() {
            self.spawn(&[host.clone()].into(), async move |agent, _| {
                repair::take(agent, &host, step).await
            })?;
        }
        Ok(())
    }

    async fn tell_slurm(&self, decisions: &Decisions) -> Result<()> {
        let why = "an admin is changing it; site.yml returns it to service";
        let outcomes = [
            slurm::set_state(&decisions.drain, NodeChange::Drain, Some(AWAITS_REBUILD)).await,
            launch::fail(self, &decisions.refuse, &Hosts::new(), why, why).await,
            slurm::set_state(&decisions.retire, NodeChange::PowerDownAsap, None).await,
            slurm::set_state(&decisions.resume, NodeChange::Resume, None).await,
            slurm::set_state(&decisions.wake, NodeChange::PowerUp, None).await,
            self.offer_again(&decisions.overlooked).await,
        ];
        outcomes.into_iter().collect()
    }

    /// It changes nothing that Slurm shows, so it is done once for each process of the controller's.
    async fn offer_again(&self, hosts: &Hosts) -> Result<()> {
        if hosts.is_empty() {
            return Ok(());
        }
        let process = slurm::run(&["systemctl", "show", "--property=MainPID", "slurmctld"]).await?;
        let (mut offered, earlier) = self.offered.take();
        offered.retain(|_| process == earlier);
        slurm::set_state(&(hosts - &offered), NodeChange::Idle, None).await?;
        self.offered.replace((hosts.clone(), process));
        Ok(())
    }

    /// At every round, since Slurm forgets it whenever it reads its configuration.
    async fn keep_awake(&self) -> Result<()> {
        let awake = Memory::read(&self.bundle)?.awake;
        if awake.is_empty() {
            return Ok(());
        }
        let spec = &self.bundle.manifest.spec;
        let those = |is_kept: bool| {
            let hosts = awake
                .iter()
                .filter(|(host, until)| spec.is_in_pool(host) && (**until > now()) == is_kept);
            Hosts::from_iter(hosts.map(|(host, _)| host.clone()))
        };
        let (wanted, over, kept) = (those(true), those(false), slurm::kept_on().await?);
        slurm::keep_on(&(&wanted - &kept), true).await?;
        slurm::keep_on(&(&over & &kept), false).await?;
        self.remember(|memory| {
            memory
                .awake
                .retain(|host, until| wanted.contains(host) || awake.get(host) != Some(until))
        })
    }
}

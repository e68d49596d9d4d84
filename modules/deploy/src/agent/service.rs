//! The agent's loop: look at Slurm, decide, and start the work.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_planner::resolved;
use muster_slurm::drain::AWAITS_REBUILD;
use muster_slurm::hostlist;
use tokio::net::UnixDatagram;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{sleep, timeout};

use super::decide::{Decisions, View, by_job, decide};
use super::memory::Memory;
use super::play::Waves;
use super::slurm::{self, Nodes};
use super::{Bundle, RUNTIME, launch, locks, log, now, programs, roll, sweep};
use crate::cluster::Cluster;
use crate::converge::lease;

const ROUND: Duration = Duration::from_secs(3);
/// Anybody can ring the bell.
const SHORTEST_ROUND: Duration = Duration::from_millis(100);
/// After work that failed, so that a cloud in trouble is not hammered.
const PAUSE: Duration = Duration::from_secs(30);

pub type Hosts = BTreeSet<String>;

pub struct Agent {
    pub bundle: Bundle,
    pub waves: Waves,
    /// As last seen.
    pub nodes: RefCell<Nodes>,
    busy: RefCell<BTreeMap<String, File>>,
}

/// The agent's hold on one host, until it is dropped.
pub struct Turn {
    pub host: String,
    agent: Rc<Agent>,
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.agent.busy.borrow_mut().remove(&self.host);
        programs::ring().ok();
    }
}

pub fn version_file() -> std::path::PathBuf {
    Path::new(RUNTIME).join("version")
}

pub async fn serve(bundle: Bundle) -> Result<()> {
    fs::remove_file(programs::bell()).ok();
    let bell = UnixDatagram::bind(programs::bell())?;
    fs::set_permissions(programs::bell(), fs::Permissions::from_mode(0o666))?;
    fs::write(version_file(), &bundle.version)?;
    let agent = Rc::new(Agent {
        bundle,
        waves: Waves::default(),
        nodes: Default::default(),
        busy: Default::default(),
    });
    let rounds = async {
        spawn_local(sweep::forever(agent.clone()));
        let mut complaint = String::new();
        loop {
            let latest = agent
                .round()
                .await
                .err()
                .map(|it| format!("{it:#}"))
                .unwrap_or_default();
            if latest != complaint && !latest.is_empty() {
                log(&latest)?;
            }
            complaint = latest;
            sleep(SHORTEST_ROUND).await;
            timeout(ROUND, bell.recv(&mut [])).await.ok();
            while bell.try_recv(&mut []).is_ok() {}
        }
    };
    LocalSet::new().run_until(rounds).await
}

impl Agent {
    pub async fn connect(&self) -> Result<Cluster> {
        Cluster::on_control(&self.bundle, Path::new(RUNTIME)).await
    }

    /// Returns when no `site.yml` is between its first change and the new bundle's Slurm.
    pub async fn await_lease(&self) {
        let state_dir = resolved::state_dir(&self.bundle.manifest.spec);
        while lease::is_applying(&state_dir) {
            sleep(2 * SHORTEST_ROUND).await;
        }
    }

    pub fn remember<T>(&self, change: impl FnOnce(&mut Memory) -> T) -> Result<T> {
        Memory::update(&self.bundle, change)
    }

    /// A deploy host first says that it holds a host, and then waits for the lock; so here it is the other way round.
    pub fn turns(self: &Rc<Self>, hosts: &Hosts) -> Result<Vec<Turn>> {
        let mut locked = Vec::new();
        for host in hosts {
            locked.extend(locks::take(host)?.map(|lock| (host.clone(), lock)));
        }
        if !locked.is_empty() {
            let held = Memory::read(&self.bundle)?.held;
            locked.retain(|(host, _)| !held.contains(host));
        }
        let turns = locked.into_iter().map(|(host, lock)| {
            self.busy.borrow_mut().insert(host.clone(), lock);
            Turn {
                host,
                agent: self.clone(),
            }
        });
        Ok(turns.collect())
    }

    /// Waits until Slurm has the host as `is_so`; `None` when that takes too long.
    pub async fn until(
        &self,
        host: &str,
        limit: Duration,
        is_so: impl Fn(&muster_slurm::drain::NodeState) -> bool,
    ) -> Option<()> {
        let started = Instant::now();
        while !self.nodes.borrow().get(host).is_some_and(&is_so) {
            if started.elapsed() > limit {
                return None;
            }
            sleep(SHORTEST_ROUND).await;
        }
        Some(())
    }

    async fn round(self: &Rc<Self>) -> Result<()> {
        // What ends while Slurm is asked would be judged by what Slurm said before.
        let mut busy = Hosts::from_iter(self.busy.borrow().keys().cloned());
        let nodes = slurm::nodes().await?;
        busy.extend(self.busy.borrow().keys().cloned());
        self.nodes.replace(nodes.clone());
        let spec = &self.bundle.manifest.spec;
        let waiting = nodes
            .iter()
            .filter(|(host, it)| spec.is_in_pool(host) && (it.is_off() || it.is("powering_up")));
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
        Ok(())
    }

    /// Work that fails keeps its hosts for a while, and is then decided on again.
    pub fn spawn(
        self: &Rc<Self>,
        hosts: &Hosts,
        work: impl AsyncFnOnce(&Rc<Self>, &Hosts) -> Result<()> + 'static,
    ) -> Result<()> {
        let (agent, turns) = (self.clone(), self.turns(hosts)?);
        if !turns.is_empty() {
            spawn_local(async move {
                let hosts = Hosts::from_iter(turns.iter().map(|it| it.host.clone()));
                if let Err(error) = work(&agent, &hosts).await {
                    log(&format!("{}: {error:#}", hostlist::fold(&hosts))).ok();
                    sleep(PAUSE).await;
                }
                drop(turns);
            });
        }
        Ok(())
    }

    async fn tell_slurm(&self, decisions: &Decisions) -> Result<()> {
        let why = "an admin is changing it; site.yml returns it to service";
        let outcomes = [
            slurm::set_state(&decisions.drain, "DRAIN", Some(AWAITS_REBUILD)).await,
            launch::fail(self, &decisions.refuse, &Hosts::new(), why, why).await,
            slurm::set_state(&decisions.retire, "POWER_DOWN_ASAP", None).await,
            slurm::set_state(&decisions.resume, "RESUME", None).await,
            slurm::set_state(&decisions.wake, "POWER_UP", None).await,
        ];
        outcomes.into_iter().collect()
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
        self.remember(|it| {
            it.awake
                .retain(|host, until| wanted.contains(host) || awake.get(host) != Some(until))
        })
    }
}

//! What the agent's loop and its work share.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_converge::agent::bundle::Bundle;
use muster_converge::agent::memory::Memory;
use muster_converge::cluster::Cluster;
use muster_converge::nodes::lease;
use muster_planner::resolved;
use muster_slurm::hostlist;
use tokio::sync::{Semaphore, oneshot};
use tokio::task::spawn_local;
use tokio::time::sleep;
use tracing::warn;

use crate::configure::failure::Outcome;
use crate::system::runtime::RUNTIME;
use crate::system::slurm::Nodes;
use crate::system::{locks, programs};

/// After work that failed, so that a cloud in trouble is not hammered.
const PAUSE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);
const RUNS_AT_ONCE: usize = 3;

pub type Hosts = BTreeSet<String>;

pub struct Agent {
    pub bundle: Bundle,
    pub waves: Waves,
    /// As last seen.
    pub nodes: RefCell<Nodes>,
    /// The nodes that were offered to jobs again, and the process of slurmctld that was told.
    pub offered: RefCell<(Hosts, String)>,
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

/// The hosts that wait to be configured, and the runs that may start.
pub struct Waves {
    pub waiting: RefCell<BTreeMap<String, oneshot::Sender<Outcome>>>,
    pub runs: Semaphore,
}

impl Default for Waves {
    fn default() -> Self {
        Self {
            waiting: Default::default(),
            runs: Semaphore::new(RUNS_AT_ONCE),
        }
    }
}

impl Agent {
    pub fn new(bundle: Bundle) -> Self {
        Self {
            bundle,
            waves: Waves::default(),
            nodes: Default::default(),
            offered: Default::default(),
            busy: Default::default(),
        }
    }

    /// The hosts that it is working on.
    pub fn busy(&self) -> Hosts {
        self.busy.borrow().keys().cloned().collect()
    }

    pub async fn connect(&self) -> Result<Cluster> {
        Cluster::on_control(&self.bundle, Path::new(RUNTIME)).await
    }

    /// Returns when no `site.yml` is between its first change and the new bundle's Slurm.
    pub async fn await_lease(&self) {
        let state_dir = resolved::state_dir(&self.bundle.manifest.spec);
        while lease::is_applying(&state_dir) {
            sleep(2 * POLL).await;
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
            sleep(POLL).await;
        }
        Some(())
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
                    warn!("{}: {error:#}", hostlist::fold(&hosts));
                    sleep(PAUSE).await;
                }
                drop(turns);
            });
        }
        Ok(())
    }
}

//! Servers that have stopped or vanished. By itself Slurm would keep their jobs for five minutes.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use muster_converge::agent::memory::Memory;
use muster_inventory::vars::Repair;
use muster_planner::observed::ServerState;
use muster_slurm::drain::{self, LOST, NodeState};
use muster_slurm::state::{NodeChange, NodeFlag};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::state::{Agent, Hosts};
use crate::system::slurm;

const ROUND: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(2);
/// The cloud is not asked more often than this about a node that stays silent.
const ASK_AGAIN: Duration = Duration::from_secs(30);
const AT_ONCE: usize = 200;
/// Nothing listens there, so a kernel that lives refuses at once, and no daemon logs it.
const CLOSED_PORT: u16 = 9;

pub async fn forever(agent: Rc<Agent>) {
    let mut asked = BTreeMap::<String, Instant>::new();
    loop {
        sleep(ROUND).await;
        let mut silent = silent_hosts(&agent).await;
        asked.retain(|host, at| silent.contains(host) && at.elapsed() < ASK_AGAIN);
        silent.retain(|host| !asked.contains_key(host));
        asked.extend(silent.iter().map(|host| (host.clone(), Instant::now())));
        if !silent.is_empty()
            && let Err(error) = give_up(&agent, &silent).await
        {
            warn!("It is not known whether a server is lost: {error:#}");
        }
    }
}

/// An admin's drain, and that of a run, keep their reasons.
fn is_watched(state: &NodeState) -> bool {
    let is_in_hand = state.is_held_by_admin() || state.is_drained_by_muster();
    !is_in_hand && !state.has(NodeFlag::Down) && !state.is_off() && !state.is_launching()
}

async fn silent_hosts(agent: &Agent) -> Hosts {
    let (spec, busy) = (&agent.bundle.manifest.spec, agent.busy());
    let watched = Vec::from_iter(agent.nodes.borrow().iter().filter_map(|(host, state)| {
        let is_controls = spec.is_in_pool(host) || spec.repair_of(host) != Repair::None;
        let address = spec.nodes.get(host)?.address?;
        (is_controls && is_watched(state) && !busy.contains(host)).then(|| (host.clone(), address))
    }));
    let probes = stream::iter(watched)
        .map(async |(host, address)| (!answers(address).await).then_some(host));
    probes
        .buffer_unordered(AT_ONCE)
        .filter_map(async |it| it)
        .collect()
        .await
}

async fn answers(address: IpAddr) -> bool {
    let outcome = timeout(PATIENCE, TcpStream::connect((address, CLOSED_PORT))).await;
    outcome.is_ok_and(|it| {
        it.err()
            .is_none_or(|error| error.kind() == ErrorKind::ConnectionRefused)
    })
}

/// Silence alone may be the network's, so only the cloud's word counts. Slurm requeues the jobs of a node that is set down.
async fn give_up(agent: &Agent, silent: &Hosts) -> Result<()> {
    let cluster = agent.connect().await?;
    let observed = cluster.provider.observe().await?;
    let servers = observed.owned_by(&cluster.spec.mark).servers;
    let (nodes, busy, held) = (
        slurm::nodes().await?,
        agent.busy(),
        Memory::read(&agent.bundle)?.held,
    );
    for host in silent.iter().filter(|it| {
        nodes.get(*it).is_some_and(is_watched) && !busy.contains(*it) && !held.contains(*it)
    }) {
        let cause = match servers.get(&**host).map(|it| &it.state) {
            None => "its server is gone",
            Some(ServerState::Stopped) => "its server has stopped",
            Some(ServerState::Error(_)) => "its server has failed",
            Some(ServerState::Running { .. } | ServerState::Unavailable(_)) => continue,
        };
        let hosts = Hosts::from([host.clone()]);
        slurm::set_state(&hosts, NodeChange::Down, Some(&drain::reason(cause, LOST))).await?;
        if cluster.spec.is_in_pool(host) {
            slurm::set_state(&hosts, NodeChange::PowerDownForce, None).await?;
        }
    }
    Ok(())
}

//! A pool node's life: its launch, a new bundle while it runs, and its deletion.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, anyhow};
use muster_converge::agent::memory::Launched;
use muster_converge::cluster::Cluster;
use muster_converge::shell::Shell;
use muster_converge::show::in_log;
use muster_planner::observed::{Observed, Server, ServerId, ServerState};
use muster_planner::plan::{NewServer, Op, Plan, Scope};
use muster_planner::planner;
use muster_providers::engine::Boot;
use muster_providers::executor;
use muster_requests::drift::REPORTS;
use muster_slurm::drain::{self, LAUNCH_FAILED};
use muster_slurm::hostlist;
use muster_slurm::state::{NodeChange, NodeFlag};
use tokio::task::spawn_local;
use tracing::{error, info, warn};

use super::registration::Registrations;
use super::waves::configure;
use crate::configure::failure::Failure;
use crate::decide::needless;
use crate::state::{Agent, Hosts, Turn};
use crate::system::clock::now;
use crate::system::{programs, slurm};

/// No server has its address sooner, and a try before it has one waits a second for ARP to ask again.
const SHORTEST_BOOT: Duration = Duration::from_millis(500);
const LONGEST_RETRY: u32 = 10;

/// The hosts that Slurm asked for at one moment.
struct Launch {
    agent: Rc<Agent>,
    /// By the job that waits for them.
    groups: Vec<Hosts>,
    /// Of the hosts that have neither failed nor got a server.
    turns: RefCell<BTreeMap<String, Turn>>,
    registrations: Registrations,
}

pub async fn launch(agent: Rc<Agent>, groups: Vec<Hosts>, turns: Vec<Turn>) {
    let turns = RefCell::new(turns.into_iter().map(|it| (it.host.clone(), it)).collect());
    let launch = Rc::new(Launch {
        agent,
        groups,
        turns,
        registrations: Registrations::default(),
    });
    let error = launch.create_servers().await.err();
    let why = error.map_or("a step before its own failed".into(), |error| {
        format!("{error:#}")
    });
    let left = launch.turns.take();
    launch
        .fail(&left.keys().cloned().collect(), &Failure::public(why))
        .await;
}

/// Slurm ignores a node that seems to have booted before it was asked for. It counts in whole seconds and a node rounds
/// its uptime up, so the boot must not begin before the clock's next second.
fn earliest_boot() -> tokio::time::Instant {
    let into_this_second = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
    tokio::time::Instant::now() + Duration::from_secs(1)
        - Duration::from_nanos(into_this_second.into())
}

impl Launch {
    async fn create_servers(self: &Rc<Self>) -> Result<()> {
        let hosts = Hosts::from_iter(self.turns.borrow().keys().cloned());
        if hosts.is_empty() {
            return Ok(());
        }
        info!("{}: launching", hostlist::fold(&hosts));
        let earliest = earliest_boot();
        // From here on, they are deleted when Slurm has them as off.
        self.agent.remember(|memory| {
            memory
                .servers
                .extend(hosts.iter().map(|host| (host.clone(), Launched::default())))
        })?;
        let cluster = Rc::new(self.agent.connect().await?);
        let observed = Rc::new(without_used_servers(&cluster, &hosts).await?);
        let (plan, admitted) = self.admit(&cluster, &observed, hosts).await?;
        for server in observed.owned_by(&cluster.spec.mark).servers.values() {
            if admitted.contains(&server.host) {
                self.go_on(&cluster, &observed, (*server).clone());
            }
        }
        tokio::time::sleep_until(earliest).await;
        let run = async |op: &Op| {
            let Op::CreateServer(new) = op else {
                return cluster.provider.execute(op, None).await;
            };
            let boot = Boot::new(&cluster.spec, &observed, &cluster.spec.nodes[&new.host])?;
            let outcome = cluster.provider.execute(op, Some(&boot)).await;
            match &outcome {
                Ok(()) => self.go_on(&cluster, &observed, booting(new, &boot)?),
                Err(error) => {
                    self.end(&[new.host.clone()].into(), format!("{error:#}"))
                        .await
                }
            }
            outcome
        };
        apply(&cluster, &plan, run).await
    }

    /// A job gets all of its nodes or none, and one that does not fit holds up no other.
    async fn admit(
        &self,
        cluster: &Cluster,
        observed: &Observed,
        hosts: Hosts,
    ) -> Result<(Plan, Hosts)> {
        let plan =
            |hosts: &Hosts| planner::plan(&cluster.spec, observed, &Scope::Launch(hosts.clone()));
        if let Ok(whole) = plan(&hosts) {
            return Ok((whole, hosts));
        }
        let mut admitted = Hosts::new();
        for group in &self.groups {
            match plan(&(&admitted | group)) {
                Ok(_) => admitted.extend(group.clone()),
                Err(faults) => self.end(group, faults.in_short()).await,
            }
        }
        Ok((plan(&admitted)?, admitted))
    }

    async fn end(&self, hosts: &Hosts, why: String) {
        let turns = Vec::from_iter(
            hosts
                .iter()
                .map(|host| self.turns.borrow_mut().remove(host)),
        );
        self.fail(hosts, &Failure::public(why)).await;
        drop(turns);
    }

    async fn fail(&self, hosts: &Hosts, failure: &Failure) {
        let together = self.groups.iter().filter(|group| !group.is_disjoint(hosts));
        let together = together.flatten().cloned().collect();
        if let Err(error) = fail(
            &self.agent,
            hosts,
            &together,
            &failure.cause,
            &failure.details,
        )
        .await
        {
            error!("Slurm was not told of a failed launch: {error:#}");
        }
    }

    /// Each host goes its own way once it has a server.
    fn go_on(self: &Rc<Self>, cluster: &Rc<Cluster>, observed: &Rc<Observed>, server: Server) {
        let turn = self.turns.borrow_mut().remove(&server.host);
        let (launch, cluster, observed) = (self.clone(), cluster.clone(), observed.clone());
        spawn_local(async move {
            if let Err(failure) = bring_up(&launch, &cluster, &observed, &server).await {
                launch.fail(&[server.host].into(), &failure).await;
            }
            drop(turn);
        });
    }
}

/// Only a server that nothing has touched is used again: one of a launch that a restart cut off.
async fn without_used_servers(cluster: &Cluster, hosts: &Hosts) -> Result<Observed> {
    let (spec, mut observed) = (&cluster.spec, cluster.provider.observe().await?);
    let is_fresh = |server: &Server| {
        let has_its_image = spec.nodes[&server.host].image.to_string() == server.disk.image.0;
        server.is_running() && server.host_keys.throwaway.is_some() && has_its_image
    };
    let servers = observed.owned_by(&spec.mark).servers.into_values();
    let used = Hosts::from_iter(
        servers
            .filter(|it| hosts.contains(&it.host) && !is_fresh(it))
            .map(|it| it.host.clone()),
    );
    if !used.is_empty() {
        release(cluster, &observed, used).await?;
        observed = cluster.provider.observe().await?;
    }
    cluster.provider.add_limits(&mut observed).await?;
    Ok(observed)
}

/// As much of the new server as reaching it takes.
fn booting(new: &NewServer, boot: &Boot) -> Result<Server> {
    Ok(Server {
        id: ServerId(String::new()),
        mark: None,
        host: new.host.clone(),
        fqdn: new.fqdn.clone(),
        zone: None,
        hypervisor: None,
        scratch_volume: None,
        login: None,
        state: ServerState::Running { for_seconds: 0 },
        flavor: new.flavor.clone(),
        address: new
            .address
            .ok_or(anyhow!("the bundle has no address for it; run site.yml"))?,
        disk: new.disk.clone(),
        host_keys: boot.host_keys(),
        placement: new.placement.clone(),
        metadata: new.metadata.clone(),
        boots_from_volume: false,
    })
}

async fn bring_up(
    launch: &Launch,
    cluster: &Cluster,
    observed: &Observed,
    server: &Server,
) -> Result<(), Failure> {
    let (agent, host) = (&launch.agent, &server.host);
    let shell = Shell {
        owned: &observed.owned_by(&cluster.spec.mark),
        access: &cluster.access,
    };
    tokio::time::sleep(SHORTEST_BOOT).await;
    tokio::select! {
        biased;
        Some(()) = agent.until(host, Duration::MAX, |it| !it.is_launching()) => return Ok(()),
        booted = shell.await_boot(server) => booted.map_err(|error| match cluster.spec.nodes[&cluster.spec.control].existing {
            true => error.context(format!("control cannot reach {}; the site's network and the cloud's must route to each other", server.address)),
            false => error,
        })?,
    }
    info!("{host}: answers ssh");
    configure(agent, host).await?;
    let hurry = async {
        loop {
            programs::ring().ok();
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        registered = launch.registrations.wait_for(agent, cluster, host) => registered?,
        never = hurry => never,
    };
    // The next server would fall short in the same way, so it waits as after any failure.
    let state = agent.nodes.borrow().get(host).cloned();
    if let Some(state) = state.filter(|it| it.has(NodeFlag::InvalidRegistration)) {
        return Err(Failure::public(state.reason));
    }
    info!("{host}: is up");
    let flavor = cluster
        .provider
        .fallback_of(host)
        .unwrap_or(server.flavor.name.clone());
    let update = [
        "scontrol",
        "update",
        &format!("NodeName={host}"),
        &format!("InstanceType={flavor}"),
    ];
    if let Err(error) = slurm::run(&update).await {
        warn!("{host}: Slurm was not told of its flavor: {error:#}");
    }
    let launched = Launched {
        bundle: Some(agent.bundle.version.clone()),
        flavor: cluster.spec.nodes[host].flavor.to_string(),
        problem: None,
    };
    Ok(agent.remember(|memory| {
        memory.servers.insert(host.clone(), launched);
        memory.retries.remove(host);
    })?)
}

/// Slurm requeues the jobs of a node that is set down. `together` are the nodes that were launched for the same jobs.
pub async fn fail(
    agent: &Agent,
    hosts: &Hosts,
    together: &Hosts,
    cause: &str,
    details: &str,
) -> Result<()> {
    if hosts.is_empty() {
        return Ok(());
    }
    warn!(
        "{}: its launch has failed: {details}",
        hostlist::fold(hosts)
    );
    let first_wait = agent.bundle.manifest.spec.vars.cluster_pool_retry_time;
    let awake = agent.remember(|memory| {
        for host in hosts {
            let retry = memory.retries.entry(host.clone()).or_default();
            let factor = 2_u32.saturating_pow(retry.failures).min(LONGEST_RETRY);
            retry.at = now() + u64::from(first_wait) * u64::from(factor);
            retry.failures += 1;
            retry.why = details.to_owned();
        }
        memory.awake.clone()
    })?;
    let mut others = needless(together, hosts, &slurm::jobs().await?);
    let nodes = slurm::nodes().await?;
    others.retain(|host| {
        !awake.contains_key(host) && nodes.get(host).is_some_and(|it| !it.is_held_by_admin())
    });
    slurm::set_state(
        hosts,
        NodeChange::Down,
        Some(&drain::reason(cause, LAUNCH_FAILED)),
    )
    .await?;
    slurm::set_state(&(hosts | &others), NodeChange::PowerDownForce, None).await?;
    programs::give_up(hosts)
}

pub async fn apply(
    cluster: &Cluster,
    plan: &Plan,
    run: impl AsyncFn(&Op) -> Result<()>,
) -> Result<()> {
    let at_once = cluster.spec.vars.cluster_parallelism as usize;
    executor::apply(plan, at_once, run, in_log).await
}

pub async fn release(cluster: &Cluster, observed: &Observed, hosts: Hosts) -> Result<()> {
    let plan = planner::plan(&cluster.spec, observed, &Scope::Release(hosts))?;
    for warning in &plan.warnings {
        warn!("{warning}");
    }
    let run = async |op: &Op| cluster.provider.execute(op, None).await;
    apply(cluster, &plan, run).await
}

pub async fn delete(agent: &Rc<Agent>, hosts: &Hosts) -> Result<()> {
    let cluster = agent.connect().await?;
    release(&cluster, &cluster.provider.observe().await?, hosts.clone()).await?;
    for host in hosts {
        // What a node has said of its drift goes with its server.
        std::fs::remove_file(Path::new(REPORTS).join(format!("{host}.json"))).ok();
    }
    agent.remember(|memory| memory.servers.retain(|host, _| !hosts.contains(host)))
}

/// A failure is `site.yml`'s to report, and leaves the node's jobs running.
pub async fn refresh(agent: &Rc<Agent>, hosts: &Hosts) -> Result<()> {
    for host in hosts {
        let problem = configure(agent, host).await.err().map(|it| it.details);
        agent.remember(|memory| {
            if let Some(server) = memory.servers.get_mut(host) {
                (server.bundle, server.problem) = (Some(agent.bundle.version.clone()), problem);
            }
        })?;
    }
    Ok(())
}

//! What a deploy host asks of the agent, over ssh.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use muster_converge::agent::bundle::Bundle;
use muster_converge::agent::memory::{Launched, Memory, Roll, Stage};
use muster_converge::agent::protocol::{Held, Settled, Started, UNIT};
use muster_converge::cluster::Cluster;
use muster_protocol::Program;
use muster_slurm::agent::LAUNCH_LIMIT;
use muster_slurm::drain::{AWAITS_REBUILD, NodeState, REBUILD_FAILED};
use muster_slurm::hostlist;
use muster_slurm::state::{NodeChange, NodeFlag};

use crate::system::clock::now;
use crate::system::runtime::version_file;
use crate::system::slurm::{self, Nodes};
use crate::system::{locks, programs};

const HOLD_ROUND: Duration = Duration::from_secs(30);
const START_LIMIT: Duration = Duration::from_secs(30);

fn wait_until(limit: Duration, mut holds: impl FnMut() -> Result<bool>) -> Result<bool> {
    let started = Instant::now();
    while !holds()? {
        if started.elapsed() > limit {
            return Ok(false);
        }
        sleep(Duration::from_millis(100));
    }
    Ok(true)
}

/// Succeeds when control's credential leads to the cluster.
pub async fn sign_in(bundle: &Bundle) -> Result<()> {
    let cluster = Cluster::on_control(bundle, Path::new("/run")).await?;
    let (seen, meant) = (
        cluster.provider.observe().await?.location,
        &bundle.manifest.location,
    );
    ensure!(
        seen == *meant,
        "the credential is for {seen}, and the cluster is in {meant}"
    );
    Ok(())
}

/// Has the service run this bundle.
pub fn start(bundle: &Bundle) -> Result<Started> {
    let is_running = || Ok(fs::read_to_string(version_file()).is_ok_and(|it| it == bundle.version));
    let is_new = !is_running()?;
    // The admin has mended something, or hopes so.
    Memory::update(bundle, |memory| {
        memory.held.clear();
        memory.retries.retain(|_, _| !is_new);
        for server in memory.servers.values_mut() {
            if server.problem.take().is_some() {
                server.bundle = Some(String::new());
            }
        }
    })?;
    let mut changed = programs::install()? || is_new;
    let systemctl = |verb| Program::new("systemctl").args(["--quiet", verb, UNIT]);
    if systemctl("is-enabled").run().is_err() {
        changed = systemctl("enable").run().map(|_| true)?;
    }
    if is_new {
        systemctl("restart").run()?;
        ensure!(
            wait_until(START_LIMIT, is_running)?,
            "the agent does not start; `journalctl -u {UNIT}` on control says why"
        );
    }
    Ok(Started { changed })
}

/// Waits until the running pool nodes are configured from this bundle.
pub fn settle(bundle: &Bundle) -> Result<Settled> {
    let spec = &bundle.manifest.spec;
    let problems = || -> Result<(bool, BTreeMap<String, String>)> {
        let mut servers = Memory::read(bundle)?.servers;
        servers.retain(|host, it| spec.is_in_pool(host) && it.bundle.is_some());
        let is_over = servers
            .values()
            .all(|it| it.bundle.as_ref() == Some(&bundle.version));
        let problem = |(host, server): (String, Launched)| {
            if server.bundle.as_ref() == Some(&bundle.version) {
                return Some((host, server.problem?));
            }
            let why =
                format!("control has yet to configure it; `journalctl -u {UNIT}` there says why");
            Some((host, why))
        };
        Ok((is_over, servers.into_iter().filter_map(problem).collect()))
    };
    programs::ring().ok();
    wait_until(Duration::from_secs(LAUNCH_LIMIT / 2), || {
        Ok(problems()?.0 || !version_file().exists())
    })?;
    Ok(Settled {
        problems: problems()?.1,
    })
}

/// Keeps the agent off these hosts. It waits a while for those that it is working on.
pub fn hold(bundle: &Bundle, hosts: &[String]) -> Result<Held> {
    Memory::update(bundle, |memory| memory.held.extend(hosts.iter().cloned()))?;
    let mut busy = BTreeSet::from_iter(
        hosts
            .iter()
            .filter(|host| bundle.manifest.spec.nodes.contains_key(*host)),
    );
    wait_until(HOLD_ROUND, || {
        busy.retain(|host| locks::take(host).is_ok_and(|lock| lock.is_none()));
        Ok(busy.is_empty())
    })?;
    Ok(Held {
        busy: (!busy.is_empty()).then(|| hostlist::fold(busy)),
    })
}

/// Ends the hold, except on the hosts that control could make again and that are not named. Those have left, as the next
/// bundle will say.
pub fn release(bundle: &Bundle, hosts: &[String]) -> Result<()> {
    let has_left =
        |host: &String| bundle.manifest.spec.is_controls_to_make(host) && !hosts.contains(host);
    Memory::update(bundle, |memory| memory.held.retain(has_left))
}

/// Adds these hosts to the rolling rebuild. When it returns, no job starts on them.
pub async fn roll(bundle: &Bundle, mut wanted: Roll) -> Result<()> {
    let nodes = slurm::nodes().await?;
    let takes_jobs = |host: &&String| {
        let is_open = |state: &NodeState| {
            !state.has(NodeFlag::Drain) || state.reason.contains(REBUILD_FAILED)
        };
        !bundle.manifest.spec.is_in_pool(host)
            && nodes
                .get(*host)
                .is_some_and(|it| is_open(it) && !it.is_held_by_admin())
    };
    let to_drain = wanted.hosts.keys().filter(takes_jobs).cloned().collect();
    Memory::update(bundle, |memory| {
        let earlier = memory.roll.clone();
        let is_under_way = earlier.hosts.keys().any(|host| earlier.is_open(host));
        let stays = |host: &String, stage: &Stage| {
            earlier.is_open(host) || (is_under_way && *stage == Stage::Done)
        };
        for (host, target) in earlier
            .hosts
            .iter()
            .filter(|(host, it)| stays(host, &it.stage))
        {
            wanted.hosts.entry(host.clone()).or_insert(target.clone());
        }
        memory.roll = wanted;
    })?;
    slurm::set_state(&to_drain, NodeChange::Drain, Some(AWAITS_REBUILD)).await?;
    programs::ring()
}

/// Keeps these pool hosts on from now. No minutes lets them go when they are idle. Returns a line for those
/// that are out of service.
pub async fn wake(bundle: &Bundle, minutes: u32, hosts: &[String]) -> Result<String> {
    let unknown = hostlist::fold(
        hosts
            .iter()
            .filter(|host| !bundle.manifest.spec.is_in_pool(host)),
    );
    ensure!(
        unknown.is_empty(),
        "control does not yet have {unknown} in its pool; run site.yml"
    );
    let until = now() + 60 * u64::from(minutes);
    Memory::update(bundle, |memory| {
        memory
            .awake
            .extend(hosts.iter().map(|host| (host.clone(), until)))
    })?;
    programs::ring()?;
    if minutes == 0 {
        return Ok(String::new());
    }
    Ok(match slurm::nodes().await {
        Ok(nodes) => out_of_service(&nodes, hosts),
        Err(error) => format!("No node wakes until Slurm answers: {error:#}\n"),
    })
}

fn out_of_service(nodes: &Nodes, hosts: &[String]) -> String {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (host, state) in hosts.iter().filter_map(|it| Some((it, nodes.get(it)?))) {
        if state.has(NodeFlag::Down) || state.has(NodeFlag::Drain) {
            let way_out = match state.is_held_by_admin() {
                true => "adhoc/resume.yml ends that",
                false => "adhoc/status.yml says more",
            };
            alike
                .entry((state.cause(), way_out))
                .or_default()
                .push(host);
        }
    }
    let lines = alike.into_iter().map(|((cause, way_out), hosts)| {
        format!(
            "{}: out of service for now ({cause}); {way_out}.\n",
            hostlist::fold(hosts)
        )
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use muster_slurm::drain;

    use super::*;

    #[test]
    fn a_wake_names_those_of_its_hosts_that_are_out_of_service() {
        let sinfo = "gpu-0|idle+powered_down|none
            gpu-1|down+powered_down|no room [muster: launch failed]
            gpu-2|down+powered_down|no room [muster: launch failed]
            gpu-3|idle+drain+powered_down|too dear
            gpu-4|idle+drain+powered_down|too dear";
        let hosts = hostlist::expand("gpu-[0-3]").unwrap();
        assert_eq!(
            out_of_service(&drain::parse(sinfo).unwrap(), &hosts),
            "gpu-[1-2]: out of service for now (no room); adhoc/status.yml says more.\n\
             gpu-3: out of service for now (too dear); adhoc/resume.yml ends that.\n"
        );
    }
}

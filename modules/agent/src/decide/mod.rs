//! From Slurm's nodes and the agent's memory to what is to be done. Nothing here does any I/O.

pub mod repair;

use std::collections::{BTreeMap, BTreeSet};

use muster_converge::agent::memory::{Memory, Stage};
use muster_inventory::spec::{Node, Spec};
use muster_inventory::vars::Repair;
use muster_slurm::drain::{AWAITS_REBUILD, NodeState, UNHEALTHY};
use muster_slurm::jobs::Job;
use muster_slurm::state::NodeFlag;

use crate::system::slurm::Nodes;

type Hosts = BTreeSet<String>;

pub struct View<'a> {
    pub spec: &'a Spec,
    pub bundle: &'a str,
    pub nodes: &'a Nodes,
    /// The hosts that the agent is working on.
    pub busy: &'a Hosts,
    pub now: u64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Decisions {
    pub launch: Hosts,
    /// Slurm wants these, and a deploy host holds them.
    pub refuse: Hosts,
    pub delete: Hosts,
    /// They run, and were configured from another bundle.
    pub refresh: Hosts,
    /// They take no more jobs, and go when theirs have ended.
    pub retire: Hosts,
    pub wake: Hosts,
    pub resume: Hosts,
    /// They are off and free. Slurm has them as not responding ever since they were resumed, and so gives them no job
    /// once it has read its configuration again.
    pub overlooked: Hosts,
    pub drain: Hosts,
    pub rebuild: Hosts,
    /// Each sick host with its next step.
    pub repair: BTreeMap<String, Repair>,
}

/// It also notes in the memory what needs no work.
pub fn decide(view: &View, memory: &mut Memory) -> Decisions {
    let mut decisions = Decisions::default();
    memory.servers.retain(|host, _| view.spec.is_in_pool(host));
    memory.retries.retain(|host, _| view.spec.is_in_pool(host));
    // An image that the inventory has given up is no longer rolled out.
    memory.roll.hosts.retain(|host, target| {
        let is_wanted = view
            .spec
            .nodes
            .get(host)
            .is_some_and(|it| it.image.to_string() == target.image);
        is_wanted || view.busy.contains(host)
    });
    let mut ready = Vec::new();
    for (host, state) in view
        .nodes
        .iter()
        .filter(|(host, _)| !view.busy.contains(*host))
    {
        match view.spec.nodes.get(host) {
            Some(node) if node.pool => for_pool_node(view, node, state, memory, &mut decisions),
            _ if !memory.roll.is_open(host) => {
                decisions
                    .resume
                    .extend((state.reason == AWAITS_REBUILD).then(|| host.clone()));
            }
            _ if state.is_drained()
                && state.has(NodeFlag::Drain)
                && !memory.held.contains(host) =>
            {
                ready.push(host)
            }
            _ if !state.has(NodeFlag::Drain) && !state.is_held_by_admin() => {
                decisions.drain.extend([host.clone()])
            }
            // An admin has set it down, which is as good as drained, and is not to be overwritten.
            _ if state.is_drained() && !memory.held.contains(host) => ready.push(host),
            _ => {}
        }
    }
    // Those that a restart cut off come first: they have no system.
    ready.sort_by_key(|host| memory.roll.hosts[*host].stage != Stage::Rebuilding);
    let is_cut_off = |host: &String| memory.roll.hosts[host].stage == Stage::Rebuilding;
    let room = room(view, memory).max(ready.iter().filter(|it| is_cut_off(it)).count());
    decisions.rebuild = ready.into_iter().take(room).cloned().collect();
    repair::decide(view, memory, &mut decisions);
    decisions
}

/// Until one node has come back well, no more are risked than may fail.
fn room(view: &View, memory: &Memory) -> usize {
    let roll = &memory.roll;
    let lasting = || {
        roll.hosts
            .iter()
            .filter(|(host, _)| !view.spec.is_in_pool(host))
    };
    let most = match lasting().any(|(_, it)| it.stage == Stage::Done) {
        true => roll.batch_size,
        false => roll
            .batch_size
            .min(roll.most_failures.saturating_sub(roll.failures())),
    };
    most.saturating_sub(
        lasting()
            .filter(|(host, _)| view.busy.contains(*host))
            .count(),
    )
}

fn for_pool_node(
    view: &View,
    node: &Node,
    state: &NodeState,
    memory: &mut Memory,
    decisions: &mut Decisions,
) {
    let host = &node.name;
    let is_leaving = state.has(NodeFlag::PowerDown);
    let is_rolling = memory.roll.is_open(host);
    let was_retired =
        is_rolling && memory.roll.hosts[host].stage == Stage::Rebuilding && !is_leaving;
    if was_retired || (is_rolling && (state.is_off() || state.is_launching())) {
        memory.roll.set(host, Stage::Done);
    }
    let to = if memory.held.contains(host) {
        state.is_launching().then_some(&mut decisions.refuse)
    } else if state.is_launching() {
        Some(&mut decisions.launch)
    } else if state.is_off() {
        let is_free = state.has(NodeFlag::PoweredDown)
            && !state.has(NodeFlag::Drain)
            && !state.is_held_by_admin()
            && !is_leaving;
        let is_due = memory.retries.get(host).is_none_or(|it| it.at <= view.now);
        let is_wanted = memory
            .awake
            .get(host)
            .is_some_and(|until| *until > view.now);
        match () {
            _ if memory.servers.contains_key(host) => Some(&mut decisions.delete),
            // Its fault has gone with its server.
            _ if state.has(NodeFlag::PoweredDown)
                && (state.reason.contains(UNHEALTHY) || state.is_drained_by_slurm()) =>
            {
                Some(&mut decisions.resume)
            }
            _ if is_free && state.has(NodeFlag::Down) => is_due.then_some(&mut decisions.resume),
            _ if !is_free || state.has(NodeFlag::PowerUp) => None,
            _ if is_wanted => Some(&mut decisions.wake),
            _ => (state.has(NodeFlag::Idle) && state.has(NodeFlag::NotResponding))
                .then_some(&mut decisions.overlooked),
        }
    } else {
        let server = memory.servers.entry(host.clone()).or_default();
        let is_unfit = server.bundle.is_none()
            || server.has_other_flavor(&node.flavor)
            || state.has(NodeFlag::Down)
            || state.is_drained_by_slurm();
        let is_stale = server.bundle.as_ref().is_some_and(|it| it != view.bundle);
        // Slurm would end an admin's drain with the server.
        if (is_unfit || memory.roll.is_open(host)) && !is_leaving && !state.is_held_by_admin() {
            memory.roll.set(host, Stage::Rebuilding);
            Some(&mut decisions.retire)
        } else {
            (is_stale && !state.has(NodeFlag::Down)).then_some(&mut decisions.refresh)
        }
    };
    if let Some(hosts) = to {
        hosts.insert(host.clone());
    }
}

/// The hosts that stand or fall together, since one job waits for them all. The oldest job's come first.
pub fn by_job(hosts: &Hosts, jobs: &[Job]) -> Vec<Hosts> {
    let mut jobs = Vec::from_iter(jobs);
    jobs.sort_by_key(|job| (job.id.split('_').next().map(str::len), &job.id));
    let mut left = hosts.clone();
    let mut groups = Vec::new();
    for job in jobs {
        let group = Hosts::from_iter(job.nodes.iter().filter_map(|node| left.take(node)));
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
        .into_iter()
        .chain(left.into_iter().map(|host| [host].into()))
        .collect()
}

/// Those of `group` that only jobs on a `failed` host were waiting for.
pub fn needless(group: &Hosts, failed: &Hosts, jobs: &[Job]) -> Hosts {
    let mut goes_on: BTreeMap<&String, bool> = BTreeMap::new();
    for job in jobs {
        let is_lost = job.nodes.iter().any(|node| failed.contains(node));
        for node in job
            .nodes
            .iter()
            .filter(|it| group.contains(*it) && !failed.contains(*it))
        {
            *goes_on.entry(node).or_default() |= !is_lost;
        }
    }
    goes_on
        .into_iter()
        .filter(|(_, is_used)| !is_used)
        .map(|(host, _)| host.clone())
        .collect()
}

#[cfg(test)]
mod tests;

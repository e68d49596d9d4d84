//! The most that a plan can hold of each quota at once, in any order that its steps allow.

use std::collections::BTreeMap;

use muster_inventory::spec::{Remote, Rule};
use muster_inventory::vars::{Direction, Ethertype};

use super::draft::Draft;
use super::draft::amounts::Amounts;
use super::networking::{groups, network};
use crate::observed::networking::{GroupRef, Limits, Networking};
use crate::plan::{NetworkingOp, Op, ShareOp, Step};

/// It holds once the steps have their final order.
pub(crate) fn check(draft: &mut Draft) {
    let Some(networking) = draft.networking() else {
        return;
    };
    let Some(Limits { free, .. }) = &networking.limits else {
        return;
    };
    let mut demand = std::mem::take(&mut draft.unplanned);
    add_peak(draft, &mut demand, |op| count(draft, networking, op));
    // The run's claim is a security group.
    demand.add(
        "security_group",
        i64::from(!draft.scope.is_run_by_control()),
    );
    for (quota, needed) in demand.0 {
        if let Some(free) = free.get(&quota).filter(|free| needed > **free) {
            let (free, unit) = (free.max(&0), if quota == "ram" { " MiB" } else { "" });
            let problem = format!(
                "the plan needs {needed}{unit} more, and there is room for {free}{unit}; ask for less, or have the quota raised"
            );
            draft
                .faults
                .add(&format!("quota exceeded for {quota}"), problem);
        }
    }
}

/// What a step frees counts only for the steps that wait for it, and only once.
pub(super) fn add_peak(
    draft: &Draft,
    demand: &mut Amounts,
    count: impl Fn(&Op) -> (Amounts, Amounts),
) {
    let mut steps: Vec<&Step> = draft.changes().flat_map(|it| &it.steps).collect();
    steps.sort_by_key(|step| step.id);
    // For each step, a bit for every step that is over when it is; a plan may have thousands.
    let mut over: Vec<Vec<u64>> = Vec::new();
    let mut freed: BTreeMap<String, Vec<(usize, i64)>> = BTreeMap::new();
    for (number, step) in steps.into_iter().enumerate() {
        let mut bits = vec![0; number / 64 + 1];
        for earlier in &step.after {
            (bits.iter_mut().zip(&over[earlier.0])).for_each(|(own, theirs)| *own |= theirs);
        }
        let (takes, frees) = count(&step.op);
        for (quota, mut needed) in takes.0 {
            // The latest first, since the fewest other steps wait for it.
            for (by, left) in freed.get_mut(&quota).into_iter().flatten().rev() {
                if bits[*by / 64] & (1 << (*by % 64)) != 0 {
                    let used = needed.min(*left);
                    (needed, *left) = (needed - used, *left - used);
                }
            }
            demand.add(&quota, needed);
        }
        for (quota, amount) in frees.0 {
            freed.entry(quota).or_default().push((number, amount));
        }
        bits[number / 64] |= 1 << (number % 64);
        over.push(bits);
    }
}

/// What the step takes, and what it frees afterwards.
fn count(draft: &Draft, networking: &Networking, op: &Op) -> (Amounts, Amounts) {
    let (mut takes, mut frees) = (Amounts::default(), Amounts::default());
    let server = |id| draft.servers_by_id.get(id).copied();
    match op {
        Op::CreateServer(new) => takes.server(Some(&new.flavor), &new.placement),
        Op::DeleteServer { server: id } => {
            if let Some(old) = server(id) {
                frees.server(Some(&old.flavor), &old.placement);
            }
        }
        Op::ResizeServer { server: id, flavor } => {
            if let Some(old) = server(id).map(|it| &it.flavor) {
                takes.add("cores", flavor.vcpus.saturating_sub(old.vcpus).into());
                takes.add("ram", flavor.ram_mib.saturating_sub(old.ram_mib) as i64);
            }
        }
        Op::CreateVolume { size_gb, kind, .. } => takes.volume(kind.as_ref(), 1, (*size_gb).into()),
        Op::ExtendVolume { volume, size_gb } => {
            if let Some(old) = draft.owned.volumes.values().find(|it| it.id == *volume) {
                takes.volume(old.kind.as_ref(), 0, (size_gb - old.size_gb).into());
            }
        }
        Op::Share(ShareOp::Create { share, .. }) => {
            takes.add("shares", 1);
            takes.add("share_gigabytes", share.size_gb.into());
        }
        Op::Share(ShareOp::Extend { share, size_gb }) => {
            if let Some(old) = draft.owned.shares.values().find(|it| it.id == *share) {
                takes.add("share_gigabytes", (size_gb - old.size_gb).into());
            }
        }
        Op::Networking(NetworkingOp::BuildNetwork { external, .. }) => {
            let own = draft
                .owned
                .network
                .and_then(|it| networking.network(&it.id));
            let router = network::router(draft, networking);
            let is_joined =
                (router.zip(own)).is_some_and(|(it, own)| it.networks.contains(&own.id));
            for (quota, is_missing) in [
                ("network", own.is_none()),
                ("subnet", own.is_none_or(|it| it.subnets.is_empty())),
                ("router", external.is_some() && router.is_none()),
                ("port", external.is_some() && !is_joined),
            ] {
                takes.add(quota, is_missing.into());
            }
        }
        Op::Networking(NetworkingOp::CreateGroup { .. }) => {
            takes.add("security_group", 1);
            takes.add("security_group_rule", default_rules().len() as i64);
        }
        // The new rules come before the old ones go.
        Op::Networking(NetworkingOp::SetRules { name, rules, .. }) => {
            let present = match draft.owned.groups.get(&**name) {
                Some(group) => groups::rules_of(draft, group),
                None => default_rules().into(),
            };
            takes.add(
                "security_group_rule",
                rules.difference(&present).count() as i64,
            );
        }
        Op::Networking(NetworkingOp::CreatePort { .. }) => takes.add("port", 1),
        Op::Networking(NetworkingOp::DeletePort { .. }) => frees.add("port", 1),
        Op::Networking(NetworkingOp::AllocateAddress { .. }) => takes.add("floatingip", 1),
        Op::Networking(NetworkingOp::ReleaseAddress { .. }) => frees.add("floatingip", 1),
        Op::Networking(NetworkingOp::Clear { remedy }) => {
            let cleared = networking
                .leftovers
                .iter()
                .filter(|it| it.remedy == *remedy);
            for (quota, amount) in cleared.flat_map(|it| &it.frees) {
                frees.add(quota, *amount as i64);
            }
        }
        _ => {}
    }
    (takes, frees)
}

/// A new security group has these by itself.
fn default_rules() -> [Rule<GroupRef>; 2] {
    [Ethertype::IPv4, Ethertype::IPv6].map(|ethertype| Rule {
        direction: Direction::Egress,
        ethertype,
        protocol: None,
        ports: (None, None),
        remote: Remote::Anywhere,
    })
}

//! What the cloud would refuse halfway, found out before the first write.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::{access_gateways, catalog};
use crate::cloud_config;
use crate::fabric::{Feature, Limits};
use crate::fabric_op::FabricOp;
use crate::observed::{Flavor, Image};
use crate::plan::{Action, Change, Op};
use crate::spec::{Node, Pick, ROOT_SIZE, ROOT_TYPE, SERVER_GROUP, ZONE};

/// Nova's limit, in base64.
const LONGEST_USER_DATA: usize = 65_535;
/// A host key's two halves take no more than this each.
const KEY_LENGTH: usize = 420;
/// A new security group has these by itself.
const DEFAULT_RULES: i64 = 2;

pub(super) fn need_feature(draft: &mut Draft, host: &str, variable: &str, feature: Feature) {
    if let Some(problem) = draft.fabric().and_then(|it| it.lacks.get(&feature)) {
        draft.faults.add_for(host, variable, problem);
    }
}

/// For a node that gets a new root disk; `root_gb` is `None` where that has the flavor's size.
pub(super) fn check_boot(
    draft: &mut Draft,
    node: &Node,
    image: &Image,
    flavor: &Flavor,
    root_gb: Option<u32>,
) {
    let (needs, host) = (&image.needs, &node.name);
    let variable = catalog::variable("flavor", &node.flavor);
    let mut too_small = |variable: &str, has: String, needs: String| {
        let problem = format!(
            "{has}, and the image {} needs {needs}; choose a larger one",
            image.name
        );
        draft.faults.add_for(host, variable, problem);
    };
    if flavor.ram_mib < needs.ram_mib {
        too_small(
            &variable,
            format!("{} has {} MiB", flavor.name, flavor.ram_mib),
            format!("{} MiB", needs.ram_mib),
        );
    }
    let disk = format!("{} GB", needs.disk_gb);
    match root_gb {
        Some(size) if size < needs.disk_gb => {
            too_small(ROOT_SIZE, format!("it is {size} GB"), disk)
        }
        None if (1..needs.disk_gb).contains(&flavor.disk_gb) => too_small(
            &variable,
            format!("{} has a disk of {} GB", flavor.name, flavor.disk_gb),
            disk,
        ),
        _ => {}
    }
}

pub(super) fn check_user_data(draft: &mut Draft, node: &Node) {
    if draft.fabric().is_none() {
        return;
    }
    let (key, gateways) = (
        "k".repeat(KEY_LENGTH),
        access_gateways(draft.spec, draft.owned.all, node),
    );
    let length = cloud_config::render(draft.spec, node, &gateways, &key, &key).len();
    let most = LONGEST_USER_DATA / 4 * 3;
    if length > most {
        let problem = format!(
            "with Muster's own it is too long for the cloud, which takes {most} bytes; move some into a hook"
        );
        draft.faults.add_for(&node.name, "node_user_data", problem);
    }
}

pub(super) fn root_size(placement: &BTreeMap<String, String>) -> Option<u32> {
    placement.get(ROOT_SIZE)?.parse().ok()
}

/// For a node that gets a new server.
pub(super) fn check_new(draft: &mut Draft, node: &Node, flavor: Option<&Flavor>) {
    let Some(limits) = draft.fabric().and_then(|it| it.limits.as_ref()) else {
        return;
    };
    for (variable, what, offer) in [
        (ZONE, "availability zone", &limits.zones),
        (SERVER_GROUP, "server group", &limits.server_groups),
        (ROOT_TYPE, "volume type", &limits.volume_types),
    ] {
        // An admin may add `:host` to a zone.
        let given = node
            .placement
            .get(variable)
            .filter(|it| variable != ZONE || !it.contains(':'));
        check_choice(draft, &node.name, variable, what, given, offer);
    }
    if let Some(flavor) = flavor {
        draft.demand.server(flavor, 1);
    }
    if let Some(size) = root_size(&node.placement) {
        draft
            .demand
            .volume(node.placement.get(ROOT_TYPE), 1, size.into());
    }
}

pub(super) fn check_volume_type(draft: &mut Draft, host: &str, kind: &Option<String>) {
    if let Some(limits) = draft.fabric().and_then(|it| it.limits.as_ref()) {
        check_choice(
            draft,
            host,
            "node_volumes",
            "volume type",
            kind.as_ref(),
            &limits.volume_types,
        );
    }
}

fn check_choice(
    draft: &mut Draft,
    host: &str,
    variable: &str,
    what: &str,
    given: Option<&String>,
    offer: &Option<Vec<(String, String)>>,
) {
    let (Some(given), Some(offer)) = (given, offer) else {
        return;
    };
    // A volume reports its type by name, so an id would read as another type ever after.
    let pick = if variable == SERVER_GROUP {
        Pick::NameOrId
    } else {
        Pick::Name
    };
    if let Err(problem) = catalog::find(what, &pick(given.clone()), offer, |(name, id)| (name, id))
    {
        draft.faults.add_for(host, variable, problem);
    }
}

/// What a plan takes of each quota, less what it frees first.
#[derive(Default)]
pub(super) struct Demand(BTreeMap<String, i64>);

impl Demand {
    fn add(&mut self, quota: &str, amount: i64) {
        *self.0.entry(quota.to_owned()).or_default() += amount;
    }

    fn server(&mut self, flavor: &Flavor, count: i64) {
        self.add("instances", count);
        self.add("cores", count * i64::from(flavor.vcpus));
        self.add("ram", count * flavor.ram_mib as i64);
    }

    fn volume(&mut self, kind: Option<&String>, count: i64, gigabytes: i64) {
        for suffix in [String::new()]
            .into_iter()
            .chain(kind.map(|it| format!("_{it}")))
        {
            self.add(&format!("volumes{suffix}"), count);
            self.add(&format!("gigabytes{suffix}"), gigabytes);
        }
    }
}

pub(super) fn check_quotas(draft: &mut Draft) {
    let Some(Limits { free, .. }) = draft.fabric().and_then(|it| it.limits.as_ref()) else {
        return;
    };
    let mut demand = std::mem::take(&mut draft.demand);
    for change in draft.changes() {
        change
            .steps
            .iter()
            .for_each(|step| count(draft, change, &step.op, &mut demand));
    }
    for (quota, amount) in draft.leftovers().iter().flat_map(|it| &it.frees) {
        demand.add(quota, -(*amount as i64));
    }
    // The run's claim is a security group.
    demand.add("security_group", 1);
    for (quota, needed) in demand.0.into_iter().filter(|(_, needed)| *needed > 0) {
        if let Some(free) = free.get(&quota).filter(|free| needed > **free) {
            let (free, unit) = (free.max(&0), if quota == "ram" { " MiB" } else { "" });
            let problem = format!(
                "the plan needs {needed}{unit} more, and {free}{unit} are free; ask for less, or have the quota raised"
            );
            draft
                .faults
                .add(&format!("quota exceeded for {quota}"), problem);
        }
    }
}

fn count(draft: &Draft, change: &Change, op: &Op, demand: &mut Demand) {
    let server = |id| draft.servers_by_id.get(id).copied();
    match op {
        // The way in goes last, so only its own successor can have its share.
        Op::DeleteServer { server: id }
            if change.action == Action::Replace || draft.way_in.is_none_or(|it| it.id != *id) =>
        {
            if let Some(old) = server(id) {
                demand.server(&old.flavor, -1);
                if let Some(size) = root_size(&old.placement) {
                    demand.volume(old.placement.get(ROOT_TYPE), -1, -i64::from(size));
                }
            }
        }
        Op::ResizeServer { server: id, flavor } => {
            if let Some(old) = server(id).map(|it| &it.flavor) {
                demand.add("cores", flavor.vcpus.saturating_sub(old.vcpus).into());
                demand.add("ram", flavor.ram_mib.saturating_sub(old.ram_mib) as i64);
            }
        }
        Op::CreateVolume { size_gb, kind, .. } => {
            demand.volume(kind.as_ref(), 1, (*size_gb).into())
        }
        Op::ExtendVolume { volume, size_gb } => {
            if let Some(old) = draft.owned.volumes.values().find(|it| it.id == *volume) {
                demand.volume(old.kind.as_ref(), 0, (size_gb - old.size_gb).into());
            }
        }
        Op::Fabric(FabricOp::BuildNetwork { external, .. }) if change.action == Action::Create => {
            let routed = i64::from(external.is_some());
            for (quota, amount) in [
                ("network", 1),
                ("subnet", 1),
                ("router", routed),
                ("port", routed),
            ] {
                demand.add(quota, amount);
            }
        }
        Op::Fabric(FabricOp::CreateGroup { .. }) => demand.add("security_group", 1),
        Op::Fabric(FabricOp::SetRules { name, rules, .. }) => {
            let present = draft
                .owned
                .groups
                .get(&**name)
                .map(|it| it.rules.len() as i64);
            let wanted = rules.len() as i64;
            demand.add(
                "security_group_rule",
                present.map_or(wanted.max(DEFAULT_RULES), |it| (wanted - it).max(0)),
            );
        }
        Op::Fabric(FabricOp::CreatePort { .. }) => demand.add("port", 1),
        Op::Fabric(FabricOp::DeletePort { .. }) => demand.add("port", -1),
        Op::Fabric(FabricOp::AllocateAddress { .. }) => demand.add("floatingip", 1),
        Op::Fabric(FabricOp::ReleaseAddress { .. }) => demand.add("floatingip", -1),
        _ => {}
    }
}

//! What a plan does to control's identity, to the pool, and to the pool servers that run.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::Spec;
use muster_slurm::hostlist;

use super::resource::action;
use crate::opentofu::clouds::{Cloud, DUTIES, LAUNCHES, Part};
use crate::opentofu::duties::Duties;
use crate::opentofu::names::image_key;
use crate::opentofu::state::{Planned, ResourceChange};
use crate::plan::{Action, Change, Field, Reason, Scope, Subject};

pub(super) fn is_part_of_it(cloud: &Cloud, change: &ResourceChange) -> bool {
    let resource = change.resource();
    [DUTIES, LAUNCHES].contains(&resource)
        || matches!(cloud.part(resource), Some(Part::Identity | Part::Template))
}

/// `after` is as the request has it.
pub(super) fn changes(
    cloud: &Cloud,
    spec: &Spec,
    planned: &Planned,
    [before, after]: [Option<&Duties>; 2],
) -> Vec<Change> {
    let changing = Vec::from_iter(
        planned
            .changes
            .iter()
            .filter(|it| is_part_of_it(cloud, it) && action(it).is_some()),
    );
    if changing.is_empty() {
        return Vec::new();
    }
    let mut after = after.cloned();
    for (key, id) in after.iter_mut().flat_map(|it| &mut it.images) {
        *id = planned.before.images.get(key).cloned().flatten();
    }
    let after = after.as_ref();
    let change = |subject, has: bool, wants: bool, fields: Vec<Field>| {
        let (action, reason) = match (has, wants) {
            (false, true) => (Action::Create, Reason::Inventory),
            (true, true) => (Action::Update, Reason::Inventory),
            (_, false) if spec.is_absent() => (Action::Delete, Reason::ClusterAbsent),
            (_, false) => (Action::Delete, Reason::NotInInventory),
        };
        let fields = fields.into_iter().filter(|it| wants && it.from != it.to);
        Change {
            subject,
            action,
            reason,
            fields: fields.collect(),
            steps: Vec::new(),
        }
    };
    let [had, has] = [before, after].map(|it| it.filter(|it| !it.pool.is_empty()));
    let touches = |part| {
        changing
            .iter()
            .any(|it| cloud.part(it.resource()) == Some(part))
    };
    let powers = Field::new("lets_control", before.map(powers), after.map(powers));
    let is_about_powers = touches(Part::Identity) || powers.from != powers.to;
    let mut fields = pool_fields(spec, had, has);
    let is_about_pool = touches(Part::Template)
        || had.is_some() != has.is_some()
        || (has.is_some() && (!is_about_powers || fields.iter().any(|it| it.from != it.to)));
    if fields.iter().all(|it| it.from == it.to) {
        fields.push(Field::added(
            "brings_up_to_date",
            "what its servers are launched from",
        ));
    }
    let mut changes = Vec::new();
    if is_about_powers || !is_about_pool {
        changes.push(change(
            Subject::Credential,
            before.is_some(),
            after.is_some(),
            vec![powers],
        ));
    }
    if is_about_pool {
        changes.push(change(Subject::Pool, had.is_some(), has.is_some(), fields));
    }
    changes
}

fn powers(duties: &Duties) -> String {
    let pool = (!duties.pool.is_empty()).then(|| "create and delete the pool's servers".to_owned());
    let rebuilds = (!duties.rebuilds.is_empty())
        .then(|| format!("rebuild {}", hostlist::fold(&duties.rebuilds)));
    Vec::from_iter(pool.into_iter().chain(rebuilds)).join(", and ")
}

fn pool_fields(spec: &Spec, before: Option<&Duties>, after: Option<&Duties>) -> Vec<Field> {
    let of_pool = BTreeSet::from_iter(spec.pool().map(|it| image_key(&it.image)));
    let images = |duties: &Duties| {
        let rebuilt = duties
            .rebuilds
            .iter()
            .filter_map(|host| spec.nodes.get(host));
        let others = &BTreeSet::from_iter(rebuilt.map(|it| image_key(&it.image))) - &of_pool;
        let ids = duties
            .images
            .iter()
            .filter(|(key, _)| !others.contains(*key));
        Vec::from_iter(BTreeSet::from_iter(ids.filter_map(|(_, id)| id.clone()))).join(", ")
    };
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for host in BTreeSet::from_iter(
        before
            .into_iter()
            .chain(after)
            .flat_map(|it| it.pool.keys()),
    ) {
        let settings =
            [before, after].map(|duties| duties?.templates.get(duties?.pool.get(host)?).cloned());
        alike.entry(settings).or_default().push(host);
    }
    let hosts = alike
        .into_iter()
        .map(|([from, to], hosts)| Field::new(&hostlist::fold(hosts), from, to));
    let images = Field::new("images", before.map(images), after.map(images));
    hosts.chain([images]).collect()
}

/// Those of the pool's hosts whose servers are in the plan's way. For the others a difference ends when they are next idle.
pub(super) fn vacated<'a>(
    spec: &Spec,
    scope: &Scope,
    changes: &[Change],
    hosts: impl Iterator<Item = &'a String>,
) -> BTreeMap<String, Reason> {
    let without_port =
        BTreeSet::from_iter(changes.iter().filter_map(|change| match &change.subject {
            Subject::Port { host, .. }
                if matches!(change.action, Action::Replace | Action::Delete) =>
            {
                Some(host)
            }
            _ => None,
        }));
    let converges = matches!(scope, Scope::Everything | Scope::Limit(_));
    let in_scope = hosts.filter(|host| converges && scope.covers(host));
    let verdicts = in_scope.filter_map(|host| {
        let reason = match () {
            _ if spec.is_absent() => Reason::ClusterAbsent,
            _ if !spec.nodes.contains_key(host) => Reason::NotInInventory,
            _ if spec.vars.cluster_replace.contains(host) => Reason::Requested,
            _ if !spec.is_in_pool(host) || without_port.contains(host) => {
                Reason::CannotChangeInPlace
            }
            _ => return None,
        };
        Some((host.clone(), reason))
    });
    verdicts.collect()
}

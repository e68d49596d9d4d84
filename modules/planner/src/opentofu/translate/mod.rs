//! OpenTofu's plan as Muster's: each resource's change becomes a change of the thing that it is part of.

mod fields;
mod parts;
mod pool;
pub(super) mod resource;

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::spec::{Pick, Spec};
use muster_slurm::hostlist;
use serde_json::Value;

use super::clouds::{Cloud, DNS, HOST_KEYS, MARK, Part, VOLUME_NOTES};
use super::duties::Duties;
use super::names::{EXISTING, volume_key};
use super::observe::{attached_to, image};
use super::request::{Request, host_of};
use super::state::{Planned, ResourceChange, list};
use crate::observed::{Observed, Server};
use crate::plan::{Action, Change, Interruption, Plan, Reason, Scope, Subject};
use crate::planner;
use parts::Translation;
use resource::{Unmount, action, plain_fields, reason_for};

pub struct Translated {
    pub plan: Plan,
    /// What to tell of each address while it is applied.
    pub subjects: BTreeMap<String, (Subject, Option<Part>)>,
    /// They come before OpenTofu, which detaches a volume whether or not it is in use.
    pub unmounts: Vec<Unmount>,
    /// The hosts whose pool servers are deleted before OpenTofu runs, which does not know them.
    pub vacated: BTreeSet<String>,
}

fn subject(part: Option<Part>, change: &ResourceChange) -> Subject {
    let (key, host) = (change.key(), host_of(change.key()).to_owned());
    match part {
        Some(Part::Server | Part::Power) => Subject::Server { host },
        Some(Part::Port | Part::OnPort) => Subject::Port { host, number: 0 },
        Some(Part::PublicAddress | Part::OnPublicAddress) => Subject::PublicAddress {
            name: format!("of {host}"),
        },
        Some(Part::Volume | Part::Attachment) => match key.strip_prefix(EXISTING) {
            Some(name) => Subject::OtherVolume { name: name.into() },
            None => Subject::Volume(volume_key(key)),
        },
        Some(Part::Group | Part::Rule) => Subject::SecurityGroup { name: host },
        Some(Part::Network | Part::OnNetwork) => Subject::Network,
        _ => Subject::Resource {
            address: change.address.clone(),
        },
    }
}

/// The plan of a site's own resources beside a cluster that Muster makes itself.
pub fn site_plan(spec: &Spec, observed: &Observed, planned: &Planned) -> Translated {
    let mut translated = Translated {
        plan: Plan::empty(spec, observed),
        subjects: BTreeMap::new(),
        unmounts: Vec::new(),
        vacated: BTreeSet::new(),
    };
    for (change, action) in planned
        .changes
        .iter()
        .filter(|it| it.resource() != MARK)
        .filter_map(|it| Some((it, action(it)?)))
    {
        translated
            .subjects
            .insert(change.address.clone(), (subject(None, change), None));
        translated.plan.changes.push(Change {
            subject: subject(None, change),
            action,
            reason: reason_for(spec, change, action),
            fields: plain_fields(change, action),
            steps: Vec::new(),
        });
    }
    translated
}

/// Each DNS record set that changes, with its lines before and after.
pub fn record_changes(cloud: &Cloud, planned: &Planned) -> Vec<(String, String, String)> {
    let lines = |set: &Value| {
        let values = list(&set["records"])
            .chain(list(&set["rrdatas"]))
            .filter_map(Value::as_str);
        String::from_iter(values.map(|it| format!("{} {it}\n", set["ttl"])))
    };
    let changes = planned
        .changes
        .iter()
        .filter(|it| cloud.part(it.resource()) == Some(Part::Dns) && action(it).is_some());
    changes
        .map(|change| {
            (
                change.key().to_owned(),
                lines(&change.change.before),
                lines(&change.change.after),
            )
        })
        .collect()
}

/// `observed` is of the state that the plan starts from, and so lacks the servers of the `pool`.
pub fn translate(
    cloud: &Cloud,
    spec: &Spec,
    scope: &Scope,
    (request, planned): (&Request, &Planned),
    (observed, pool): (&Observed, &[Server]),
) -> Result<Translated, Faults> {
    let review = match scope {
        Scope::Rebuild { image: given, .. } => {
            let mut observed = observed.clone();
            observed.images.extend(
                given
                    .clone()
                    .and_then(|it| image(&planned.before.images, &Pick::NameOrId(it))),
            );
            planner::plan(spec, &observed, scope)?
        }
        Scope::ViaSlurm(_) => {
            let mut observed = observed.clone();
            observed.servers.extend_from_slice(pool);
            planner::plan(spec, &observed, scope)?
        }
        _ => planner::review(spec, observed, scope)?,
    };
    let (mut by_subject, mut subjects) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    let mut going = BTreeSet::new();
    for change in planned
        .changes
        .iter()
        .filter(|it| ![MARK, HOST_KEYS, VOLUME_NOTES, DNS].contains(&it.resource()))
    {
        let part = cloud.part(change.resource());
        if pool::is_part_of_it(cloud, change) {
            subjects.extend(part.map(|_| (change.address.clone(), (subject(None, change), part))));
            continue;
        }
        if part == Some(Part::Server)
            && matches!(action(change), Some(Action::Delete | Action::Replace))
        {
            going.insert(change.key());
        }
        if part != Some(Part::Power) || action(change) != Some(Action::Delete) {
            subjects.insert(change.address.clone(), (subject(part, change), part));
            by_subject
                .entry(subject(part, change))
                .or_default()
                .push((part, change));
        }
    }
    let (owned, state) = (&observed.owned_by(&spec.mark), &planned.before);
    let mut translation = Translation {
        attached_to: attached_to(cloud, state),
        review: &review,
        interrupted: BTreeSet::new(),
        unmounts: Vec::new(),
        faults: Faults::default(),
        cloud,
        spec,
        scope,
        request,
        state,
        owned,
        going,
    };
    let mut changes = Vec::from_iter(
        by_subject
            .into_iter()
            .filter_map(|(subject, parts)| translation.change(subject, &parts)),
    );
    let Translation {
        mut interrupted,
        unmounts,
        faults,
        going,
        ..
    } = translation;
    interrupted.retain(|host| {
        owned
            .servers
            .get(&**host)
            .is_some_and(|it| it.is_in_service())
    });
    let duties = [Duties::stored(state)?, request.duties.as_ref()];
    let hosts = duties[0]
        .iter()
        .flat_map(|it| it.pool.keys())
        .chain(pool.iter().map(|it| &it.host));
    let vacated = pool::vacated(spec, scope, &changes, hosts);
    for (server, reason) in pool
        .iter()
        .filter_map(|it| Some((it, vacated.get(&it.host)?)))
    {
        let host = server.host.clone();
        interrupted.extend(server.is_in_service().then(|| host.clone()));
        changes.push(Change {
            subject: Subject::Server { host },
            action: Action::Delete,
            reason: *reason,
            fields: Vec::new(),
            steps: Vec::new(),
        });
    }
    changes.extend(pool::changes(cloud, spec, planned, duties));
    changes.extend(
        review
            .changes
            .iter()
            .filter(|it| it.reason == Reason::ViaSlurm)
            .cloned(),
    );
    changes.sort_by(|a, b| (&a.subject, b.action).cmp(&(&b.subject, a.action)));
    let mut plan = Plan {
        location: format!("{}, account {}", observed.location, planned.account),
        interruption: Interruption::of(spec, scope, owned, interrupted, Default::default()),
        changes,
        ..review.clone()
    };
    plan.count_unchanged(owned, scope);
    let left_out = hostlist::fold(observed.unprepared.iter().filter(|host| scope.covers(host)));
    if matches!(scope, Scope::Limit(_)) && !left_out.is_empty() {
        plan.warnings.push(format!(
            "--limit leaves the pool as it is, and {left_out} changed; run without it."
        ));
    }
    for hosts in plan.outdated.values_mut() {
        hosts.retain(|host| !going.contains(&**host));
    }
    plan.outdated.retain(|_, hosts| !hosts.is_empty());
    faults.or(Translated {
        plan,
        subjects,
        unmounts,
        vacated: vacated.into_keys().collect(),
    })
}

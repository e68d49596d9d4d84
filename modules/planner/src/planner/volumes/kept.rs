//! Data volumes that no host uses. Only `delete_named` ever deletes one.

use muster_inventory::spec::SHARE_SUFFIX;
use muster_slurm::hostlist;

use super::bindings::{Bindings, is_named_for_deletion, subject, update};
use crate::plan::names::fold_volumes;
use crate::plan::{Action, Effect, Field, Op, Scope, StepId};
use crate::planner::draft::stages::Released;
use crate::planner::draft::{DELETE, Draft};

pub(crate) fn warn_of_blank(draft: &mut Draft, bindings: &Bindings, label: &str, hosts: &[&str]) {
    let kept: Vec<_> = (draft.owned.volumes.iter())
        .filter(|(key, volume)| key.label == label && !bindings.users.contains_key(&volume.id))
        .filter(|(_, volume)| !is_named_for_deletion(draft, volume))
        .map(|(_, volume)| &*volume.name)
        .collect();
    if let Some(example) = kept.first() {
        let (hosts, kept) = (hostlist::fold(hosts), fold_volumes(&kept).join(", "));
        draft.plan.warnings.push(format!(
            "The new `{label}` volume of {hosts} is blank, while the data of that label is kept in {kept}. \
             To use that data, write `existing: {example}` in place of `size` in node_volumes."
        ));
    }
}

pub(crate) fn delete_named(
    draft: &mut Draft,
    bindings: &Bindings,
    released: &Released,
    after: &[StepId],
) {
    let names = &draft.spec.vars.cluster_delete_volumes;
    // A name that outlived its volume would otherwise lie in wait for the next volume of that name.
    for (node, wanted, found) in &bindings.entries {
        let name = found.map_or_else(
            || wanted.key.name(draft.spec.name()),
            |volume| volume.name.clone(),
        );
        if names.contains(&name) {
            let problem = format!(
                "{} uses {name}, and only a kept volume can be deleted; take it off this list",
                node.name
            );
            draft.faults.add(DELETE, problem);
        }
    }
    for name in names.iter().filter(|name| *name != "all") {
        let volumes = draft.owned.volumes.values().map(|volume| &volume.name);
        let shares = draft.owned.shares.values().map(|share| &share.name);
        let own = Vec::from_iter(volumes.chain(shares).map(String::as_str));
        if !own.contains(&&**name) {
            let hint = own
                .iter()
                .find(|it| it.strip_suffix(SHARE_SUFFIX) == Some(name))
                .map(|it| format!(" Did you mean {it}?"));
            draft.plan.warnings.push(format!(
                "{DELETE} names {name}, which is not a volume of this cluster.{}",
                hint.unwrap_or_default()
            ));
        }
    }
    for volume in draft.owned.volumes.clone().into_values() {
        if !is_named_for_deletion(draft, volume) || bindings.users.contains_key(&volume.id) {
            continue;
        }
        if released.stays_attached(volume) {
            let problem = format!(
                "{} is attached to a server that this run does not change; take it off this list, unless that server has no more use for it and you detach it there",
                volume.name
            );
            draft.faults.add(DELETE, problem);
        }
        let field =
            Field::removed("size", format!("{} GB", volume.size_gb)).with(Effect::DestroysData);
        let op = Op::DeleteVolume {
            volume: volume.id.clone(),
        };
        update(draft, volume)
            .field(field)
            .step(op, after.iter().copied().chain(released.of(volume)));
    }
}

pub(crate) fn list_kept(draft: &mut Draft, bindings: &Bindings, released: &Released) {
    for volume in draft.owned.volumes.clone().into_values() {
        let change = draft.change_of(&subject(draft, volume));
        let is_deleted = change.is_some_and(|change| change.action == Action::Delete);
        let is_used = !draft.spec.is_absent() && bindings.users.contains_key(&volume.id);
        if !is_deleted && !is_used && !released.stays_attached(volume) {
            draft.plan.kept.insert(volume.name.clone(), volume.size_gb);
        }
    }
}

/// A deletion that was asked for and does not happen must not pass in silence.
pub(crate) fn warn_of_undeleted(draft: &mut Draft) {
    let names = &draft.spec.vars.cluster_delete_volumes;
    let why = match draft.scope {
        Scope::Everything if draft.plan.kept.is_empty() => return,
        Scope::Everything if names.iter().any(|name| name == "all") => {
            "`all` acts only with cluster_state: absent; name the volumes to delete"
        }
        Scope::Limit(_) if names.iter().any(|name| name != "all") => {
            "nothing is deleted under --limit"
        }
        _ => return,
    };
    draft.plan.warnings.push(format!("{DELETE}: {why}."));
}

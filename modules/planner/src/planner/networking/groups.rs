//! The cluster's security groups and their rules.

use std::collections::BTreeSet;

use muster_inventory::spec::{Pick, Remote, Rule};
use muster_inventory::vars::{SecurityGroup, SecurityRule};

use crate::catalog;
use crate::observed::GroupId;
use crate::observed::networking::{Group, GroupRef, Networking, Port};
use crate::plan::{Action, Field, NetworkingOp, Op, Reason, Scope, StepId, Subject};
use crate::planner::draft::Draft;

const VARIABLE: &str = "cluster_security_groups";
/// What the mark leaves of a description.
const LONGEST_DESCRIPTION: usize = 32;

pub(crate) fn find(
    draft: &Draft,
    networking: &Networking,
    given: &str,
) -> Result<GroupRef, String> {
    if draft.spec.security_groups.iter().any(|it| it.name == given) {
        return Ok(GroupRef::Own(given.to_owned()));
    }
    let pick = Pick::NameOrId(given.to_owned());
    let found = catalog::find("security group", &pick, &networking.groups, |group| {
        (&group.name, &group.id.0)
    })?;
    match reference(draft, &found.id) {
        GroupRef::Own(name) => Err(format!(
            "{given} is the cluster's own; call it {name}, and list it in {VARIABLE}"
        )),
        other => Ok(other),
    }
}

fn reference(draft: &Draft, id: &GroupId) -> GroupRef {
    match draft.owned.groups.iter().find(|(_, group)| group.id == *id) {
        Some((name, _)) => GroupRef::Own(name.to_string()),
        None => GroupRef::Other(id.clone()),
    }
}

pub(crate) fn of_port(draft: &Draft, port: &Port) -> BTreeSet<GroupRef> {
    port.groups.iter().map(|id| reference(draft, id)).collect()
}

pub(crate) fn rules_of(draft: &Draft, group: &Group) -> BTreeSet<Rule<GroupRef>> {
    let rules = group.rules.iter();
    rules
        .map(|it| it.map_group(|id| reference(draft, id)))
        .collect()
}

pub(crate) fn name_of(networking: &Networking, group: &GroupRef) -> String {
    match group {
        GroupRef::Own(name) => name.clone(),
        GroupRef::Other(id) => {
            let found = networking.groups.iter().find(|it| it.id == *id);
            found.map_or(&id.0, |it| &it.name).clone()
        }
    }
}

fn subject(name: &str) -> Subject {
    Subject::SecurityGroup {
        name: name.to_owned(),
    }
}

fn description(group: &SecurityGroup) -> String {
    let text = group.description.as_deref().unwrap_or_default().trim();
    String::from_iter(text.chars().take(LONGEST_DESCRIPTION))
        .trim_end()
        .to_owned()
}

/// Returns the steps after which ports can use the groups.
pub(crate) fn provide(draft: &mut Draft) -> Vec<StepId> {
    let Some(networking) = draft.networking() else {
        return Vec::new();
    };
    let mut created = Vec::new();
    for group in &draft.spec.security_groups {
        if !draft.owned.groups.contains_key(&*group.name) {
            let (name, description) = (group.name.clone(), description(group));
            let mut change = draft.change(subject(&name), Action::Create, Reason::Inventory);
            created.push(change.step(
                Op::Networking(NetworkingOp::CreateGroup { name, description }),
                [],
            ));
        }
    }
    let groups = draft.spec.security_groups.iter();
    let ruled =
        Vec::from_iter(groups.filter_map(|group| set_rules(draft, networking, group, &created)));
    [created, ruled].concat()
}

fn set_rules(
    draft: &mut Draft,
    networking: &Networking,
    group: &SecurityGroup,
    after: &[StepId],
) -> Option<StepId> {
    let rules: Result<BTreeSet<_>, _> = group
        .rules
        .iter()
        .map(|it| rule(draft, networking, it))
        .collect();
    let rules = rules
        .map_err(|problem| {
            draft
                .faults
                .add(VARIABLE, format!("{}: {problem}", group.name))
        })
        .ok()?;
    let existing = draft.owned.groups.get(&*group.name).copied();
    let present = existing.map(|it| rules_of(draft, it)).unwrap_or_default();
    let description = description(group);
    if let Some(existing) = existing {
        if present == rules && existing.description == description {
            return None;
        }
        let is_outside = |port: &Port| {
            port.key_for(&draft.spec.mark)
                .is_some_and(|it| !draft.scope.covers(&it.host))
        };
        if users(networking, existing).any(is_outside) {
            let name = &group.name;
            draft.plan.warnings.push(format!(
                "{name} differs from the inventory, and stays so under --limit."
            ));
            return None;
        }
    }
    let shown = |rule: &Rule<GroupRef>| rule.map_group(|it| name_of(networking, it)).to_string();
    let mut change = draft.change(subject(&group.name), Action::Update, Reason::Inventory);
    if let Some(old) = existing.filter(|it| it.description != description) {
        change.field(Field::changed(
            "description",
            &old.description,
            &description,
        ));
    }
    for rule in present.difference(&rules) {
        change.field(Field::removed("allows", shown(rule)));
    }
    for rule in rules.difference(&present) {
        change.field(Field::added("allows", shown(rule)));
    }
    let op = NetworkingOp::SetRules {
        name: group.name.clone(),
        description,
        rules,
    };
    Some(change.step(Op::Networking(op), after.iter().copied()))
}

fn rule(
    draft: &Draft,
    networking: &Networking,
    given: &SecurityRule,
) -> Result<Rule<GroupRef>, String> {
    let rule = Rule::of(given);
    let remote = match &rule.remote {
        Remote::Group(name) => Some(find(draft, networking, name)?),
        _ => None,
    };
    Ok(rule.map_group(|name| remote.unwrap_or(GroupRef::Own(name.clone()))))
}

fn users<'a>(networking: &'a Networking, group: &Group) -> impl Iterator<Item = &'a Port> {
    networking
        .ports
        .iter()
        .filter(|port| port.groups.contains(&group.id))
}

pub(crate) fn remove_unwanted(draft: &mut Draft, after: &[StepId]) {
    let Some(networking) = draft
        .networking()
        .filter(|_| matches!(draft.scope, Scope::Everything))
    else {
        return;
    };
    for (name, group) in draft.owned.groups.clone() {
        let is_listed = draft.spec.security_groups.iter().any(|it| it.name == name);
        if is_listed && !draft.spec.is_absent() {
            continue;
        }
        if let Some(port) = users(networking, group).find(|port| draft.leaves_alone(port)) {
            draft.plan.warnings.push(format!(
                "The security group {} stays, since the port {} uses it; a later run deletes it once it is free.",
                group.name, port.id
            ));
            continue;
        }
        // Neutron would delete that rule with the group.
        let remote = Remote::Group(group.id.clone());
        let mut naming = networking
            .groups
            .iter()
            .filter(|it| it.rules.iter().any(|rule| rule.remote == remote));
        if let Some(other) =
            naming.find(|it| matches!(reference(draft, &it.id), GroupRef::Other(_)))
        {
            draft.plan.warnings.push(format!(
                "The security group {} stays, since a rule of {} names it; a later run deletes it once it is free.",
                group.name, other.name
            ));
            continue;
        }
        let reason = draft.reason_to_remove();
        let op = Op::Networking(NetworkingOp::DeleteGroup {
            group: group.id.clone(),
        });
        draft
            .change(subject(name), Action::Delete, reason)
            .step(op, after.iter().copied());
    }
}

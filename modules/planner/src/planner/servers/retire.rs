//! The servers that go, for good or to be replaced.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::Node;

use super::provide::subject;
use crate::catalog;
use crate::observed::{Flavor, Server};
use crate::plan::{Action, Effect, Field, Op, Reason};
use crate::planner::draft::Draft;
use crate::planner::draft::stages::Departures;
use crate::planner::networking::wiring::{self, Wiring};

pub(crate) fn retire(draft: &mut Draft, wiring: &Wiring) -> Departures {
    retire_by(draft, |draft, server| verdict(draft, wiring, server))
}

/// Only those that go for good.
pub(crate) fn retire_unwanted(draft: &mut Draft) -> Departures {
    retire_by(draft, |draft, server| {
        let is_unwanted = draft.spec.is_absent() || !draft.spec.nodes.contains_key(&server.host);
        is_unwanted.then(|| verdict(draft, &Wiring::default(), server))?
    })
}

type Verdict = Option<(Action, Reason, Vec<Field>)>;

fn retire_by(draft: &mut Draft, verdict: impl Fn(&Draft, &Server) -> Verdict) -> Departures {
    let mut departures = BTreeMap::new();
    for server in draft.owned.servers.clone().into_values() {
        let Some((action, reason, fields)) = verdict(draft, server) else {
            continue;
        };
        if draft
            .owned
            .all
            .adoptions
            .iter()
            .any(|it| it.id == server.id.0)
        {
            let problem = "adopting its server and replacing it takes two runs; first make the inventory say what the server is";
            draft.faults.add_for(&server.host, "cluster_adopt", problem);
        }
        draft.interrupt(server);
        let mut change = draft.change(subject(&server.host), action, reason);
        for field in fields {
            change.field(field);
        }
        let step = change.step(
            Op::DeleteServer {
                server: server.id.clone(),
            },
            [],
        );
        departures.insert(server.id.clone(), step);
    }
    Departures(departures)
}

fn verdict(draft: &Draft, wiring: &Wiring, server: &Server) -> Verdict {
    let spec = draft.spec;
    let node = match spec.nodes.get(&server.host) {
        _ if !draft.scope.covers(&server.host) || server.is_existing() => return None,
        _ if spec.is_absent() => return Some((Action::Delete, Reason::ClusterAbsent, Vec::new())),
        None => return Some((Action::Delete, Reason::NotInInventory, Vec::new())),
        Some(node) => node,
    };
    if node.pool {
        return pool_verdict(draft, wiring, node);
    }
    let names: BTreeSet<_> = server
        .placement
        .keys()
        .chain(node.placement.keys())
        .collect();
    let forcing: Vec<_> = (names.into_iter())
        .map(|name| {
            Field::new(
                name,
                server.placement.get(name).cloned(),
                node.placement.get(name).cloned(),
            )
        })
        .filter(|field| field.from != field.to)
        .chain(smaller_disk(draft, node, server))
        .map(|field| field.with(Effect::ForcesReplacement))
        .chain(wiring::forcing(draft, wiring, node))
        .collect();
    match spec.vars.cluster_replace.contains(&server.host) {
        true => Some((Action::Replace, Reason::Requested, forcing)),
        false if forcing.is_empty() => None,
        false => Some((Action::Replace, Reason::CannotChangeInPlace, forcing)),
    }
}

/// No cloud shrinks a root disk.
fn smaller_disk(draft: &Draft, node: &Node, server: &Server) -> Option<Field> {
    let (old, flavors) = (&server.flavor, &draft.owned.all.flavors);
    if server.boots_from_volume || catalog::is_flavor_of(node, old) {
        return None;
    }
    let new = catalog::look_up_flavor(flavors, &node.flavor).ok()?;
    let shown = |it: &Flavor| format!("{} (a disk of {} GB)", it.name, it.disk_gb);
    let variable = catalog::variable("flavor", &node.flavor);
    (new.disk_gb < old.disk_gb).then(|| Field::changed(&variable, shown(old), shown(new)))
}

/// For a pool host any other difference ends with the server, when it is next idle.
fn pool_verdict(draft: &Draft, wiring: &Wiring, node: &Node) -> Verdict {
    let forcing = Vec::from_iter(wiring::forcing(draft, wiring, node));
    match draft.spec.vars.cluster_replace.contains(&node.name) {
        true => Some((Action::Delete, Reason::Requested, forcing)),
        false if forcing.is_empty() => None,
        false => Some((Action::Delete, Reason::CannotChangeInPlace, forcing)),
    }
}

//! Pool hosts. The deploy host gives them their ports; control makes and deletes their servers.

use muster_inventory::spec::Node;

use super::draft::Draft;
use super::ports::Ports;
use super::wiring::{self, Wiring};
use super::{found, quotas, servers};
use crate::plan::{Action, Field, Op, Reason, Ref, Subject};

/// Finds now what would fail each launch.
pub(super) fn prepare(draft: &mut Draft) {
    for node in draft.nodes_in_scope().filter(|node| node.pool) {
        if let Some((image, _)) = servers::inputs(draft, node) {
            draft.build(image);
        }
    }
}

/// Any other difference ends with the server, when it is next idle.
pub(super) fn verdict(
    draft: &Draft,
    wiring: &Wiring,
    node: &Node,
) -> Option<(Action, Reason, Vec<Field>)> {
    let forcing = Vec::from_iter(wiring::forcing(draft, wiring, node));
    match draft.spec.vars.cluster_replace.contains(&node.name) {
        true => Some((Action::Delete, Reason::Requested, forcing)),
        false if forcing.is_empty() => None,
        false => Some((Action::Delete, Reason::CannotChangeInPlace, forcing)),
    }
}

pub(super) fn launch(draft: &mut Draft) {
    found::plan(draft);
    for node in draft.nodes_in_scope() {
        if draft.owned.servers.contains_key(&*node.name) {
            continue;
        }
        let mut own = draft.owned.ports_of(&node.name).to_vec();
        own.sort_by_key(|(key, _)| (!key.is_access, key.number));
        let is_as_told = own.len() == node.interfaces.len() && own[0].1.address() == node.address;
        if !draft.owned.all.servers_hold_addresses() && !is_as_told {
            let problem = "its ports have changed; run provision.yml and site.yml";
            draft.faults.add_for(&node.name, "node_interfaces", problem);
        }
        let mut ports = Ports::default();
        let references = own.iter().map(|(_, port)| Ref::Existing(port.id.clone()));
        ports.by_host.insert(&node.name, references.collect());
        servers::create(draft, node, None, &ports, &[]);
    }
    quotas::check(draft);
}

pub(super) fn release(draft: &mut Draft) {
    found::plan(draft);
    for node in draft.nodes_in_scope() {
        let Some(server) = draft.owned.servers.get(&*node.name).copied() else {
            continue;
        };
        let mut attachments = draft.owned.all.volumes.iter().flat_map(|it| &it.attachment);
        if attachments.any(|it| it.server == server.id) {
            let warning = format!("{} has a data volume, so its server stays", node.name);
            draft.plan.warnings.push(warning);
            continue;
        }
        let subject = Subject::Server {
            host: node.name.clone(),
        };
        let op = Op::DeleteServer {
            server: server.id.clone(),
        };
        draft
            .change(subject, Action::Delete, Reason::Requested)
            .step(op, []);
    }
}

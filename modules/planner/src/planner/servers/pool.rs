//! Pool hosts. The deploy host gives them their ports; control makes and deletes their servers.

use super::provide;
use crate::plan::{Action, Op, Reason, Ref, Subject};
use crate::planner::draft::Draft;
use crate::planner::networking::ports::Ports;
use crate::planner::{found, quotas};

pub(crate) fn launch(draft: &mut Draft) {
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
        provide::create(draft, node, None, &ports, &[]);
    }
    quotas::check(draft);
}

pub(crate) fn release(draft: &mut Draft) {
    found::plan(draft);
    for node in draft.nodes_in_scope() {
        let Some(server) = draft.owned.servers.get(&*node.name).copied() else {
            continue;
        };
        if (draft.owned.all.volumes.iter()).any(|it| it.is_on(&server.id)) {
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

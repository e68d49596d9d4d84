//! A plan while it is being written.

pub(super) mod amounts;
mod images;
pub(super) mod stages;
mod way_in;

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::spec::{Node, Spec};

use crate::catalog::Images;
use crate::observed::networking::{Leftover, Networking, Port};
use crate::observed::{Observed, Owned, Server, ServerId};
use crate::plan::{
    Action, Change, Field, Interruption, Op, Plan, Reason, Scope, Step, StepId, Subject,
};
use amounts::Amounts;

pub(crate) const DELETE: &str = "cluster_delete_volumes";

pub(crate) struct Draft<'a> {
    pub spec: &'a Spec,
    pub scope: &'a Scope,
    pub owned: Owned<'a>,
    pub servers_by_id: BTreeMap<&'a ServerId, &'a Server>,
    pub images: Images<'a>,
    /// The server that the others are reached through; a removal needs none.
    pub way_in: Option<&'a Server>,
    pub has_own_network: bool,
    pub attaches_across_zones: bool,
    /// What the servers would take that a fault keeps out of the plan.
    pub unplanned: Amounts,
    /// As `Interruption` has them.
    pub lost_shares: BTreeMap<String, Vec<String>>,
    pub faults: Faults,
    pub plan: Plan,
    changes: BTreeMap<Subject, Change>,
    interrupted: BTreeSet<String>,
    steps: usize,
    /// What every step from here on waits for.
    first: Vec<StepId>,
}

impl<'a> Draft<'a> {
    pub fn new(spec: &'a Spec, observed: &'a Observed, scope: &'a Scope) -> Self {
        let owned = observed.owned_by(&spec.mark);
        Self {
            spec,
            scope,
            servers_by_id: owned
                .servers
                .values()
                .map(|server| (&server.id, *server))
                .collect(),
            way_in: owned.way_in().filter(|_| !spec.is_absent()),
            has_own_network: spec.has_own_network(),
            attaches_across_zones: observed.has_attachment_across_zones(),
            unplanned: Amounts::default(),
            first: Vec::new(),
            lost_shares: BTreeMap::new(),
            owned,
            images: Images::new(&observed.images),
            faults: Faults::default(),
            plan: Plan::empty(spec, observed),
            changes: BTreeMap::new(),
            interrupted: BTreeSet::new(),
            steps: 0,
        }
    }

    /// No plan makes or changes an existing machine.
    pub fn nodes_in_scope(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let scope = self.scope;
        self.spec
            .in_cloud()
            .filter(move |node| scope.covers(&node.name))
    }

    /// Opens the subject's change, or goes on with the one that it has.
    pub fn change(&mut self, subject: Subject, action: Action, reason: Reason) -> Open<'_> {
        let change = self.changes.entry(subject.clone()).or_insert(Change {
            subject,
            action,
            reason,
            fields: Vec::new(),
            steps: Vec::new(),
        });
        Open {
            change,
            steps: &mut self.steps,
            first: &self.first,
        }
    }

    pub fn put_first(&mut self, steps: Vec<StepId>) {
        if !steps.is_empty() {
            self.first = steps;
        }
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.values()
    }

    pub fn networking(&self) -> Option<&'a Networking> {
        self.owned.all.networking()
    }

    pub fn leftovers(&self) -> Vec<&'a Leftover> {
        let all = self.networking().into_iter().flat_map(|it| &it.leftovers);
        let by_control = self.scope.is_run_by_control();
        // What looks left over of a pool host may be a launch under way.
        let covers = |leftover: &Leftover| match &leftover.host {
            _ if self.spec.is_absent() => true,
            Some(host) => self.scope.covers(host) && (by_control || !self.spec.is_in_pool(host)),
            None => !by_control,
        };
        all.filter(|it| it.mark == self.spec.mark && covers(it))
            .collect()
    }

    pub fn reason_to_remove(&self) -> Reason {
        match self.spec.is_absent() {
            true => Reason::ClusterAbsent,
            false => Reason::NotInInventory,
        }
    }

    /// For a volume or share of the cluster's own.
    pub fn is_named_for_deletion(&self, name: &str) -> bool {
        let mut names = self.spec.vars.cluster_delete_volumes.iter();
        matches!(self.scope, Scope::Everything)
            && names.any(|it| it == name || (it == "all" && self.spec.is_absent()))
    }

    /// It holds once the servers that go have their changes.
    pub fn is_left_in_error(&self, host: &str) -> bool {
        let subject = Subject::Server {
            host: host.to_owned(),
        };
        self.owned
            .servers
            .get(host)
            .is_some_and(|it| it.is_in_error())
            && self.change_of(&subject).is_none()
    }

    /// Whether the plan has no say over a port.
    pub fn leaves_alone(&self, port: &Port) -> bool {
        port.key_for(&self.spec.mark).is_none_or(|key| {
            !self.scope.covers(&key.host)
                || self.is_left_in_error(&key.host)
                || self.is_lent(&key.host, port)
        })
    }

    /// Whether somebody gave the port to a server that is not its host's.
    pub fn is_lent(&self, host: &str, port: &Port) -> bool {
        let own = self.owned.servers.get(host).map(|server| &server.id);
        port.server.is_some() && port.server.as_ref() != own
    }

    /// Without the steps of the way in, which other hosts must not wait for.
    pub fn except_way_in(&self, steps: impl IntoIterator<Item = StepId>) -> Vec<StepId> {
        let is_of_way_in = |change: &&Change| match &change.subject {
            Subject::Server { host } | Subject::Port { host, .. } => {
                self.way_in.is_some_and(|it| it.host == *host)
            }
            _ => false,
        };
        let left_out = BTreeSet::from_iter(
            self.changes()
                .filter(is_of_way_in)
                .flat_map(|it| &it.steps)
                .map(|it| it.id),
        );
        steps
            .into_iter()
            .filter(|id| !left_out.contains(id))
            .collect()
    }

    pub fn change_of(&self, subject: &Subject) -> Option<&Change> {
        self.changes.get(subject)
    }

    pub fn interrupt(&mut self, server: &Server) {
        if server.is_in_service() {
            self.interrupted.insert(server.host.clone());
        }
    }

    /// It numbers the steps anew, so no id that was given out before holds afterwards.
    pub fn put_way_in_last(&mut self) {
        if let Some(server) = self.way_in {
            way_in::put_last(self.changes.values_mut(), |op| {
                way_in::is_at_risk(&self.owned, server, op)
            });
            self.first.clear();
        }
    }

    pub fn finish(mut self) -> Result<Plan, Faults> {
        self.plan.changes = self.changes.into_values().collect();
        self.plan.count_unchanged(&self.owned, self.scope);
        self.plan.interruption = Interruption::of(
            self.spec,
            self.scope,
            &self.owned,
            self.interrupted,
            self.lost_shares,
        );
        self.faults.or(self.plan)
    }
}

pub(crate) struct Open<'a> {
    change: &'a mut Change,
    steps: &'a mut usize,
    first: &'a [StepId],
}

impl Open<'_> {
    /// For a change that was opened as a lesser one.
    pub fn becomes(&mut self, action: Action, reason: Reason) {
        (self.change.action, self.change.reason) = (action, reason);
    }

    pub fn field(&mut self, field: Field) -> &mut Self {
        self.change.fields.push(field);
        self
    }

    /// The steps of one change run in the order in which they were added.
    pub fn step(&mut self, op: Op, after: impl IntoIterator<Item = StepId>) -> StepId {
        let id = StepId(*self.steps);
        *self.steps += 1;
        let previous = self.change.steps.last().map(|step| step.id);
        let after =
            BTreeSet::from_iter(after.into_iter().chain(previous).chain(self.first.to_vec()));
        self.change.steps.push(Step {
            id,
            after: Vec::from_iter(after),
            op,
        });
        id
    }
}

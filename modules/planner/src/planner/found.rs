//! What comes before all else: taking over what is adopted, and clearing what earlier runs left.

use std::collections::BTreeSet;

use super::draft::Draft;
use crate::observed::Adopted;
use crate::observed::networking::{Kind, Remedy};
use crate::plan::{Action, Field, NetworkingOp, Op, Reason, Subject};

pub(crate) fn plan(draft: &mut Draft) {
    adopt(draft);
    clear(draft);
}

/// Servers come last, so that a host that has a server has nothing left to adopt.
fn adopt(draft: &mut Draft) {
    for is_server in [false, true] {
        let adoptions = draft.owned.all.adoptions.iter();
        let mut steps = Vec::new();
        for adoption in
            adoptions.filter(|it| matches!(it.resource, Adopted::Server { .. }) == is_server)
        {
            let subject = Subject::Found {
                resource: adoption.kind,
                name: adoption.name.clone(),
                id: adoption.id.clone(),
            };
            let mut change = draft.change(subject, Action::Adopt, Reason::Inventory);
            change
                .field(Field::changed("id", &adoption.id, &adoption.id))
                .field(Field::added("as", &adoption.role));
            steps.push(change.step(
                Op::Networking(NetworkingOp::Adopt {
                    resource: adoption.resource.clone(),
                }),
                [],
            ));
        }
        draft.put_first(steps);
    }
}

/// Kind after kind, since a server holds its volume and a router its network.
fn clear(draft: &mut Draft) {
    let leftovers = draft.leftovers();
    let kind_of = |remedy: &Remedy| match remedy {
        Remedy::Delete(kind, _) => *kind,
        Remedy::ConfirmResize(_) => Kind::Server,
    };
    for resource in BTreeSet::from_iter(leftovers.iter().map(|it| kind_of(&it.remedy))) {
        let mut steps = Vec::new();
        for leftover in leftovers
            .iter()
            .filter(|it| kind_of(&it.remedy) == resource)
        {
            let (action, id, field) = match &leftover.remedy {
                Remedy::Delete(_, id) => (
                    Action::Delete,
                    id,
                    Field::changed("state", &leftover.why, &leftover.why),
                ),
                Remedy::ConfirmResize(id) => (
                    Action::Update,
                    &id.0,
                    Field::changed("resize", &leftover.why, "confirmed"),
                ),
            };
            let subject = Subject::Found {
                resource,
                name: leftover.name.clone(),
                id: id.clone(),
            };
            let op = Op::Networking(NetworkingOp::Clear {
                remedy: leftover.remedy.clone(),
            });
            steps.push(
                draft
                    .change(subject, action, Reason::LeftOver)
                    .field(field)
                    .step(op, []),
            );
        }
        draft.put_first(steps);
    }
}

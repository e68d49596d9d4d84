//! What comes before all else: taking over what is adopted, and clearing what earlier runs left.

use super::draft::Draft;
use crate::observed::Adopted;
use crate::observed::networking::{Kind, Remedy};
use crate::plan::{Action, Field, NetworkingOp, Op, Reason, Subject};

pub(super) fn plan(draft: &mut Draft) {
    adopt(draft);
    clear(draft);
}

/// Servers come last, so that a host that has a server has nothing left to adopt.
fn adopt(draft: &mut Draft) {
    for is_server in [false, true] {
        let adoptions = draft.owned.all.adoptions.iter();
        let mut steps = Vec::new();
        for it in adoptions.filter(|it| matches!(it.resource, Adopted::Server { .. }) == is_server)
        {
            let subject = Subject::Found {
                resource: it.kind,
                name: it.name.clone(),
                id: it.id.clone(),
            };
            let mut change = draft.change(subject, Action::Adopt, Reason::Inventory);
            change
                .field(Field::changed("id", &it.id, &it.id))
                .field(Field::added("as", &it.role));
            steps.push(change.step(
                Op::Networking(NetworkingOp::Adopt {
                    resource: it.resource.clone(),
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
    for resource in
        std::collections::BTreeSet::from_iter(leftovers.iter().map(|it| kind_of(&it.remedy)))
    {
        let mut steps = Vec::new();
        for it in leftovers
            .iter()
            .filter(|it| kind_of(&it.remedy) == resource)
        {
            let (action, id, field) = match &it.remedy {
                Remedy::Delete(_, id) => (
                    Action::Delete,
                    id,
                    Field::changed("state", &it.why, &it.why),
                ),
                Remedy::ConfirmResize(id) => (
                    Action::Update,
                    &id.0,
                    Field::changed("resize", &it.why, "confirmed"),
                ),
            };
            let subject = Subject::Found {
                resource,
                name: it.name.clone(),
                id: id.clone(),
            };
            let op = Op::Networking(NetworkingOp::Clear {
                remedy: it.remedy.clone(),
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

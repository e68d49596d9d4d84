//! The planner's rules for volumes and images, for a provider that plans the rest itself.

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;

use super::draft::Draft;
use super::draft::stages::Arrival;
use super::servers;
use super::volumes::{self, kept};
use crate::observed::Observed;
use crate::plan::{Plan, Ref, Scope};

/// It has the faults, warnings, kept volumes and outdated nodes. Of its changes only the deletions of volumes count.
pub fn review(spec: &Spec, observed: &Observed, scope: &Scope) -> Result<Plan, Faults> {
    scope.check_fits(spec)?;
    let mut draft = Draft::new(spec, observed, scope);
    let bindings = volumes::bind(&mut draft);
    let departures = servers::retire_unwanted(&mut draft);
    let released = volumes::release(&mut draft, &bindings, &departures, None);
    let nodes = draft.nodes_in_scope().filter(|_| !spec.is_absent());
    let arrivals = nodes.map(|node| {
        let server = match draft
            .owned
            .servers
            .get(&*node.name)
            .copied()
            .filter(|_| !node.pool)
        {
            Some(server) => {
                servers::note_outdated(&mut draft, node, server);
                Ref::Existing(server.id.clone())
            }
            None => Ref::Created(node.name.clone()),
        };
        (
            &*node.name,
            Arrival {
                server,
                after: Vec::new(),
            },
        )
    });
    let arrivals = arrivals.collect();
    volumes::provide(&mut draft, &bindings, &arrivals, &released);
    kept::delete_named(&mut draft, &bindings, &released, &[]);
    kept::list_kept(&mut draft, &bindings, &released);
    kept::warn_of_undeleted(&mut draft);
    servers::warn_of_untouched(&mut draft);
    draft.finish()
}

//! The login node through which the others are reached changes last and alone.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::LOGIN_GROUP;

use crate::observed::networking::GroupRef;
use crate::observed::{Owned, Server};
use crate::plan::{Change, NetworkingOp, Op, Step, StepId};

/// Whether the step may close the way in.
pub(crate) fn is_at_risk(owned: &Owned, way_in: &Server, op: &Op) -> bool {
    let access = owned.access_port(&way_in.host);
    let public = access.and_then(|port| owned.public.get(&port.id));
    match op {
        Op::DeleteServer { server } | Op::ResizeServer { server, .. } => *server == way_in.id,
        Op::Networking(NetworkingOp::UpdatePort {
            port,
            settings,
            restart,
        }) => {
            let shuts_ssh_out = access.filter(|it| it.id == *port).is_some_and(|port| {
                settings.port_security.or(port.port_security) != Some(false)
                    && !settings.groups.contains(&GroupRef::Own(LOGIN_GROUP.into()))
            });
            restart.as_ref() == Some(&way_in.id) || (shuts_ssh_out && owned.admits_ssh(way_in))
        }
        Op::Networking(
            NetworkingOp::PointAddress { address, .. } | NetworkingOp::ReleaseAddress { address },
        ) => public.is_some_and(|it| it.id == *address),
        _ => false,
    }
}

/// Makes those steps wait for all that do not wait for them, and numbers the steps anew in that order.
pub(crate) fn put_last<'a>(
    changes: impl Iterator<Item = &'a mut Change>,
    is_at_risk: impl Fn(&Op) -> bool,
) {
    let mut steps: Vec<&mut Step> = changes.flat_map(|it| &mut it.steps).collect();
    steps.sort_by_key(|step| step.id);
    let mut late = BTreeSet::new();
    for step in &steps {
        if is_at_risk(&step.op) || step.after.iter().any(|id| late.contains(id)) {
            late.insert(step.id);
        }
    }
    steps.sort_by_key(|step| late.contains(&step.id));
    let numbers: BTreeMap<_, _> = steps
        .iter()
        .map(|step| step.id)
        .zip((0..).map(StepId))
        .collect();
    let early = steps.len() - late.len();
    for step in steps {
        let others = (0..if is_at_risk(&step.op) { early } else { 0 }).map(StepId);
        let after = BTreeSet::from_iter(step.after.iter().map(|id| numbers[id]).chain(others));
        (step.id, step.after) = (numbers[&step.id], Vec::from_iter(after));
    }
}

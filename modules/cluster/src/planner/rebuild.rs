//! Reimaging servers, batch after batch.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use super::draft::Draft;
use crate::plan::{Action, Field, Op, Reason, StepId, Subject};
use crate::spec::Pick;

pub(super) fn plan(
    draft: &mut Draft,
    hosts: &BTreeSet<String>,
    image: Option<&str>,
    batch_size: NonZeroUsize,
) {
    if draft.owned.network.is_some_and(|network| !network.up) {
        draft.faults.add(
            "the cluster's network",
            "it is down; run provision.yml first",
        );
    }
    // Control goes last and alone: an image that does not boot is found out before it is touched.
    let (control, others): (Vec<_>, Vec<_>) =
        hosts.iter().partition(|host| **host == draft.spec.control);
    let mut previous = Vec::new();
    for batch in others.chunks(batch_size.get()).chain(control.chunks(1)) {
        previous = batch
            .iter()
            .filter_map(|host| rebuild(draft, host, image, &previous))
            .collect();
    }
}

fn rebuild(draft: &mut Draft, host: &str, image: Option<&str>, after: &[StepId]) -> Option<StepId> {
    let Some(node) = draft.spec.nodes.get(host) else {
        draft.faults.add_for(
            host,
            "hosts",
            "it is not a host of this cluster; leave it out",
        );
        return None;
    };
    let Some(server) = draft.owned.servers.get(host).copied() else {
        draft.faults.add_for(
            host,
            "hosts",
            "it has no server; run provision.yml, or leave it out with --limit",
        );
        return None;
    };
    let pick = image.map_or_else(
        || node.image.clone(),
        |image| Pick::NameOrId(image.to_owned()),
    );
    let image = draft.need_image(host, &pick)?;
    let built = draft.build(image);
    let op = Op::RebuildServer {
        server: server.id.clone(),
        host: host.to_owned(),
        disk: draft.disk(node, image),
    };
    let (from, to) = draft.image_names(&server.disk.image, image);
    draft.interrupt(server);
    let mut change = draft.change(
        Subject::Server {
            host: host.to_owned(),
        },
        Action::Rebuild,
        Reason::Requested,
    );
    change.field(Field::changed("image", from, to));
    Some(change.step(op, after.iter().copied().chain(built)))
}

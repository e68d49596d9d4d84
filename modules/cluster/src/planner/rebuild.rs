//! Reimaging servers, batch after batch.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use super::draft::Draft;
use super::{catalog, limits};
use crate::fabric::Feature;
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
    // These go last and alone, so that an image that does not boot is found out before they are touched.
    let is_way_in = |host: &String| draft.way_in.is_some_and(|it| it.host == *host);
    let (mut last, others): (Vec<_>, Vec<_>) = hosts
        .iter()
        .partition(|host| **host == draft.spec.control || is_way_in(host));
    last.sort_by_key(|host| is_way_in(host));
    let mut previous = Vec::new();
    for batch in others.chunks(batch_size.get()).chain(last.chunks(1)) {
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
    if let Some(jump) = draft.owned.jump_to(server).filter(|it| !it.is_running()) {
        let problem = format!(
            "it is reached through {}, which is not running; start or rebuild that first",
            jump.host
        );
        draft.faults.add_for(host, "hosts", problem);
    }
    let pick = image.map_or_else(
        || node.image.clone(),
        |image| Pick::NameOrId(image.to_owned()),
    );
    let image = draft.need_image(host, &pick)?;
    let feature = if server.boots_from_volume {
        Feature::RebuildFromVolume
    } else {
        Feature::Rebuild
    };
    limits::need_feature(draft, host, "hosts", feature);
    // A root volume that was adopted has a size that only the cloud checks.
    let root_gb = server
        .boots_from_volume
        .then(|| limits::root_size(&server.placement).unwrap_or(u32::MAX));
    limits::check_boot(draft, node, image, &server.flavor, root_gb);
    limits::check_user_data(draft, node);
    let built = draft.build(image);
    let op = Op::RebuildServer {
        server: server.id.clone(),
        host: host.to_owned(),
        disk: draft.disk(node, image),
    };
    let (from, to) = catalog::image_names(&draft.owned.all.images, &server.disk.image, image);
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

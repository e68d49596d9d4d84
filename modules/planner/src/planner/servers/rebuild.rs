//! Reimaging and rebooting servers, batch after batch.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use muster_inventory::spec::{Node, Pick, Spec};

use crate::observed::networking::Feature;
use crate::observed::{Flavor, Image, Owned, Server};
use crate::plan::{Action, Effect, Field, Op, Reason, StepId, Subject};
use crate::planner::draft::Draft;
use crate::planner::draft::amounts::root_size;
use crate::planner::limits;
use crate::{catalog, cloud_config};

pub(crate) fn plan(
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
    let mut previous = Vec::new();
    for batch in batches(draft.spec, &draft.owned, hosts, batch_size.get()) {
        let steps = batch.into_iter().filter_map(|host| {
            let (node, server) = requested(draft, host)?;
            if node.existing {
                let problem = "Muster never reimages a machine that it did not make; leave it out with --limit";
                draft.faults.add_for(host, "node_existing", problem);
                return None;
            }
            let pick = image.map_or_else(|| node.image.clone(), |it| Pick::NameOrId(it.into()));
            rebuild(draft, node, server, &pick, Reason::Requested, &previous)
        });
        previous = steps.collect();
    }
}

/// For `cluster_rebuild_outdated`. It is in the same plan as the other changes, so that one job in the
/// way stops them all, and comes after them, when the way to each node is settled.
pub(crate) fn outdated(draft: &mut Draft) {
    let listed = std::mem::take(&mut draft.plan.outdated);
    let mut hosts = BTreeSet::from_iter(listed.into_values().flatten());
    hosts.retain(|host| {
        let (node, disk) = (&draft.spec.nodes[host], &draft.owned.servers[&**host].disk);
        // The cloud may have retired the image that a server has.
        let has_its_image = matches!(&node.image, Pick::Id(id) if *id == disk.image.0);
        !has_its_image || cloud_config::digest(draft.spec, node) != disk.user_data_digest
    });
    let mut previous = Vec::from_iter(draft.changes().flat_map(|it| &it.steps).map(|it| it.id));
    for batch in batches(
        draft.spec,
        &draft.owned,
        &hosts,
        draft.spec.vars.cluster_parallelism as usize,
    ) {
        let steps = batch.into_iter().filter_map(|host| {
            let (node, server) = (&draft.spec.nodes[host], draft.owned.servers[host]);
            rebuild(
                draft,
                node,
                server,
                &node.image,
                Reason::Outdated,
                &previous,
            )
        });
        previous = steps.collect();
    }
}

/// Checks and shows the rebuilds, and leaves them to control.
pub(crate) fn via_slurm(draft: &mut Draft, hosts: &BTreeSet<String>) {
    for host in hosts {
        let Some((node, server)) = draft
            .spec
            .nodes
            .get(host)
            .zip(draft.owned.servers.get(&**host).copied())
        else {
            continue;
        };
        if draft.spec.serves_files(host) {
            let problem = "other nodes' jobs use its export; leave it out with --limit, and give it to adhoc/rebuild.yml";
            draft.faults.add_for(host, "node_volumes", problem);
        }
        let Some((image, field)) = checked(draft, node, server, &node.image, "node_image_name")
        else {
            continue;
        };
        draft.build(image);
        let subject = Subject::Server { host: host.clone() };
        let action = match node.pool {
            true => Action::Delete,
            false => Action::Rebuild,
        };
        draft.change(subject, action, Reason::ViaSlurm).field(field);
    }
}

pub(crate) fn reboot(draft: &mut Draft, hosts: &BTreeSet<String>, batch_size: NonZeroUsize) {
    let mut previous = Vec::new();
    for batch in batches(draft.spec, &draft.owned, hosts, batch_size.get()) {
        let steps = batch.into_iter().filter_map(|host| {
            let (node, server) = requested(draft, host)?;
            draft.interrupt(server);
            let host = node.name.clone();
            let subject = Subject::Server { host: host.clone() };
            let field = Field::changed("state", "running", "rebooted").with(Effect::Restarts);
            let mut change = draft.change(subject, Action::Update, Reason::Requested);
            Some(
                change
                    .field(field)
                    .step(Op::RebootServer { host }, previous.clone()),
            )
        });
        previous = steps.collect();
    }
}

/// Control, the file servers and the way in go last and alone, so that an image that does not boot is found out before
/// they are touched.
pub fn batches<'h>(
    spec: &Spec,
    owned: &Owned,
    hosts: &'h BTreeSet<String>,
    size: usize,
) -> Vec<Vec<&'h str>> {
    let way_in = owned.way_in();
    let is_way_in = |host: &str| way_in.is_some_and(|it| it.host == host);
    let (mut last, others): (Vec<_>, Vec<_>) = (hosts.iter().map(String::as_str))
        .partition(|host| spec.serves_all_jobs(host) || is_way_in(host));
    last.sort_by_key(|host| (is_way_in(host), *host == spec.control));
    let batches = others.chunks(size).chain(last.chunks(1));
    batches.map(<[_]>::to_vec).collect()
}

fn requested<'a>(draft: &mut Draft<'a>, host: &str) -> Option<(&'a Node, &'a Server)> {
    let mut refuse = |problem: &str| draft.faults.add_for(host, "hosts", problem);
    let Some(node) = draft.spec.nodes.get(host) else {
        refuse("it is not a host of this cluster; leave it out");
        return None;
    };
    if node.pool {
        refuse("it is in the pool, and gets a new disk at each launch; leave it out");
        return None;
    }
    let Some(server) = draft.owned.servers.get(host).copied() else {
        refuse("it has no server; run provision.yml, or leave it out with --limit");
        return None;
    };
    if let Some(jump) = draft.owned.jump_to(server).filter(|it| !it.is_running()) {
        refuse(&format!(
            "it is reached through {}, which is not running; run provision.yml first",
            jump.host
        ));
    }
    Some((node, server))
}

/// The image, once the server is known to be able to boot it, and how that reads in a plan.
fn checked<'a>(
    draft: &mut Draft<'a>,
    node: &Node,
    server: &Server,
    pick: &Pick,
    variable: &str,
) -> Option<(&'a Image, Field)> {
    let host = &node.name;
    let image = draft.need_image(host, pick)?;
    let feature = match server.boots_from_volume {
        true => Feature::RebuildFromVolume,
        false => Feature::Rebuild,
    };
    if !node.pool {
        limits::need_feature(draft, host, variable, feature);
    }
    // A root volume that was adopted has a size that only the cloud checks.
    let root_gb = server
        .boots_from_volume
        .then(|| root_size(&server.placement).unwrap_or(u32::MAX));
    let flavor = new_flavor(draft, &Subject::Server { host: host.clone() });
    limits::check_boot(
        draft,
        node,
        image,
        flavor.as_ref().unwrap_or(&server.flavor),
        root_gb,
    );
    limits::check_user_data(draft, node);
    let (from, to) = catalog::image_names(&draft.owned.all.images, &server.disk.image, image);
    Some((image, Field::changed("image", from, to)))
}

fn rebuild(
    draft: &mut Draft,
    node: &Node,
    server: &Server,
    pick: &Pick,
    reason: Reason,
    after: &[StepId],
) -> Option<StepId> {
    let variable = match reason {
        Reason::Outdated => "cluster_rebuild_outdated",
        _ => "hosts",
    };
    let (image, field) = checked(draft, node, server, pick, variable)?;
    let (host, built) = (node.name.clone(), draft.build(image));
    let op = Op::RebuildServer {
        server: server.id.clone(),
        host: host.clone(),
        disk: draft.disk(node, image),
    };
    draft.interrupt(server);
    let mut change = draft.change(Subject::Server { host }, Action::Rebuild, reason);
    change.becomes(Action::Rebuild, reason);
    Some(
        change
            .field(field)
            .step(op, after.iter().copied().chain(built)),
    )
}

fn new_flavor(draft: &Draft, server: &Subject) -> Option<Flavor> {
    let mut steps = draft.change_of(server)?.steps.iter();
    steps.find_map(|step| match &step.op {
        Op::ResizeServer { flavor, .. } => Some(flavor.clone()),
        _ => None,
    })
}

//! The servers that come, and what changes in place.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::{Node, SERVERS_VOLUMES, ZONE};
use muster_slurm::hostlist;

use crate::observed::{Flavor, Image, Server, Topology};
use crate::plan::{
    Action, Effect, Field, NetworkingOp, NewServer, Op, Reason, Ref, StepId, Subject,
};
use crate::planner::draft::Draft;
use crate::planner::draft::amounts::root_size;
use crate::planner::draft::stages::{Arrival, Departures, Released};
use crate::planner::networking::ports::Ports;
use crate::planner::networking::{addresses, network};
use crate::planner::{limits, zones};
use crate::{catalog, cloud_config};

pub(super) fn subject(host: &str) -> Subject {
    Subject::Server {
        host: host.to_owned(),
    }
}

/// A server in error has no arrival: nothing is done to it.
pub(crate) fn provide<'a>(
    draft: &mut Draft<'a>,
    network: Option<StepId>,
    departures: &Departures,
    released: &Released,
    ports: &Ports,
) -> BTreeMap<&'a str, Arrival> {
    prepare_pool(draft);
    let addresses = addresses::check(draft, network::subnet(draft), departures);
    let (take_any_address, others): (Vec<_>, Vec<_>) = draft
        .nodes_in_scope()
        .filter(|node| !node.pool)
        .partition(|node| node.address.is_none() && !draft.owned.servers.contains_key(&*node.name));
    // The provider's choice of an address comes last, or it could take a replaced server's.
    let mut before_choosing = Vec::from_iter(network);
    // A cloud's quota may have room for new and larger servers only once the old ones have gone.
    let gone = match draft.owned.all.topology {
        Topology::Ports(_) => draft.except_way_in(departures.steps()),
        Topology::Bridge if addresses.is_tight => departures.steps(),
        Topology::Bridge => Vec::new(),
    };
    before_choosing.extend(&gone);
    let chooses = draft.owned.all.servers_hold_addresses();
    let mut arrivals = BTreeMap::new();
    for node in others {
        let server = draft.owned.servers.get(&*node.name).copied();
        let mut after = Vec::from_iter(network.into_iter().chain(addresses.free_for(node)));
        after.extend(ports.steps_of(&node.name));
        let (arrival, goes_first) = match server {
            Some(server) if departures.of(&server.id).is_none() => {
                after.extend(released.leaving(&server.id));
                (
                    update(draft, node, server, after, &gone),
                    addresses.is_tight,
                )
            }
            _ => {
                after.extend(gone.iter().filter(|_| !chooses));
                (
                    create(draft, node, server, ports, &after),
                    node.address.is_none(),
                )
            }
        };
        before_choosing.extend(
            arrival
                .iter()
                .filter(|_| goes_first && chooses)
                .flat_map(|it| it.after.clone()),
        );
        arrivals.extend(arrival.map(|arrival| (&*node.name, arrival)));
    }
    for node in take_any_address {
        let after = [before_choosing.clone(), ports.steps_of(&node.name)].concat();
        let arrival = create(draft, node, None, ports, &after);
        arrivals.extend(arrival.map(|arrival| (&*node.name, arrival)));
    }
    arrivals
}

/// What a new server of the host is made from, once it is known to be possible.
fn inputs<'a>(draft: &mut Draft<'a>, node: &Node) -> Option<(&'a Image, &'a Flavor)> {
    let (image, flavor) = (
        draft.need_image(&node.name, &node.image),
        draft.need_flavor(node),
    );
    limits::check_new(draft, node);
    limits::check_user_data(draft, node);
    let (Some(image), Some(flavor)) = (image, flavor) else {
        draft
            .unplanned
            .server(flavor.filter(|_| !node.pool), &node.placement);
        return None;
    };
    limits::check_boot(draft, node, image, flavor, root_size(&node.placement));
    limits::check_has_disk(draft, node, flavor);
    for pick in &node.fallbacks {
        match catalog::look_up_flavor(&draft.owned.all.flavors, pick) {
            Ok(fallback) => {
                limits::check_boot(draft, node, image, fallback, root_size(&node.placement));
                limits::check_has_disk(draft, node, fallback);
            }
            Err(problem) => draft
                .faults
                .add_for(&node.name, "node_flavor_fallbacks", problem),
        }
    }
    Some((image, flavor))
}

pub(crate) fn create(
    draft: &mut Draft,
    node: &Node,
    replaced: Option<&Server>,
    ports: &Ports,
    after: &[StepId],
) -> Option<Arrival> {
    let (image, flavor) = inputs(draft, node)?;
    let holds_address = draft.owned.all.servers_hold_addresses();
    let built = draft.build(image);
    let zone = zones::of_new_server(draft, node);
    let [root_zone, scratch_zone] =
        SERVERS_VOLUMES.map(|keys| zones::of_servers_volume(draft, node, keys, zone.as_deref()));
    let new = NewServer {
        host: node.name.clone(),
        fqdn: node.fqdn.clone(),
        flavor: flavor.clone(),
        fallbacks: catalog::fallbacks(&draft.owned.all.flavors, node)
            .cloned()
            .collect(),
        disk: draft.disk(node, image),
        address: node.address.or(replaced.map(|server| server.address)),
        placement: node.placement.clone(),
        ports: ports.by_host.get(&*node.name).cloned().unwrap_or_default(),
        metadata: node.metadata.clone(),
        root_zone,
        scratch_zone,
        zone: zone.clone(),
    };
    let images =
        replaced.map(|old| catalog::image_names(&draft.owned.all.images, &old.disk.image, image));
    let mut change = draft.change(subject(&node.name), Action::Create, Reason::Inventory);
    let old_flavor = replaced.map(|old| old.flavor.name.clone());
    change.field(Field::new("flavor", old_flavor, Some(flavor.name.clone())));
    if !new.fallbacks.is_empty() {
        let names = Vec::from_iter(new.fallbacks.iter().map(|it| &*it.name));
        change.field(Field::added("or_else", names.join(", ")));
    }
    change.field(match images {
        Some((from, to)) => Field::changed("image", from, to),
        None => Field::added("image", &image.name),
    });
    if let Some(address) = node.address.filter(|_| holds_address) {
        let old_address = replaced.map(|old| old.address.to_string());
        change.field(Field::new(
            "address",
            old_address,
            Some(address.to_string()),
        ));
    }
    if let Some(old) = replaced.filter(|old| old.fqdn != node.fqdn) {
        change.field(Field::changed("name", &old.fqdn, &node.fqdn));
    }
    for (name, value) in node.placement.iter().filter(|_| replaced.is_none()) {
        change.field(Field::added(name, value));
    }
    if let Some(zone) = zone.filter(|_| !node.placement.contains_key(ZONE)) {
        change.field(Field::added("zone_of_its_volumes", zone));
    }
    for field in metadata_fields(&BTreeMap::new(), &node.metadata) {
        change.field(field);
    }
    let step = change.step(Op::CreateServer(new), after.iter().copied().chain(built));
    Some(Arrival {
        server: Ref::Created(node.name.clone()),
        after: vec![step],
    })
}

fn update(
    draft: &mut Draft,
    node: &Node,
    server: &Server,
    after: Vec<StepId>,
    gone: &[StepId],
) -> Option<Arrival> {
    if server.is_in_error() {
        return None;
    }
    note_outdated(draft, node, server);
    let mut last = None;
    if let fields @ [_, ..] = &metadata_fields(&server.metadata, &node.metadata)[..] {
        let op = NetworkingOp::SetMetadata {
            server: server.id.clone(),
            metadata: node.metadata.clone(),
        };
        let mut change = draft.change(subject(&node.name), Action::Update, Reason::Inventory);
        for field in fields {
            change.field(field.clone());
        }
        last = Some(change.step(Op::Networking(op), after.clone()));
    }
    for (field, op) in edits(draft, node, server) {
        if field.effect == Some(Effect::Restarts) {
            draft.interrupt(server);
        }
        let needs_quota = match draft.owned.all.topology {
            Topology::Ports(_) => matches!(op, Op::ResizeServer { .. }),
            Topology::Bridge => false,
        };
        let after = after.iter().chain(gone.iter().filter(|_| needs_quota));
        let mut change = draft.change(subject(&node.name), Action::Update, Reason::Inventory);
        last = Some(change.field(field).step(op, after.copied()));
    }
    Some(Arrival {
        server: Ref::Existing(server.id.clone()),
        after: last.map_or(after, |step| vec![step]),
    })
}

fn metadata_fields(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Vec<Field> {
    let keys = BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter();
    let fields = keys.map(|key| {
        Field::new(
            &format!("metadata.{key}"),
            old.get(key).cloned(),
            new.get(key).cloned(),
        )
    });
    fields.filter(|field| field.from != field.to).collect()
}

fn edits(draft: &mut Draft, node: &Node, server: &Server) -> Vec<(Field, Op)> {
    let id = || server.id.clone();
    let restarting = |field: Field| {
        if server.is_running() {
            field.with(Effect::Restarts)
        } else {
            field
        }
    };
    let mut edits = Vec::new();
    if server.fqdn != node.fqdn {
        let op = Op::RenameServer {
            server: id(),
            fqdn: node.fqdn.clone(),
        };
        edits.push((Field::changed("name", &server.fqdn, &node.fqdn), op));
    }
    // The cloud may have retired the flavor that a server has, so that one needs no look-up.
    if !catalog::is_flavor_of(node, &server.flavor)
        && let Some(flavor) = draft.need_flavor(node)
    {
        let op = Op::ResizeServer {
            server: id(),
            flavor: flavor.clone(),
        };
        edits.push((
            restarting(Field::changed("flavor", &server.flavor.name, &flavor.name)),
            op,
        ));
    }
    if let Some(address) = node
        .address
        .filter(|address| *address != server.address && draft.owned.all.servers_hold_addresses())
    {
        let op = Op::ReaddressServer {
            server: id(),
            address,
        };
        edits.push((
            restarting(Field::changed("address", server.address, address)),
            op,
        ));
    }
    if !server.is_running() {
        edits.push((
            Field::changed("state", "stopped", "running"),
            Op::StartServer { server: id() },
        ));
    }
    edits
}

/// What the operator could otherwise take to be settled by this plan.
pub(crate) fn warn_of_untouched(draft: &mut Draft) {
    let mut in_error: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (host, server) in &draft.owned.servers {
        if server.is_in_error()
            && draft.scope.covers(host)
            && !draft.spec.is_in_pool(host)
            && draft.change_of(&subject(host)).is_none()
        {
            in_error.entry(&server.state).or_default().push(*host);
        }
    }
    for (state, hosts) in in_error {
        let folded = hostlist::fold(&hosts);
        let warning = state.problem(&hosts).map(|it| format!("{folded}: {it}."));
        draft.plan.warnings.extend(warning);
    }
    let named = draft.spec.vars.cluster_replace.iter();
    let outside = hostlist::fold(named.filter(|host| !draft.scope.covers(host)));
    if !outside.is_empty() {
        let warning = format!("cluster_replace: --limit leaves out {outside}.");
        draft.plan.warnings.push(warning);
    }
}

pub(crate) fn note_outdated(draft: &mut Draft, node: &Node, server: &Server) {
    let image = match draft.images.get(&node.image) {
        Ok(image) => (image.id != server.disk.image).then(|| {
            let (from, to) =
                catalog::image_names(&draft.owned.all.images, &server.disk.image, image);
            format!("image {from} -> {to}")
        }),
        Err(problem) => Some(format!("cannot be rebuilt: {problem}")),
    };
    let user_data = cloud_config::digest(draft.spec, node) != server.disk.user_data_digest;
    let user_data =
        user_data.then(|| "node_user_data, node_fqdn or cluster_admin_user changed".to_owned());
    for difference in image.into_iter().chain(user_data) {
        draft
            .plan
            .outdated
            .entry(difference)
            .or_default()
            .insert(node.name.clone());
    }
}

/// Finds now what would fail each launch of a pool host.
fn prepare_pool(draft: &mut Draft) {
    for node in draft.nodes_in_scope().filter(|node| node.pool) {
        if let Some((image, _)) = inputs(draft, node) {
            draft.build(image);
        }
    }
}

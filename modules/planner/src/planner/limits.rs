//! What the cloud would refuse halfway, found out before the first write.

use muster_inventory::spec::{Node, Pick, ROOT_SIZE, ROOT_TYPE, SCRATCH_TYPE, SERVER_GROUP, ZONE};

use super::draft::Draft;
use super::networking::wiring::access_gateways;
use crate::observed::networking::Feature;
use crate::observed::{Flavor, Image, Topology};
use crate::{catalog, cloud_config};

/// Nova's limit, in base64.
const LONGEST_USER_DATA: usize = 65_535;
/// A host key's two halves take no more than this each.
const KEY_LENGTH: usize = 420;

pub(crate) fn need_feature(draft: &mut Draft, host: &str, variable: &str, feature: Feature) {
    if let Some(problem) = draft.networking().and_then(|it| it.lacks.get(&feature)) {
        draft.faults.add_for(host, variable, problem);
    }
}

/// For a node that gets a new root disk; `root_gb` is `None` where that has the flavor's size.
pub(crate) fn check_boot(
    draft: &mut Draft,
    node: &Node,
    image: &Image,
    flavor: &Flavor,
    root_gb: Option<u32>,
) {
    let (needs, host) = (&image.needs, &node.name);
    let variable = catalog::variable("flavor", &node.flavor);
    let mut too_small = |variable: &str, has: String, needs: String| {
        let problem = format!(
            "{has}, and the image {} needs {needs}; choose a larger one",
            image.name
        );
        draft.faults.add_for(host, variable, problem);
    };
    if flavor.ram_mib < needs.ram_mib {
        too_small(
            &variable,
            format!("{} has {} MiB", flavor.name, flavor.ram_mib),
            format!("{} MiB", needs.ram_mib),
        );
    }
    let disk = format!("{} GB", needs.disk_gb);
    match root_gb {
        Some(size) if size < needs.disk_gb => {
            too_small(ROOT_SIZE, format!("it is {size} GB"), disk)
        }
        None if (1..needs.disk_gb).contains(&flavor.disk_gb) => too_small(
            &variable,
            format!("{} has a disk of {} GB", flavor.name, flavor.disk_gb),
            disk,
        ),
        _ => {}
    }
}

/// Nova's policy lets only admins boot an image on a flavor without a disk. A server of the project
/// that does so shows that this cloud allows it, and control launches what a plan has passed.
pub(crate) fn check_has_disk(draft: &mut Draft, node: &Node, flavor: &Flavor) {
    let lacks_one = flavor.disk_gb == 0 && !node.placement.contains_key(ROOT_SIZE);
    if !lacks_one || draft.networking().is_none() || draft.scope.is_run_by_control() {
        return;
    }
    let mut servers = draft.owned.all.servers.iter();
    // A server in a cell that is down has no flavor at all.
    if !servers.any(|it| it.flavor.vcpus > 0 && it.flavor.disk_gb == 0 && !it.boots_from_volume) {
        let problem = format!(
            "the flavor {} has no disk, so the node must boot from a volume; set it, as in {{size: 30}}, or choose another flavor",
            flavor.name
        );
        draft
            .faults
            .add_for(&node.name, "node_root_volume", problem);
    }
}

pub(crate) fn check_user_data(draft: &mut Draft, node: &Node) {
    let most = match draft.owned.all.topology {
        Topology::Ports(_) => LONGEST_USER_DATA / 4 * 3,
        // The user data is a file of the machine.
        Topology::Bridge => return,
    };
    let (key, gateways) = (
        "k".repeat(KEY_LENGTH),
        access_gateways(draft.spec, draft.owned.all, node),
    );
    let length = cloud_config::render(draft.spec, node, &gateways, &key, &key).len();
    if length > most {
        let problem = format!(
            "with Muster's own it is too long for the cloud, which takes {most} bytes; move some into a hook"
        );
        draft.faults.add_for(&node.name, "node_user_data", problem);
    }
}

/// For a node that gets a new server.
pub(crate) fn check_new(draft: &mut Draft, node: &Node) {
    let Some(limits) = draft.networking().and_then(|it| it.limits.as_ref()) else {
        return;
    };
    for (variable, what, offer) in [
        (ZONE, "availability zone", &limits.zones),
        (SERVER_GROUP, "server group", &limits.server_groups),
        (ROOT_TYPE, "volume type", &limits.volume_types),
        (SCRATCH_TYPE, "volume type", &limits.volume_types),
    ] {
        // An admin may add `:host` to a zone.
        let given = node
            .placement
            .get(variable)
            .filter(|it| variable != ZONE || !it.contains(':'));
        check_choice(draft, &node.name, variable, what, given, offer);
    }
}

pub(crate) fn check_volume_type(draft: &mut Draft, host: &str, kind: &Option<String>) {
    if let Some(limits) = draft.networking().and_then(|it| it.limits.as_ref()) {
        check_choice(
            draft,
            host,
            "node_volumes",
            "volume type",
            kind.as_ref(),
            &limits.volume_types,
        );
    }
}

fn check_choice(
    draft: &mut Draft,
    host: &str,
    variable: &str,
    what: &str,
    given: Option<&String>,
    offer: &Option<Vec<(String, String)>>,
) {
    let (Some(given), Some(offer)) = (given, offer) else {
        return;
    };
    // A volume reports its type by name, so an id would read as another type ever after.
    let pick = if variable == SERVER_GROUP {
        Pick::NameOrId
    } else {
        Pick::Name
    };
    if let Err(problem) = catalog::find(what, &pick(given.clone()), offer, |(name, id)| (name, id))
    {
        draft.faults.add_for(host, variable, problem);
    }
}

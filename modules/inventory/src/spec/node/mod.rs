//! One host's variables, resolved.

pub(super) mod interfaces;
mod slurm;
mod user_data;
pub(super) mod volumes;

use std::collections::BTreeMap;

use muster_protocol::args::Reader;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::model::{
    CONFIG_DRIVE, EFA, GPU_TYPE, Mark, Node, PLACEMENT_GROUP, Pick, ROOT_SIZE, ROOT_TYPE, Roles,
    SCRATCH_SIZE, SCRATCH_TYPE, SERVER_GROUP, SPOT_EVICTION, SPOT_PRICE, ZONE,
};
use super::services::NVIDIA;
use super::text::{is_domain, is_label, is_word, trimmed};
use crate::fault::{Faults, Report};
use crate::inventory::{ADDITIONAL, Host};
use crate::vars::{ClusterVars, NodeVars, Provider, Spot};

/// Linux's limit on a host name.
const LONGEST_FQDN: usize = 64;

pub(super) fn resolve(
    name: &str,
    host: &Host,
    admits_ssh: bool,
    vars: NodeVars,
    cluster: &ClusterVars,
    mark: &Mark,
    faults: &mut Faults,
) -> Node {
    let mut fault = |variable: &str, problem: &str| faults.add_for(name, variable, problem);
    let roles = Roles::of(&host.groups, cluster.cluster_scheduler);
    if roles.munge() && host.groups.contains(ADDITIONAL) {
        fault(
            "group additional",
            "its hosts get no Slurm; take the host out of it, or out of the others",
        );
    }
    if vars.node_pool && (!roles.compute || roles.control || roles.login) {
        fault(
            "node_pool",
            "only a host that is nothing but a compute node can come and go; set it for the compute groups alone",
        );
    }
    if vars.node_pool && !vars.node_volumes.is_empty() {
        fault(
            "node_volumes",
            "a pool node can have no data volumes; remove them, or node_pool. node_scratch_volume gives its jobs a disk that goes with it",
        );
    }
    let reserved = ["localhost", "all", "default"].contains(&name);
    if !is_label(name) || reserved || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        fault(
            "inventory_hostname",
            "use a short name of a-z, 0-9 and hyphens that starts with a letter, such as cpu-0; \
             a full name goes in node_fqdn",
        );
    }
    let given_fqdn = trimmed(&vars.node_fqdn);
    if !given_fqdn.iter().all(|fqdn| is_domain(fqdn)) {
        fault(
            "node_fqdn",
            "use a lower-case domain name, such as login.example.org",
        );
    }
    let fqdn = given_fqdn
        .unwrap_or_else(|| format!("{name}.{}.{}", mark.cluster_name, cluster.cluster_tld));
    if fqdn.len() > LONGEST_FQDN {
        fault(
            "node_fqdn",
            "Linux takes 64 characters at most; shorten it, or the host's or the cluster's name",
        );
    }
    if !vars
        .node_features
        .iter()
        .all(|feature| is_word(feature, "-_."))
    {
        fault(
            "node_features",
            "a feature has only letters, digits, dots, hyphens and underscores",
        );
    }
    let is_profile = |(name, count): (&String, &u32)| {
        is_word(name, ".+") && name.contains("g.") && (1..=7).contains(count)
    };
    if !vars.node_mig.iter().all(is_profile) {
        fault(
            "node_mig",
            "give profiles with counts from 1 to 7, such as {1g.10gb: 4, 3g.40gb: 1}",
        );
    } else if !vars.node_mig.is_empty() && !host.groups.contains(NVIDIA) {
        fault(
            "node_mig",
            "the role nvidia splits the GPUs; put the host in the group nvidia",
        );
    }
    let user_data = user_data::read(vars.node_user_data.as_ref()).unwrap_or_else(|problem| {
        fault("node_user_data", &problem);
        Default::default()
    });
    let interfaces = interfaces::resolve(&vars.node_interfaces, admits_ssh, cluster, &mut fault);
    Node {
        name: name.to_owned(),
        fqdn,
        roles,
        pool: vars.node_pool,
        existing: vars.node_existing,
        fallbacks: Vec::from_iter(
            vars.node_flavor_fallbacks
                .iter()
                .map(|it| Pick::NameOrId(it.trim().into())),
        ),
        image: image(&vars, &mut fault),
        flavor: flavor(&vars, &mut fault),
        address: interfaces[0].address,
        interfaces,
        public: interfaces::public(&vars, &mut fault),
        volumes: volumes::resolve(name, roles, &vars, cluster, &mut fault),
        user_data,
        placement: placement(&vars, roles, cluster.cluster_provider, &mut fault),
        slurm_params: slurm::params(&vars, &mut fault),
        switches: slurm::switches(&vars, &mut fault),
        gpu_type: slurm::gpu_type(&vars, &mut fault),
        image_plan: vars.node_image_plan,
        templates: vars.tf_host_templates,
        metadata: vars.node_metadata,
        features: vars.node_features,
        gpus: vars.node_gpus,
        mig: vars.node_mig,
        services: Default::default(),
    }
}

/// Names and addresses must each lead to one host.
pub(super) fn check_together(nodes: &BTreeMap<String, Node>, faults: &mut Faults) {
    let mut claimed: BTreeMap<String, &str> =
        nodes.keys().map(|name| (name.clone(), &**name)).collect();
    for node in nodes.values() {
        let fixed = node.interfaces.iter().filter_map(|interface| {
            let network = interface.network.iter().map(|name| format!(" on {name}"));
            Some((
                "node_interfaces",
                format!("{}{}", interface.address?, String::from_iter(network)),
            ))
        });
        let public = (node.public.given()).map(|given| (node.public.variable(), given));
        for (variable, value) in [("node_fqdn", node.fqdn.clone())]
            .into_iter()
            .chain(fixed)
            .chain(public)
        {
            let first = *claimed.entry(value.clone()).or_insert(&node.name);
            if first != node.name {
                faults.add_for(
                    &node.name,
                    variable,
                    format!("{value} is already {first}'s; give each host its own"),
                );
            }
        }
    }
}

fn image(vars: &NodeVars, fault: &mut Report) -> Pick {
    let pattern = trimmed(&vars.node_image_pattern);
    if pattern
        .iter()
        .any(|pattern| regex_lite::Regex::new(pattern).is_err())
    {
        fault(
            "node_image_pattern",
            "this is not a regular expression; mend it",
        );
    }
    let picks = [
        trimmed(&vars.node_image_name).map(Pick::Name),
        trimmed(&vars.node_image_id).map(Pick::Id),
        pattern.map(Pick::Pattern),
    ];
    only_one(
        picks,
        "node_image_name",
        "node_image_id or node_image_pattern",
        fault,
    )
}

fn flavor(vars: &NodeVars, fault: &mut Report) -> Pick {
    let picks = [
        trimmed(&vars.node_flavor_name).map(Pick::Name),
        trimmed(&vars.node_flavor_id).map(Pick::Id),
    ];
    only_one(picks, "node_flavor_name", "node_flavor_id", fault)
}

fn only_one<const N: usize>(
    picks: [Option<Pick>; N],
    variable: &str,
    others: &str,
    fault: &mut Report,
) -> Pick {
    let mut picks: Vec<_> = picks.into_iter().flatten().collect();
    match picks.len() {
        0 => fault(variable, &format!("is needed; set it, or {others}")),
        1 => {}
        _ => fault(
            variable,
            &format!("only one of it and {others} may be set; set the other to null"),
        ),
    }
    picks.pop().unwrap_or(Pick::Name(String::new()))
}

fn spot(given: &Value, fault: &mut Report) -> Option<Spot> {
    let settings = given.as_object().cloned();
    let given = Map::from_iter([(
        if settings.is_some() {
            "settings"
        } else {
            "wanted"
        }
        .into(),
        given.clone(),
    )]);
    let reading = Reader::<SpotOrNot>::default().read(given);
    for found in &reading.faults {
        fault(
            &found.path.replacen(found.key(), "node_spot", 1),
            &found.problem,
        );
    }
    let SpotOrNot { wanted, settings } = reading.value?;
    if settings
        .iter()
        .flat_map(|it| it.max_price)
        .any(|it| it <= 0.0)
    {
        fault(SPOT_PRICE, "give a price above 0, or none");
    }
    settings.or(wanted.then(Spot::default))
}

/// The two ways of writing `node_spot`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct SpotOrNot {
    wanted: bool,
    settings: Option<Spot>,
}

fn placement(
    vars: &NodeVars,
    roles: Roles,
    provider: Provider,
    fault: &mut Report,
) -> BTreeMap<String, String> {
    let spot = vars.node_spot.as_ref().and_then(|it| spot(it, fault));
    let root = vars.node_root_volume.as_ref();
    let scratch = vars.node_scratch_volume.as_ref().filter(|_| roles.compute);
    let fields = [
        (ZONE, trimmed(&vars.node_availability_zone)),
        (SERVER_GROUP, trimmed(&vars.node_server_group)),
        (
            CONFIG_DRIVE,
            vars.node_config_drive.map(|wanted| wanted.to_string()),
        ),
        (ROOT_SIZE, root.map(|root| root.size.to_string())),
        (ROOT_TYPE, root.and_then(|root| root.kind.clone())),
        (SCRATCH_SIZE, scratch.map(|it| it.size.to_string())),
        (SCRATCH_TYPE, scratch.and_then(|it| trimmed(&it.kind))),
        (
            SPOT_EVICTION,
            spot.as_ref().map(|it| it.eviction.to_string()),
        ),
        (
            SPOT_PRICE,
            spot.and_then(|it| Some(it.max_price?.to_string())),
        ),
        (EFA, vars.node_efa.then(|| true.to_string())),
        (PLACEMENT_GROUP, trimmed(&vars.node_placement_group)),
        (
            GPU_TYPE,
            trimmed(&vars.node_gpu_type).filter(|_| provider == Provider::Gcp),
        ),
    ];
    let set = fields
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?)));
    set.collect()
}

//! What AWS, Google Cloud and Azure cannot hold or honour.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::Ipv4Net;

use super::foreign::{cannot_honour, refused};
use super::openstack::{self, LONGEST_TEXT, OWN_METADATA};
use crate::fault::{Faults, Report};
use crate::spec::cluster::security::{CLUSTER_GROUP, LOGIN_GROUP};
use crate::spec::model::{Node, Public};
use crate::spec::rule::{Remote, Rule};
use crate::spec::services::NVIDIA;
use crate::spec::text::{is_word, those_set, trimmed};
use crate::vars::{ClusterVars, Direction, Endpoints, NodeVars, Provider, Repair};

const DEFAULT_CIDR: &str = "10.20.0.0/16";
/// AWS's device names go from `/dev/sdf` to `/dev/sdz`, and control's own four volumes come on top.
const MOST_VOLUMES: usize = 16;
/// Of the 50 tags that AWS and Azure allow, the rest are Muster's.
const MOST_METADATA: usize = 30;

/// The keys of a server's metadata that the cloud itself reads.
fn clouds_own_metadata(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::Gcp => &[
            "user-data",
            "startup-script",
            "ssh-keys",
            "block-project-ssh-keys",
            "enable-oslogin",
        ],
        Provider::Aws
        | Provider::Azure
        | Provider::Openstack
        | Provider::Local
        | Provider::None => &[],
    }
}

/// Fills in the defaults. Returns the variables that are harmless here, which are unset.
pub(crate) fn adapt(
    cluster: &mut ClusterVars,
    nodes: &mut BTreeMap<String, NodeVars>,
    faults: &mut Faults,
) -> BTreeSet<String> {
    cluster.cluster_cloud = trimmed(&cluster.cluster_cloud);
    cluster.cluster_region = trimmed(&cluster.cluster_region);
    cluster.cluster_resource_group = trimmed(&cluster.cluster_resource_group);
    cluster.cluster_cidr.get_or_insert(DEFAULT_CIDR.into());
    check_cluster(cluster, faults);
    check_rules(cluster, faults);
    let mut ignored = BTreeSet::from_iter(those_set([
        (
            "cluster_external_network",
            cluster.cluster_external_network.take().is_some(),
        ),
        (
            "cluster_control_credential",
            cluster.cluster_control_credential.take().is_some(),
        ),
    ]));
    for (host, node) in nodes {
        ignored.extend(node.node_config_drive.take().map(|_| "node_config_drive"));
        let fault: &mut Report = &mut |variable, problem| faults.add_for(host, variable, problem);
        check_node(cluster, node, fault);
        check_interface(cluster, node, fault);
        check_names(cluster.cluster_provider, node, fault);
    }
    ignored.into_iter().map(str::to_owned).collect()
}

fn check_cluster(vars: &ClusterVars, faults: &mut Faults) {
    let (provider, network) = (vars.cluster_provider, trimmed(&vars.cluster_network_name));
    for variable in those_set([
        ("cluster_key_pair", vars.cluster_key_pair.is_some()),
        ("cluster_adopt", vars.cluster_adopt.is_some()),
        ("cluster_repair", vars.cluster_repair != Repair::None),
        ("cluster_rebuild_outdated", vars.cluster_rebuild_outdated),
    ])
    .chain(refused(
        provider,
        [(
            "cluster_dns_nameservers",
            !vars.cluster_dns_nameservers.is_empty(),
        )],
    )) {
        faults.add(variable, cannot_honour(provider));
    }
    if let Some(bastion) = &vars.cluster_bastion {
        openstack::check_bastion(bastion, faults);
    }
    for (name, url) in vars.cluster_endpoints.iter().flat_map(Endpoints::given) {
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
        if !rest.is_some_and(|it| is_word(it, "-_.:/[]")) {
            faults.add(
                &format!("cluster_endpoints.{name}"),
                "give a URL that starts with https:// or http://",
            );
        }
    }
    if (vars.cluster_endpoints.iter())
        .any(|it| it.metadata.is_some() && it.metadata_address().is_none())
    {
        faults.add("cluster_endpoints.metadata", "give http://ADDRESS or http://ADDRESS:PORT, so that control can keep its users from it");
    }
    // Each must be the same on every deploy host, so none comes from the shell.
    if !vars.cluster_region.iter().any(|it| is_word(it, "-")) {
        faults.add("cluster_region", "is needed; set it to the region's short name, such as eu-west-1, europe-west4 or westeurope");
    }
    let prefix = vars
        .cluster_cidr
        .iter()
        .find_map(|it| it.trim().parse::<Ipv4Net>().ok())
        .map(|it| it.prefix_len());
    match provider {
        Provider::Gcp if vars.cluster_cloud.is_none() => {
            faults.add("cluster_cloud", "is needed; set it to the project's id")
        }
        Provider::Aws if network.is_none() && prefix.is_some_and(|it| !(16..=22).contains(&it)) => {
            faults.add(
                "cluster_cidr",
                "it is split among the zones; use a subnet from /16 to /22",
            )
        }
        Provider::Azure if network.is_some_and(|it| it.split('/').count() != 2) => faults.add(
            "cluster_network_name",
            "write it as RESOURCE_GROUP/VIRTUAL_NETWORK",
        ),
        Provider::Aws
        | Provider::Gcp
        | Provider::Azure
        | Provider::Openstack
        | Provider::Local
        | Provider::None => {}
    }
}

/// AWS's groups belong to a network, and Google Cloud's are tags.
fn may_name(vars: &ClusterVars, group: &str) -> bool {
    let is_own = [CLUSTER_GROUP, LOGIN_GROUP].contains(&group)
        || vars
            .cluster_security_groups
            .iter()
            .any(|it| it.name == group);
    let takes_others = match vars.cluster_provider {
        Provider::Aws | Provider::Gcp | Provider::Openstack => true,
        Provider::Azure | Provider::Local | Provider::None => false,
    };
    is_own || (takes_others && vars.cluster_network_name.is_some())
}

fn check_rules(vars: &ClusterVars, faults: &mut Faults) {
    for (index, group) in vars.cluster_security_groups.iter().enumerate() {
        openstack::check_group(index, group, faults);
        for (position, rule) in group.rules.iter().map(Rule::of).enumerate() {
            let problem = match (rule.protocol.as_deref(), &rule.remote) {
                (Some("icmp"), _) if rule.ports.0.is_some() => {
                    "ICMP types cannot be told apart here; remove the port"
                }
                (Some(other), _) if !["tcp", "udp", "icmp", "ipv6-icmp"].contains(&other) => {
                    "use the protocol tcp, udp or icmp, or none"
                }
                (_, Remote::Group(name)) if !may_name(vars, name) => {
                    "remote_group must be one of the cluster's groups here"
                }
                (_, Remote::Group(_))
                    if vars.cluster_provider == Provider::Gcp
                        && rule.direction == Direction::Egress =>
                {
                    "Google Cloud lets traffic out only by address; give a cidr"
                }
                _ => continue,
            };
            faults.add(
                &format!("cluster_security_groups[{index}].rules[{position}]"),
                problem,
            );
        }
    }
}

fn check_node(cluster: &ClusterVars, node: &NodeVars, fault: &mut Report) {
    let provider = cluster.cluster_provider;
    for variable in refused(
        provider,
        [
            ("node_image_pattern", node.node_image_pattern.is_some()),
            (
                "node_floating_ip_address",
                node.node_floating_ip_address.is_some(),
            ),
            ("node_floating_ip_id", node.node_floating_ip_id.is_some()),
            (
                "node_spot.max_price",
                node.node_spot.iter().any(|it| !it["max_price"].is_null()),
            ),
        ],
    ) {
        fault(variable, &cannot_honour(provider));
    }
    if !node.node_pool && !node.node_flavor_fallbacks.is_empty() {
        let problem =
            format!("on {provider} only a pool node can have them; set node_pool, or remove them");
        fault("node_flavor_fallbacks", &problem);
    }
    if node.node_placement_group.is_some() && node.node_server_group.is_some() {
        fault(
            "node_placement_group",
            "only one of it and node_server_group may be set; set the other to null",
        );
    }
    if provider == Provider::Gcp && node.node_gpu_type.is_some() && node.node_gpus.unwrap_or(0) == 0
    {
        fault(
            "node_gpus",
            "node_gpu_type needs it; set it to the number of GPUs to attach",
        );
    }
    if node.node_volumes.len() > MOST_VOLUMES {
        fault("node_volumes", &format!("list at most {MOST_VOLUMES}"));
    }
    let is_bad = |(key, value): (&String, &String)| {
        let is_taken = key.to_lowercase().starts_with(OWN_METADATA)
            || clouds_own_metadata(provider).contains(&&**key);
        is_taken || !is_word(key, "-_") || key.len() > 128 || value.chars().count() > LONGEST_TEXT
    };
    if node.node_metadata.len() > MOST_METADATA || node.node_metadata.iter().any(is_bad) {
        let problem = format!(
            "give at most {MOST_METADATA} entries, with keys of letters, digits, - and _ that are not Muster's own, and values of at most {LONGEST_TEXT} characters"
        );
        fault("node_metadata", &problem);
    }
}

fn check_interface(cluster: &ClusterVars, node: &NodeVars, fault: &mut Report) {
    let cannot = cannot_honour(cluster.cluster_provider);
    let Some(first) = node.node_interfaces.first() else {
        return;
    };
    let (network, fixed) = (
        trimmed(&cluster.cluster_network_name),
        first.fixed_ip.as_ref(),
    );
    for variable in those_set([
        ("node_interfaces[1]", node.node_interfaces.len() > 1),
        (
            "node_interfaces[0].network_name",
            trimmed(&first.network_name).is_some_and(|it| Some(it) != network),
        ),
        (
            "node_interfaces[0].port_security_enabled",
            first.port_security_enabled == Some(false),
        ),
        ("node_interfaces[0].binding", first.binding.is_some()),
        (
            "node_interfaces[0].fixed_ip.subnet_name",
            network.is_none() && fixed.is_some_and(|it| it.subnet_name.is_some()),
        ),
    ]) {
        fault(variable, &cannot);
    }
    let cidr = cluster
        .cluster_cidr
        .iter()
        .find_map(|it| it.trim().parse::<ipnet::IpNet>().ok())
        .filter(|_| network.is_none());
    if fixed
        .and_then(|it| it.ip_address)
        .is_some_and(|it| it.is_ipv6() || cidr.is_some_and(|cidr| !cidr.contains(&it)))
    {
        fault(
            "node_interfaces[0].fixed_ip.ip_address",
            "use an IPv4 address of the cluster's network",
        );
    }
    if !first
        .security_groups
        .iter()
        .flatten()
        .all(|it| may_name(cluster, it.trim()))
    {
        fault(
            "node_interfaces[0].security_groups",
            "name only groups of cluster_security_groups here",
        );
    }
}

/// The modules split these, or put them into a filter.
fn check_names(provider: Provider, node: &NodeVars, fault: &mut Report) {
    let flavor = trimmed(&node.node_flavor_name).or(trimmed(&node.node_flavor_id));
    if !flavor.iter().all(|it| is_word(it, "-_.")) {
        fault(
            "node_flavor_name",
            "give the cloud's name for a machine, such as m7i.large, n2-standard-2 or Standard_D2s_v5",
        );
    }
    if !(node.node_flavor_fallbacks.iter()).all(|it| is_word(it.trim(), "-_.")) {
        fault(
            "node_flavor_fallbacks",
            "give the cloud's names for machines, as in node_flavor_name",
        );
    }
    let image = trimmed(&node.node_image_name).filter(|it| it != "debian-13");
    let existing = node
        .node_volumes
        .iter()
        .filter_map(|it| trimmed(&it.existing));
    let is_id = |id: &String| {
        id.starts_with("/subscriptions/") && id.split('/').count() >= 9 && id.len() <= LONGEST_TEXT
    };
    match provider {
        Provider::Gcp if !image.iter().all(|it| is_word(it, "-/")) => fault(
            "node_image_name",
            "write it as PROJECT/NAME or PROJECT/FAMILY",
        ),
        Provider::Azure => {
            if image.is_some_and(|it| it.split(':').count() != 4 || !is_word(&it, "-_.:")) {
                fault(
                    "node_image_name",
                    "write it as PUBLISHER:OFFER:SKU:VERSION, or use node_image_id",
                );
            }
            let ids = [
                (
                    "node_image_id",
                    trimmed(&node.node_image_id)
                        .filter(|it| !it.starts_with('/') || it.len() > LONGEST_TEXT),
                ),
                ("node_floating_ip_id", trimmed(&node.node_floating_ip_id)),
                ("node_server_group", trimmed(&node.node_server_group)),
            ];
            // A name is that of a volume that the cluster has kept.
            let volumes = existing
                .filter(|it| it.contains('/'))
                .map(|it| ("node_volumes", Some(it)));
            for (variable, _) in ids
                .into_iter()
                .chain(volumes)
                .filter(|(_, id)| !id.iter().all(is_id))
            {
                fault(
                    variable,
                    "give the resource's whole id, which starts with /subscriptions/",
                );
            }
        }
        Provider::Aws | Provider::Gcp | Provider::Openstack | Provider::Local | Provider::None => {}
    }
}

pub(crate) fn check_pool(provider: Provider, nodes: &BTreeMap<String, Node>, faults: &mut Faults) {
    for node in nodes
        .values()
        .filter(|it| provider.is_commercial() && it.pool && it.public != Public::No)
    {
        let problem =
            format!("on {provider} a pool node has no public address; remove it, or node_pool");
        faults.add_for(&node.name, "node_public", problem);
    }
}

pub(crate) fn check_gpus_counted(
    provider: Provider,
    nodes: &BTreeMap<String, Node>,
    faults: &mut Faults,
) {
    match provider {
        // Its provider cannot say what a size has.
        Provider::Azure => {}
        Provider::Aws | Provider::Gcp | Provider::Openstack | Provider::Local | Provider::None => {
            return;
        }
    }
    for node in nodes
        .values()
        .filter(|it| it.services.contains(NVIDIA) && it.gpus.is_none())
    {
        faults.add_for(&node.name, "node_gpus", "is needed on Azure for a host of the group nvidia; set it to the size's number of GPUs");
    }
}

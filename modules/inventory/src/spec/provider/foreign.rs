//! The variables that only some providers take, which the others refuse.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::fault::Faults;
use crate::spec::text::{is_word, those_set};
use crate::vars::{ClusterVars, NodeVars, Provider};

pub(super) fn cannot_honour(provider: Provider) -> String {
    format!("the {provider} provider cannot honour it; remove it")
}

/// Of the variables that only some providers take, those that this one does not.
fn unsupported(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::Openstack => &[
            "cluster_endpoints",
            "cluster_resource_group",
            "node_efa",
            "node_image_plan",
            "node_placement_group",
        ],
        Provider::Local | Provider::None => &[
            "cluster_endpoints",
            "cluster_resource_group",
            "cluster_shares",
            "node_existing",
            "node_flavor_fallbacks",
            "node_efa",
            "node_image_plan",
            "node_placement_group",
            "tf_cluster_templates",
            "tf_host_templates",
        ],
        Provider::Aws => &[
            "cluster_resource_group",
            "cluster_shares",
            "node_existing",
            "node_image_plan",
            "node_scratch_volume",
        ],
        Provider::Gcp => &[
            "cluster_dns_nameservers",
            "cluster_resource_group",
            "cluster_shares",
            "node_existing",
            "node_efa",
            "node_floating_ip_id",
            "node_image_plan",
            "node_placement_group",
            "node_scratch_volume",
            "node_spot.max_price",
        ],
        Provider::Azure => &[
            "cluster_shares",
            "node_existing",
            "node_efa",
            "node_floating_ip_address",
            "node_image_pattern",
            "node_placement_group",
            "node_scratch_volume",
        ],
    }
}

pub(super) fn refused<const N: usize>(
    provider: Provider,
    variables: [(&'static str, bool); N],
) -> impl Iterator<Item = &'static str> {
    those_set(variables).filter(move |variable| unsupported(provider).contains(variable))
}

/// The variables that only some providers take, and that none ignores.
pub(crate) fn refuse(
    cluster: &ClusterVars,
    nodes: &BTreeMap<String, NodeVars>,
    faults: &mut Faults,
) {
    let provider = cluster.cluster_provider;
    let cannot = cannot_honour(provider);
    for variable in refused(
        provider,
        [
            (
                "cluster_resource_group",
                cluster.cluster_resource_group.is_some(),
            ),
            ("cluster_endpoints", cluster.cluster_endpoints.is_some()),
            ("cluster_shares", !cluster.cluster_shares.is_empty()),
            (
                "tf_cluster_templates",
                !cluster.tf_cluster_templates.is_empty(),
            ),
        ],
    ) {
        faults.add(variable, &cannot);
    }
    let backend = cluster.tf_backend.as_ref();
    if backend.is_some_and(|backend| {
        backend.len() != 1
            || !backend
                .iter()
                .all(|(kind, settings)| is_word(kind, "") && has_plain_keys(settings))
    }) {
        faults.add(
            "tf_backend",
            "give one backend with its settings, such as {s3: {bucket: states, key: hpc}}",
        );
    }
    for (host, node) in nodes {
        for variable in refused(
            provider,
            [
                ("node_efa", node.node_efa),
                (
                    "node_existing",
                    node.node_existing && provider != Provider::None,
                ),
                (
                    "node_flavor_fallbacks",
                    !node.node_flavor_fallbacks.is_empty(),
                ),
                ("node_scratch_volume", node.node_scratch_volume.is_some()),
                ("node_placement_group", node.node_placement_group.is_some()),
                ("node_image_plan", node.node_image_plan.is_some()),
                ("tf_host_templates", !node.tf_host_templates.is_empty()),
            ],
        ) {
            faults.add_for(host, variable, &cannot);
        }
    }
}

/// They are written as names.
fn has_plain_keys(settings: &Value) -> bool {
    let is_plain = |(key, value): (&String, &Value)| {
        is_word(key, "_") && (key != "workspaces" || has_plain_keys(value))
    };
    settings
        .as_object()
        .is_some_and(|it| it.iter().all(is_plain))
}

//! What the portal's parts, and the services behind it, know of each other.

use std::net::IpAddr;

use muster_inventory::spec::services::PORTAL;
use muster_planner::resolved::ClusterValues;
use muster_protocol::Secret;
use muster_requests::node_service::Python;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::{Context, Lacks};
use crate::service::strings;
use crate::settings::Line;
use crate::settings::Variables;

pub const ROLE: &str = "portal";
/// Jupyter's Python environment.
pub const FOLDER: &str = "/opt/muster/jupyter";

#[derive(Default, Deserialize, JsonSchema)]
pub struct Names {
    /// The portal's DNS names. By default `portal.CLUSTER.TLD`, once `cluster_tld` is set.
    #[schemars(extend("x-commas" = true))]
    pub portal_names: Option<Vec<Line>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MonitoringAdmins {
    /// The users who see the whole cluster in the portal, silence its alerts and may open Prometheus. Every user may open Grafana.
    #[schemars(extend("x-commas" = true))]
    pub monitoring_admins: Vec<Line>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VsCode {
    /// Offer VS Code too. Set it for all hosts. The compute nodes get `code-server` from conda-forge.
    pub portal_vscode: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Certificates {
    /// Get certificates by ACME, as the owner of this mail address, who so accepts the authority's terms.
    pub portal_acme_email: Option<String>,
    /// The ACME authority's directory. By default Let's Encrypt's.
    pub portal_acme_directory: Option<String>,
    /// A certificate for the names, with its chain, as text in PEM. With neither this nor ACME, Caddy's own authority
    /// signs one.
    pub portal_certificate: Option<String>,
    /// The certificate's key.
    pub portal_key: Option<Secret>,
    /// Give each user a subdomain of the portal's first name. By default true where the group `dns` keeps the record, and ACME or `portal_certificate` can give the wildcard.
    pub portal_subdomains: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProxyUser {
    /// The user as whom a request is signed in when it has the secret `proxy_password`, as those of Zenith's proxy have.
    pub portal_proxy_user: Line,
}

/// Whether browsers know its authority.
pub fn has_trusted_certificate(cluster: &ClusterValues, variables: &Variables) -> bool {
    cluster.portal.iter().any(|portal| {
        let own = variables.read::<Certificates>(&portal.host).settings;
        own.portal_acme_email.is_some()
            || own.portal_certificate.is_some()
            || !cluster.services.contains(PORTAL)
    })
}

pub fn names(cluster: &ClusterValues, variables: &Variables) -> Vec<String> {
    let Some(portal) = &cluster.portal else {
        return Vec::new();
    };
    let given = variables.read::<Names>(&portal.host).settings;
    given
        .portal_names
        .as_ref()
        .map_or(portal.names.clone(), strings)
}

pub fn url(cluster: &ClusterValues, variables: &Variables) -> Option<String> {
    let address = match cluster.portal.as_ref()?.address {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("[{address}]"),
    };
    let name = names(cluster, variables).into_iter().next();
    Some(format!(
        "https://{}",
        name.unwrap_or(address).trim_end_matches('.').to_lowercase()
    ))
}

pub fn python(node: &Context, more: Vec<String>) -> Result<Python, Lacks> {
    let own = strings(include_str!("requirements.txt").split_whitespace());
    Ok(Python {
        path: FOLDER.into(),
        interpreter: node.facts()?.family.python().into(),
        requirements: [own, more].concat(),
        user_packages: node.node.roles.compute,
    })
}

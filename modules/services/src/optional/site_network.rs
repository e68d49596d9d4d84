use std::net::IpAddr;

use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::site_network;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service, Switch, strings};

pub struct SiteNetwork;

/// A site's resolvers, proxy, certificate authorities and package mirrors.
///
/// It runs on the hosts of the group `site_network`, before anything is installed, and on the node that an image is
/// built on. In an inventory without that group, any of these variables switches it on for all hosts.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The addresses of DNS servers.
    #[schemars(extend("x-commas" = true))]
    site_network_resolvers: Vec<IpAddr>,
    /// Domains to search.
    #[schemars(extend("x-commas" = true))]
    site_network_search_domains: Vec<String>,
    /// An HTTP proxy's URL, for apt, pip, the portal, control's agent and login shells. Every user can read it.
    site_network_proxy: Option<Secret>,
    /// The hosts, domains and subnets that are reached without it.
    #[schemars(extend("x-commas" = true))]
    site_network_no_proxy: Vec<String>,
    /// Certificate authorities to trust, each as text in PEM.
    site_network_ca_certificates: Vec<String>,
    /// Package repositories, each a line of `sources.list`, or the text of a `.sources` or `.repo` file.
    site_network_repositories: Vec<String>,
    /// Use none of the image's own repositories, and add no maker's public one.
    site_network_only_these: bool,
    /// The URL of a Python package index, in place of pip's own.
    site_network_python_index: Option<Secret>,
    /// The URL of an npm registry, in place of npm's own. Only the portal on Rocky Linux and AlmaLinux needs one.
    site_network_npm_registry: Option<Secret>,
}

impl Settings {
    fn request(&self) -> site_network::Args {
        let no_proxy = self
            .site_network_no_proxy
            .iter()
            .flat_map(|it| it.split(','));
        site_network::Args {
            resolvers: self.site_network_resolvers.clone(),
            search_domains: self.site_network_search_domains.clone(),
            proxy: self.site_network_proxy.clone(),
            no_proxy: strings(no_proxy.map(str::trim).filter(|it| !it.is_empty())),
            ca_certificates: self.site_network_ca_certificates.clone(),
            repositories: self.site_network_repositories.clone(),
            only_these: self.site_network_only_these,
            python_index: self.site_network_python_index.clone(),
            npm_registry: self.site_network_npm_registry.clone(),
        }
    }
}

impl Service for SiteNetwork {
    const ROLE: &str = "site_network";
    const SWITCH: Switch = Switch::Groups(&["site_network"]);
    const IMPLIED_BY: &[&str] = &[
        "site_network_resolvers",
        "site_network_search_domains",
        "site_network_proxy",
        "site_network_ca_certificates",
        "site_network_repositories",
        "site_network_only_these",
        "site_network_python_index",
        "site_network_npm_registry",
    ];
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        site_network::check(&settings.request(), faults);
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (fqdn, mut request) = (&*node.node.fqdn, settings.request());
        let domain = fqdn.split_once('.').map_or(fqdn, |(_, domain)| domain);
        request.no_proxy.push(format!(".{domain}"));
        manifest.add(Phase::Prepare, request);
        Ok(())
    }
}

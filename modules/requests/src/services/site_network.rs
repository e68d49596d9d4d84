//! What the `site_network` module takes.

use std::net::IpAddr;

use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::node_facts::Kin;
use crate::text::{is_one_line, is_plain, is_url, pem};

const REPOSITORIES: &str = "give the text of this distribution's repository files, or lines such as `deb https://mirror.example.org/debian trixie main`";

/// Give a node the site's resolvers, proxy, certificate authorities and package mirrors.
///
/// It installs nothing, so it can come before all that does. What is no longer set is taken away.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// DNS servers.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub resolvers: Vec<IpAddr>,
    /// Domains to search.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub search_domains: Vec<String>,
    /// An HTTP proxy's URL. Every user of the node can read it.
    pub proxy: Option<Secret>,
    /// The hosts, domains and subnets that are reached without it, besides the node itself.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub no_proxy: Vec<String>,
    /// Certificate authorities to trust, each in PEM.
    #[serde(default)]
    pub ca_certificates: Vec<String>,
    /// Package repositories: each a line of `sources.list`, or the text of a `.sources` or `.repo` file.
    #[serde(default)]
    pub repositories: Vec<String>,
    /// Use none of the image's own repositories, and add no maker's public one.
    #[serde(default)]
    pub only_these: bool,
    /// The URL of a Python package index, in place of pip's own.
    pub python_index: Option<Secret>,
    /// The URL of an npm registry, in place of npm's own.
    pub npm_registry: Option<Secret>,
}

impl Request for Args {
    const MODULE: &str = "site_network";
}

pub fn check(args: &Args, faults: &mut Faults) {
    let mut need = |variable: &str, holds: bool, problem: &str| {
        if !holds {
            faults.add(format!("site_network_{variable}"), problem);
        }
    };
    let is_http = |url: &Secret| is_url(url.expose().trim(), &["http", "https"]);
    const URL: &str =
        "give a URL such as http://host.example.org:3128, with any other character written as %XX";
    need("proxy", args.proxy.iter().all(is_http), URL);
    need("python_index", args.python_index.iter().all(is_http), URL);
    need("npm_registry", args.npm_registry.iter().all(is_http), URL);
    need(
        "search_domains",
        args.search_domains
            .iter()
            .all(|it| is_plain(it.trim(), "-.")),
        "list domains such as example.org",
    );
    need(
        "no_proxy",
        args.no_proxy.iter().all(|it| is_plain(it.trim(), "-_.:/")),
        "list hosts, domains such as .example.org, or subnets",
    );
    need(
        "ca_certificates",
        args.ca_certificates
            .iter()
            .all(|it| pem(it, "CERTIFICATE").is_some()),
        "give each certificate's text in PEM, and not its path",
    );
    let is_known = |text: &String| is_for_apt(text) || is_for_dnf(text);
    need(
        "repositories",
        args.repositories.iter().all(is_known),
        REPOSITORIES,
    );
    need(
        "only_these",
        !args.only_these || !args.repositories.is_empty(),
        "it would leave no repository; list some in site_network_repositories",
    );
}

/// Finds the repositories that [`check`] has passed, and that are another distribution's.
pub fn check_repositories(args: &Args, kin: Kin, faults: &mut Faults) {
    let is_foreign = |text: &String| match kin {
        Kin::Debian => is_for_dnf(text) && !is_for_apt(text),
        Kin::Enterprise => is_for_apt(text) && !is_for_dnf(text),
    };
    if args.repositories.iter().any(is_foreign) {
        faults.add("site_network_repositories", REPOSITORIES);
    }
}

fn is_for_apt(text: &str) -> bool {
    is_apt_line(text) || text.contains("URIs:")
}

fn is_for_dnf(text: &str) -> bool {
    text.trim().starts_with('[')
}

/// Whether it is a line of `sources.list`.
pub fn is_apt_line(text: &str) -> bool {
    text.trim().starts_with("deb") && is_one_line(text.trim())
}

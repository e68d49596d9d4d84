//! What the `portal_proxy` module takes.

use std::net::{IpAddr, SocketAddr};

use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::text::{is_plain, is_url, pem};

/// Serve the portal over HTTPS, with Caddy.
///
/// It always answers at the node's address too, with a certificate from Caddy's own authority.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The packages that give Caddy.
    #[serde(default)]
    pub packages: Vec<String>,
    /// Where users reach this node.
    pub address: IpAddr,
    /// The portal's DNS names.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub names: Vec<String>,
    /// The hub's address and port.
    pub hub: SocketAddr,
    /// The folder of Caddy's certificates and its authority.
    pub storage: String,
    /// Get the names' certificates by ACME, as the owner of this address, who so accepts the authority's terms.
    pub acme_email: Option<String>,
    /// The ACME authority's directory. Default: Let's Encrypt's.
    pub acme_directory: Option<String>,
    /// A certificate for the names, with its chain, in PEM.
    pub certificate: Option<String>,
    /// Its key.
    pub key: Option<Secret>,
    /// Serve every name directly below the first too. The other names, and the address, then lead to the first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub subdomains: bool,
    /// A folder with their certificate and key in one `.pem` file. Caddy then gets none for them itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_certificates: Option<String>,
}

impl Request for Args {
    const MODULE: &str = "portal_proxy";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Served {
    /// The address to give to users.
    pub url: String,
}

impl Args {
    /// `names`, each in its one spelling.
    pub fn dns_names(&self) -> Vec<String> {
        let names = self.names.iter();
        names
            .map(|it| it.trim().trim_end_matches('.').to_lowercase())
            .collect()
    }
}

pub fn check(args: &Args, faults: &mut Faults) {
    let mut need = |variable: &str, holds: bool, problem: &str| {
        if !holds {
            faults.add(format!("portal_{variable}"), problem);
        }
    };
    let (has_acme, has_files) = (args.acme_email.is_some(), args.certificate.is_some());
    need(
        "names",
        args.dns_names().iter().all(|it| is_plain(it, "-.")),
        "list DNS names, such as portal.example.org",
    );
    need(
        "names",
        !args.names.is_empty() || !(has_acme || has_files || args.subdomains),
        "a certificate needs a name; set it, or cluster_tld",
    );
    need(
        "acme_email",
        args.acme_email
            .iter()
            .all(|it| it.contains('@') && is_plain(it.trim(), "-_.+@")),
        "give one mail address",
    );
    need(
        "acme_email",
        !(has_acme && has_files),
        "set it or portal_certificate, not both",
    );
    need(
        "acme_directory",
        args.acme_directory
            .iter()
            .all(|it| has_acme && is_url(it.trim(), &["https"])),
        "give an https:// URL, and portal_acme_email too",
    );
    need(
        "certificate",
        args.certificate
            .iter()
            .all(|it| pem(it, "CERTIFICATE").is_some()),
        "give its text in PEM, and not its path",
    );
    need(
        "key",
        args.key
            .as_ref()
            .is_some_and(|it| pem(it.expose(), "PRIVATE KEY").is_some())
            == has_files,
        "give the text in PEM of portal_certificate's key",
    );
    need(
        "storage",
        args.storage.starts_with('/') && is_plain(&args.storage, "/-_."),
        "give a plain absolute path",
    );
}

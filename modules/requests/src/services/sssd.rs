//! What the `sssd` module takes.

use std::collections::{BTreeMap, BTreeSet};

use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Request;
use crate::node_service::Mode;
use crate::text::{is_one_line, is_plain, is_url, pem};

/// Let the users of a site's LDAP directories in.
///
/// Every connection to them is encrypted, and the server's certificate is checked.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The directories.
    #[serde(default)]
    pub domains: Vec<Domain>,
    /// Where the cluster's own directory is. Its users come before those of `domains`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster_directory: Option<String>,
    /// The packages that give sssd's LDAP provider, and its NSS and PAM modules.
    #[serde(default)]
    pub packages: Vec<String>,
    /// The mode of `sssd.conf`, on which versions of sssd insist differently.
    pub mode: Mode,
    /// The shell of every directory user on this node. Default: each one's own.
    pub shell: Option<String>,
}

impl Request for Args {
    const MODULE: &str = "sssd";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Domain {
    /// A name for it.
    pub name: String,
    /// Its servers, each `ldaps://HOST`, or `ldap://HOST` with StartTLS.
    #[schemars(extend("x-commas" = true))]
    pub uris: Vec<String>,
    /// Such as `dc=example,dc=org`.
    pub search_base: String,
    /// The LDAP filter that a user must match to log in. `(objectClass=*)` admits everybody.
    pub access_filter: Option<String>,
    /// The account that searches. Default: none.
    pub bind_dn: Option<String>,
    /// Its password.
    pub bind_password: Option<Secret>,
    /// The authority of the servers' certificates, in PEM. Default: the system's.
    pub ca_certificate: Option<String>,
    /// More settings of its section in `sssd.conf`, which replace Muster's.
    #[serde(default)]
    pub options: BTreeMap<String, Value>,
}

/// The value of one of `options`, as `sssd.conf` has it.
pub fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), |it| it.trim().to_owned())
}

pub fn check(args: &Args, faults: &mut Faults) {
    let (domains, mut names) = (&args.domains, BTreeSet::new());
    if domains.is_empty() && args.cluster_directory.is_none() {
        faults.add(
            "sssd_domains",
            "list at least one directory, or empty the group sssd",
        );
    }
    for (index, domain) in domains.iter().enumerate() {
        let mut fault =
            |key: &str, problem: &str| faults.add(format!("sssd_domains[{index}].{key}"), problem);
        if !is_plain(&domain.name, "-_.") || !names.insert(&domain.name) {
            fault(
                "name",
                "give each its own, of letters, digits, dots, hyphens and underscores",
            );
        }
        if domain.uris.is_empty()
            || !domain
                .uris
                .iter()
                .all(|it| is_url(it.trim(), &["ldap", "ldaps"]))
        {
            fault("uris", "list servers such as ldaps://ldap.example.org");
        }
        if domain
            .access_filter
            .as_ref()
            .is_none_or(|it| it.trim().is_empty())
        {
            fault(
                "access_filter",
                "is needed, or the whole directory could log in; give a filter such as (memberOf=cn=hpc,dc=example,dc=org)",
            );
        }
        if domain.bind_dn.is_some() != domain.bind_password.is_some() {
            fault("bind_password", "give both it and `bind_dn`, or neither");
        }
        if domain
            .ca_certificate
            .as_ref()
            .is_some_and(|it| pem(it, "CERTIFICATE").is_none())
        {
            fault(
                "ca_certificate",
                "give the text of a certificate in PEM, and not its path",
            );
        }
        let lines = [
            ("search_base", Some(&*domain.search_base)),
            ("access_filter", domain.access_filter.as_deref()),
            ("bind_dn", domain.bind_dn.as_deref()),
            (
                "bind_password",
                domain.bind_password.as_ref().map(Secret::expose),
            ),
        ];
        for (key, _) in lines
            .iter()
            .filter(|(_, text)| text.is_some_and(|it| !is_one_line(it.trim())))
        {
            fault(key, "keep it to one line");
        }
        for (key, value) in &domain.options {
            if !is_plain(key, "_")
                || value.is_array()
                || value.is_object()
                || !is_one_line(&text_of(value))
            {
                fault("options", "give each of sssd's settings one line of text");
            }
        }
    }
}

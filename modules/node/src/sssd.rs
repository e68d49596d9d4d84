//! The `sssd` module.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use muster_protocol::{Module, Nothing, Secret, Task};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::faults::Faults;
use crate::node_service::NodeService;
use crate::node_service::args::{self as service, File, Mode, Unit};
use crate::text::{is_one_line, is_plain, is_url, pem};

const AUTHORITIES: &str = "/etc/sssd/muster-authorities.pem";

pub struct Sssd;

/// Let the users of a site's LDAP directories in.
///
/// Every connection is encrypted, and the server's certificate is checked.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The directories.
    #[serde(default)]
    domains: Vec<Domain>,
    /// The packages that give sssd's LDAP provider, and its NSS and PAM modules.
    #[serde(default)]
    packages: Vec<String>,
    /// The mode of `sssd.conf`, on which versions of sssd insist differently.
    mode: Mode,
    /// The shell of every directory user on this node. Default: each one's own.
    shell: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Domain {
    /// A name for it.
    name: String,
    /// Its servers, each `ldaps://HOST`, or `ldap://HOST` with StartTLS.
    #[schemars(extend("x-commas" = true))]
    uris: Vec<String>,
    /// Such as `dc=example,dc=org`.
    search_base: String,
    /// The LDAP filter that a user must match to log in. `(objectClass=*)` admits everybody.
    access_filter: Option<String>,
    /// The account that searches. Default: none.
    bind_dn: Option<String>,
    /// Its password.
    bind_password: Option<Secret>,
    /// The authority of the servers' certificates, in PEM. Default: the system's.
    ca_certificate: Option<String>,
    /// More settings of its section in `sssd.conf`, which replace Muster's.
    #[serde(default)]
    options: BTreeMap<String, Value>,
}

impl Module for Sssd {
    const NAME: &str = "sssd";
    const EXAMPLES: &str = r#"
- name: Admit the members of one group
  muster.hpc.sssd:
    packages: [sssd-ldap, libnss-sss, libpam-sss]
    mode: "0640"
    domains:
      - name: campus
        uris: ["ldaps://ldap.example.org"]
        search_base: dc=example,dc=org
        access_filter: (memberOf=cn=hpc,ou=groups,dc=example,dc=org)
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        check(&args.domains)?;
        let names = Vec::from_iter(args.domains.iter().map(|it| &*it.name)).join(", ");
        let mut text = format!(
            "# Written by Muster; change it through the inventory.\n[sssd]\nservices = nss, pam, ssh\ndomains = {names}\n"
        );
        for domain in &args.domains {
            text += &format!("\n[domain/{}]\n", domain.name);
            text.extend(
                domain
                    .settings(&args)
                    .iter()
                    .map(|(key, value)| format!("{key} = {value}\n")),
            );
        }
        let authorities = args
            .domains
            .iter()
            .filter_map(|it| pem(it.ca_certificate.as_ref()?, "CERTIFICATE"));
        let authorities = Some(String::from_iter(authorities)).filter(|it| !it.is_empty());
        // They would start a second responder beside sssd's own, and fail.
        let sockets = ["nss", "pam", "pam-priv", "ssh"]
            .map(|it| Unit::new(format!("sssd-{it}.socket"), service::UnitState::Stopped));
        let service = service::Args {
            name: Self::NAME.into(),
            optional: true,
            // Programs read this cache themselves, and would know the users for minutes after sssd has stopped.
            on_retire: ["sh", "-c", "rm -f /var/lib/sss/mc/*"]
                .map(String::from)
                .into(),
            packages: args.packages,
            files: vec![
                File::if_any(AUTHORITIES, authorities, 0o644),
                File::new("/etc/sssd/sssd.conf", text, args.mode.0),
                // Or a user whom a new filter shuts out would get in on what was cached.
                File::new(
                    "/etc/systemd/system/sssd.service.d/muster.conf",
                    "[Service]\nExecStartPost=-/usr/sbin/sss_cache --everything\n",
                    0o644,
                ),
            ],
            units: sockets.into_iter().chain([Unit::started("sssd")]).collect(),
            ..Default::default()
        };
        NodeService::run(service, task).map(|_| Nothing {})
    }
}

impl Domain {
    fn settings(&self, args: &Args) -> BTreeMap<String, String> {
        let fixed = [
            ("id_provider", "ldap"),
            ("access_provider", "ldap"),
            ("ldap_access_order", "filter"),
            ("ldap_id_use_start_tls", "true"),
            ("ldap_tls_reqcert", "demand"),
            // An entry must not pass for one of the system's accounts or groups.
            ("min_id", "1000"),
            ("override_homedir", "/home/%u"),
            ("default_shell", "/bin/bash"),
        ];
        let uris = Vec::from_iter(self.uris.iter().map(|it| it.trim())).join(", ");
        let given = [
            ("ldap_uri", Some(&*uris)),
            ("ldap_search_base", Some(&self.search_base)),
            ("ldap_access_filter", self.access_filter.as_deref()),
            ("ldap_default_bind_dn", self.bind_dn.as_deref()),
            (
                "ldap_default_authtok",
                self.bind_password.as_ref().map(Secret::expose),
            ),
            (
                "ldap_tls_cacert",
                self.ca_certificate.as_ref().map(|_| AUTHORITIES),
            ),
            ("override_shell", args.shell.as_deref()),
        ];
        let own = fixed
            .into_iter()
            .chain(given.into_iter().filter_map(|(key, it)| Some((key, it?))));
        let theirs = self
            .options
            .iter()
            .map(|(key, it)| (key.clone(), text_of(it)));
        own.map(|(key, it)| (key.to_owned(), it.trim().to_owned()))
            .chain(theirs)
            .collect()
    }
}

fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), |it| it.trim().to_owned())
}

fn check(domains: &[Domain]) -> Result<()> {
    let (mut faults, mut names) = (Faults::default(), BTreeSet::new());
    if domains.is_empty() {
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
    faults.into_result(Sssd::NAME)
}

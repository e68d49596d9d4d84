//! The `sssd` module.

use std::collections::BTreeMap;

use anyhow::Result;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Secret, Task};
use muster_requests::directory::{BASE, LOCAL_URI};
use muster_requests::node_service::{self, File, Unit};
use muster_requests::sssd::{Args, Domain, check, text_of};
use muster_requests::text::pem;
use serde_json::json;

use crate::system::host::takeover::homes;
use crate::system::service::{Prepared, Stops};

const AUTHORITIES: &str = "/etc/sssd/muster-authorities.pem";

pub struct Sssd;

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

    fn run(mut args: Args, task: &mut Task) -> Result<Nothing> {
        Faults::of(&args, check).into_result(Self::NAME)?;
        args.domains
            .splice(..0, args.cluster_directory.as_deref().map(clusters_own));
        let names = Vec::from_iter(args.domains.iter().map(|it| &*it.name)).join(", ");
        let mut text = format!(
            "# Written by Muster; change it through the inventory.\n[sssd]\nservices = nss, pam, ssh\ndomains = {names}\n"
        );
        if args.cluster_directory.is_some() {
            // A name is looked up just before somebody joins under it, and an admin's change is to count soon.
            text += "\n[nss]\nentry_negative_timeout = 0\nmemcache_timeout = 10\n";
        }
        for domain in &args.domains {
            text += &format!("\n[domain/{}]\n", domain.name);
            text.extend(
                settings(domain, &args)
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
        let sockets = ["nss", "pam", "pam-priv", "ssh"].map(|it| {
            Unit::new(
                format!("sssd-{it}.socket"),
                node_service::UnitState::Stopped,
            )
        });
        let service = node_service::Args {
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
        Prepared::new(service, Stops::AreHarmless, task)?.apply(task)?;
        Ok(Nothing {})
    }
}

/// It is on the network that carries the homes, and no password crosses that.
fn clusters_own(uri: &str) -> Domain {
    let options = [
        (
            "auth_provider",
            json!(if uri == LOCAL_URI { "ldap" } else { "none" }),
        ),
        ("chpass_provider", json!("none")),
        ("sudo_provider", json!("none")),
        ("ldap_id_use_start_tls", json!(false)),
        ("ldap_user_gecos", json!("cn")),
        ("entry_cache_timeout", json!(10)),
        ("offline_timeout", json!(5)),
        ("offline_timeout_max", json!(10)),
        ("offline_timeout_random_offset", json!(5)),
    ];
    Domain {
        name: "muster-directory".into(),
        uris: vec![uri.into()],
        search_base: BASE.into(),
        access_filter: Some("(description=active)".into()),
        options: options.map(|(key, value)| (key.into(), value)).into(),
        ..Default::default()
    }
}

fn settings(domain: &Domain, args: &Args) -> BTreeMap<String, String> {
    let home = format!("{}/%u", homes());
    let fixed = [
        ("id_provider", "ldap"),
        ("access_provider", "ldap"),
        ("ldap_access_order", "filter"),
        ("ldap_id_use_start_tls", "true"),
        ("ldap_tls_reqcert", "demand"),
        // An entry must not pass for one of the system's accounts or groups.
        ("min_id", "1000"),
        ("override_homedir", &home),
        ("default_shell", "/bin/bash"),
    ];
    let uris = Vec::from_iter(domain.uris.iter().map(|it| it.trim())).join(", ");
    let given = [
        ("ldap_uri", Some(&*uris)),
        ("ldap_search_base", Some(&domain.search_base)),
        ("ldap_access_filter", domain.access_filter.as_deref()),
        ("ldap_default_bind_dn", domain.bind_dn.as_deref()),
        (
            "ldap_default_authtok",
            domain.bind_password.as_ref().map(Secret::expose),
        ),
        (
            "ldap_tls_cacert",
            domain.ca_certificate.as_ref().map(|_| AUTHORITIES),
        ),
        ("override_shell", args.shell.as_deref()),
    ];
    let own = fixed
        .into_iter()
        .chain(given.into_iter().filter_map(|(key, it)| Some((key, it?))));
    let theirs = domain
        .options
        .iter()
        .map(|(key, it)| (key.clone(), text_of(it)));
    own.map(|(key, it)| (key.to_owned(), it.trim().to_owned()))
        .chain(theirs)
        .collect()
}

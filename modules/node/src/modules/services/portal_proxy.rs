//! The `portal_proxy` module.

use anyhow::Result;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Task};
use muster_requests::node_service::{self, Directory, File, Mode, Unit};
use muster_requests::portal_proxy::{Args, Served, check};
use muster_requests::text::pem;
use serde_json::{Value, json};

use crate::system::service;

const CONFIG: &str = "/etc/caddy/muster.json";
const CERTIFICATE: &str = "/etc/caddy/muster.crt";
const KEY: &str = "/etc/caddy/muster.key";
const ACCOUNT: &str = "caddy";

pub struct PortalProxy;

impl Module for PortalProxy {
    const NAME: &str = "portal_proxy";
    const EXAMPLES: &str = "
- name: Serve the portal
  muster.hpc.portal_proxy:
    packages: [caddy]
    address: 192.0.2.10
    names: [portal.hpc.example.org]
    hub: 10.0.0.2:8000
    storage: /var/lib/caddy/muster
    acme_email: admin@example.org
";
    type Args = Args;
    type Output = Served;

    fn run(mut args: Args, task: &mut Task) -> Result<Served> {
        args.names = args.dns_names();
        Faults::of(&args, check).into_result(Self::NAME)?;
        let certificate = args
            .certificate
            .as_ref()
            .and_then(|it| pem(it, "CERTIFICATE"));
        let key = args
            .key
            .as_ref()
            .and_then(|it| pem(it.expose(), "PRIVATE KEY"));
        let unit = format!(
            "# Written by Muster.\n[Service]\nEnvironmentFile=-/etc/muster/proxy\n\
             # A copy that came from the state volume is root's.\nExecStartPre=+/bin/chown -Rh {ACCOUNT}: {}\n\
             ExecStart=\nExecStart=/usr/bin/caddy run --config {CONFIG}\nExecReload=\nRestart=on-failure\nRestartSec=3\n",
            args.storage
        );
        let storage = Directory {
            path: args.storage.clone().into(),
            owner: ACCOUNT.into(),
            group: None,
            mode: Some(Mode(0o700)),
        };
        let service = node_service::Args {
            name: "portal".into(),
            optional: true,
            directories: vec![storage],
            files: vec![
                File::if_any(CERTIFICATE, certificate, 0o644),
                File::if_any(KEY, key, 0o640).with_group(ACCOUNT),
                File::new(CONFIG, format!("{:#}\n", config(&args)), 0o644),
                File::new(
                    "/etc/systemd/system/caddy.service.d/muster.conf",
                    unit,
                    0o644,
                ),
            ],
            units: vec![Unit {
                port: Some(443),
                ..Unit::started("caddy")
            }],
            packages: args.packages.clone(),
            ..Default::default()
        };
        service::converge(service, task)?;
        let host = args
            .names
            .first()
            .cloned()
            .unwrap_or(args.address.to_string());
        Ok(Served {
            url: format!("https://{host}/"),
        })
    }
}

fn config(args: &Args) -> Value {
    let address = args.address.to_string();
    let mut policies = vec![json!({"issuers": [{"module": "internal"}]})];
    if let Some(email) = &args.acme_email {
        let mut issuer = json!({"module": "acme", "email": email.trim()});
        if let Some(directory) = args.acme_directory.as_deref().map(str::trim) {
            (issuer["ca"], issuer["test_ca"]) = (directory.into(), directory.into());
        }
        policies.insert(0, json!({"subjects": args.names, "issuers": [issuer]}));
    }
    let files = Vec::from_iter(
        args.certificate
            .iter()
            .map(|_| json!({"certificate": CERTIFICATE, "key": KEY})),
    );
    // fail2ban reads the attempts to sign in. Other requests hold tokens, and are not logged.
    let quiet = json!({
        "match": [{"not": [{"method": ["POST"], "path": ["/hub/login"]}]}],
        "handle": [{"handler": "vars", "skip_log": true, "log_skip": true}],
    });
    // A request waits for a hub that restarts. Of those that were cut off, a script's is not sent again, so that its page notices.
    let patience = json!({"try_duration": "60s", "try_interval": "500ms", "retry_match": [{"method": ["GET"], "header": {"Sec-Fetch-Mode": ["navigate"]}}]});
    let away = json!({
        "handler": "static_response",
        "status_code": 502,
        "headers": {"Refresh": ["5"], "Content-Type": ["text/plain; charset=utf-8"]},
        "body": "The portal does not answer just now. Your jobs go on, and this page keeps trying.\n",
    });
    // The hub's own proxy answers so, with no page, while the hub behind it is away.
    let bare = json!({"match": {"status_code": [503], "headers": {"Content-Type": null}}, "routes": [{"handle": [away]}]});
    let to_hub = |hosts: Vec<&String>| {
        json!({
            "match": [{"host": hosts}],
            "handle": [{"handler": "reverse_proxy", "upstreams": [{"dial": args.hub}], "flush_interval": -1, "transport": {"protocol": "http"}, "load_balancing": patience, "handle_response": [bare]}],
        })
    };
    let own = Vec::from_iter(args.names.iter().chain([&address]));
    let wildcard = args.subdomains.then(|| format!("*.{}", own[0]));
    let routes = match &wildcard {
        None => vec![quiet, to_hub(own)],
        Some(wildcard) => {
            // The hub's own pages must never share a user's origin.
            let to_first = json!({
                "match": [{"host": [wildcard], "path": ["/hub", "/hub/*"]}, {"host": own[1..]}],
                "handle": [{"handler": "static_response", "status_code": 307, "headers": {"Location": [format!("https://{}{{http.request.uri}}", own[0])]}}],
            });
            vec![quiet, to_first, to_hub(vec![own[0], wildcard])]
        }
    };
    let fetched = wildcard.filter(|_| args.more_certificates.is_some());
    json!({
        // Any user of the node could reach it.
        "admin": {"disabled": true, "config": {"persist": false}},
        "storage": {"module": "file_system", "root": args.storage},
        "apps": {
            "http": {"grace_period": "1s", "servers": {"portal": {
                "listen": [":443"],
                "protocols": ["h1", "h2"],
                "logs": {},
                "routes": routes,
                "errors": {"routes": [{"handle": [away]}]},
                "automatic_https": {"skip_certificates": Vec::from_iter(fetched)},
                // A client that asks for an address names no server, and the node may not have that address itself.
                "tls_connection_policies": [{"default_sni": address}],
            }}},
            "tls": {"automation": {"policies": policies}, "certificates": {"load_files": files, "load_folders": Vec::from_iter(&args.more_certificates)}},
            "pki": {"certificate_authorities": {"local": {"install_trust": false}}},
        },
    })
}

//! Control gets the wildcard's certificate, since that takes the zone's key. The portal's host fetches it from there.

use muster_inventory::spec::services::PORTAL;
use muster_protocol::Secret;
use muster_requests::node_service::{self, File, Unit};
use serde_json::{Value, json};

use super::super::shared::{Certificates, ROLE};
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, directory, file, program};
use crate::optional::dns::{self, Provider};
use crate::ports::Port;
use crate::service::{Compiled, Place, Service, Switch, strings};
use crate::settings::NoSettings;
use crate::template::render;

const PORT: u16 = Port::Wildcard as u16;
/// Caddy loads what is in it.
pub const FETCHED: &str = "/etc/caddy/muster-wildcard";
const LETS_ENCRYPT: &str = "https://acme-v02.api.letsencrypt.org/directory";

/// For the templates. `None` where no certificate is needed.
fn values(node: &Context) -> Result<Option<Value>, Lacks> {
    let cluster = node.cluster()?;
    let subdomains = super::of(cluster, node.site.variables, node.site.control);
    let (Some(subdomains), Some(portal)) =
        (subdomains.filter(|it| it.needs_issuing), &cluster.portal)
    else {
        return Ok(None);
    };
    let own = node.settings_of::<Certificates>(&portal.host)?;
    Ok(Some(json!({
        "domain": subdomains.domain,
        "email": own.portal_acme_email.as_deref().map(str::trim),
        "authority": own.portal_acme_directory.as_deref().map_or(LETS_ENCRYPT, str::trim),
        "folder": format!("{}/portal/acme", cluster.state_dir),
        "portal_host": portal.host,
        "control_address": node.control_address()?,
        "port": PORT,
        "fetched": FETCHED,
    })))
}

/// With nothing in it, it takes away what an earlier run has put there.
fn empty(name: &str) -> node_service::Args {
    node_service::Args {
        name: name.into(),
        optional: true,
        ..Default::default()
    }
}

/// As the hub does, it follows whatever the limit.
fn add(request: node_service::Args, manifest: &mut Manifest) {
    let is_needed = !request.files.is_empty();
    manifest.add(Phase::Portal, request).ignores_limit = is_needed;
}

fn unit(name: &str, text: String) -> File {
    file(format!("/etc/systemd/system/muster-wildcard{name}"), text)
}

pub struct Issuer;

impl Service for Issuer {
    const ROLE: &str = ROLE;
    const NAME: &str = "portal_wildcard";
    const ALSO_OF: &[&str] = &["dns"];
    const SWITCH: Switch = Switch::Groups(&[PORTAL]);
    type Settings = NoSettings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn records(_: &NoSettings, _: &Context) -> Vec<String> {
        strings([Self::NAME, "portal_wildcard_key"])
    }

    /// The key is a request of its own, so that the log of the other may be shown.
    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (mut key, mut service) = (empty("portal_wildcard_key"), empty(Self::NAME));
        if let Some(mut values) = values(node)? {
            let dns = node
                .settings_of::<dns::Settings>(values["portal_host"].as_str().unwrap_or_default())?;
            let secret = |it: &Option<Secret>| {
                it.as_ref()
                    .map(|it| it.expose().trim().to_owned())
                    .unwrap_or_default()
            };
            let (plugin, credentials) = match dns.dns_provider {
                Provider::Cloudflare => (
                    "cloudflare",
                    format!(
                        "dns_cloudflare_api_token = {}\n",
                        secret(&dns.dns_cloudflare_token)
                    ),
                ),
                _ => (
                    "rfc2136",
                    format!(
                        "dns_rfc2136_port = {}\ndns_rfc2136_name = {}\ndns_rfc2136_secret = {}\ndns_rfc2136_algorithm = {}\n",
                        dns.dns_port.unwrap_or(53),
                        dns.dns_key_name.as_deref().unwrap_or_default(),
                        secret(&dns.dns_key_secret),
                        dns.dns_key_algorithm
                            .as_deref()
                            .unwrap_or("hmac-sha256")
                            .to_uppercase(),
                    ),
                ),
            };
            (values["plugin"], values["dns_server"]) = (json!(plugin), json!(dns.dns_server));
            let fill = |template| render(template, values.clone());
            let renewal = |is_first: bool| {
                render(
                    include_str!("renew.service.j2"),
                    json!({"folder": values["folder"], "is_first": is_first}),
                )
            };
            key.files = vec![File::new(
                "/etc/muster/wildcard-dns.ini",
                credentials,
                0o600,
            )];
            service.packages = vec!["certbot".into(), format!("python3-certbot-dns-{plugin}")];
            service.files = vec![
                program(
                    "/usr/local/libexec/muster-wildcard",
                    fill(include_str!("control.sh.j2")),
                ),
                unit("-first.service", renewal(true)),
                unit(".service", renewal(false)),
                unit(".timer", fill(include_str!("renew.timer"))),
                unit("-give.socket", fill(include_str!("give.socket.j2"))),
                unit("-give@.service", fill(include_str!("give.service"))),
            ];
            let units = ["-give.socket", "-first", ".timer"];
            service.units =
                Vec::from_iter(units.map(|it| Unit::started(&format!("muster-wildcard{it}"))));
        }
        add(key, manifest);
        add(service, manifest);
        Ok(())
    }
}

pub struct Fetcher;

impl Service for Fetcher {
    const ROLE: &str = ROLE;
    const NAME: &str = "portal_wildcard_fetch";
    const ALSO_OF: &[&str] = &["dns"];
    const SWITCH: Switch = Switch::Groups(&[PORTAL]);
    type Settings = NoSettings;

    fn runs_on(place: &Place) -> bool {
        place.serves == Some(PORTAL)
    }

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let mut service = empty(Self::NAME);
        if let Some(values) = values(node)? {
            service.directories = vec![directory(FETCHED, "root", 0o755)];
            service.files = vec![
                program(
                    "/usr/local/libexec/muster-wildcard-fetch",
                    render(include_str!("fetch.sh.j2"), values),
                ),
                unit("-fetch.service", include_str!("fetch.service").into()),
            ];
            service.units = vec![Unit::started("muster-wildcard-fetch")];
        }
        add(service, manifest);
        Ok(())
    }
}

//! What the `dns_records` module takes.

use anyhow::{Context, Result};
use muster_inventory::fault::Faults;
use muster_inventory::spec::{Spec, is_domain};
use muster_planner::dns::{Location, Service};
use muster_protocol::Secret;
use muster_services::optional::dns::{DEFAULT_TTL, Provider};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Keep the cluster's DNS records in step: A, AAAA and SSHFP for the public and the login nodes, the cluster's
/// name, and the portal's names.
///
/// It changes only records that it made, which it lists in the TXT set `_muster.CLUSTER.TLD` or in OpenTofu's state. With
/// `cluster_state: absent` it removes them.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// What keeps the zone. `route53` and `google` are for a cluster on their own cloud, and use its credentials.
    #[serde(default)]
    pub(super) provider: Provider,
    /// The zone that holds the names. Default: `cluster_tld`, and for a zone file the cluster's own domain.
    pub(super) zone: Option<String>,
    /// In seconds.
    #[serde(default = "default_ttl")]
    #[schemars(range(min = 60, max = 86400))]
    pub(super) ttl: u32,
    /// More names for the portal's node.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub(super) portal_names: Vec<String>,
    /// For `zone_file`. A relative path starts at the environment. Default: `dns/ZONE.zone`.
    pub(super) zone_file: Option<String>,
    /// For `zone_file`, the servers that will serve it, the primary first.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub(super) name_servers: Vec<String>,
    /// For `rfc2136`, the primary server.
    pub(super) server: Option<String>,
    /// Its port. Default: 53.
    #[schemars(range(min = 1))]
    pub(super) port: Option<u16>,
    /// The name of its TSIG key.
    pub(super) key_name: Option<String>,
    /// The key, in base64.
    pub(super) key_secret: Option<Secret>,
    /// Default: `hmac-sha256`.
    pub(super) key_algorithm: Option<String>,
    /// For `designate`, an entry of `clouds.yaml`. Default: the cluster's.
    pub(super) cloud: Option<String>,
    /// For `cloudflare`, an API token that may edit the zone's DNS.
    pub(super) cloudflare_token: Option<Secret>,
    /// The API's address. Default: Cloudflare's own.
    pub(super) cloudflare_url: Option<String>,
    /// Record with the cluster's volumes where the records are, and remove those that are recorded as being elsewhere.
    /// Only one task of a playbook may set it.
    #[serde(default)]
    pub(super) track: bool,
    /// With `track`, where the records were when the run began, in case it has deleted those volumes.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub(super) previous: Option<Location>,
    /// With `track`, leave the records that are elsewhere as they are, and forget them.
    #[serde(default)]
    pub(super) forget_previous: bool,
    /// With `track`, `absent` removes the records from wherever they are, and needs only the secrets for that.
    #[serde(default)]
    pub(super) state: State,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Present,
    Absent,
}

fn default_ttl() -> u32 {
    DEFAULT_TTL
}

pub fn tidy(name: &str) -> String {
    name.trim().trim_end_matches('.').to_lowercase()
}

pub fn is_inside(name: &str, zone: &str) -> bool {
    name == zone || name.ends_with(&format!(".{zone}"))
}

pub fn needed(variable: &str) -> String {
    format!("dns_{variable}: dns_provider needs it; set it")
}

impl Args {
    pub(super) fn location(&self, spec: &Spec) -> Result<Location> {
        let (domain, is_file) = (spec.domain(), self.provider == Provider::ZoneFile);
        let default_zone = match is_file {
            true => &domain,
            false => &spec.vars.cluster_tld,
        };
        let zone = tidy(self.zone.as_ref().unwrap_or(default_zone));
        let mut faults = Faults::default();
        if !is_domain(&zone) || !is_inside(&domain, &zone) {
            let problem =
                format!("{domain} is not in it; set cluster_tld to the zone, or to a name in it");
            faults.add("dns_zone", problem);
        }
        if !self
            .portal_names
            .iter()
            .all(|it| is_domain(it.strip_prefix("*.").unwrap_or(it)))
        {
            faults.add("portal_names", "list DNS names, such as portal.example.org");
        }
        let can_serve = |name: &String| is_domain(name) && !is_inside(name, &zone);
        if is_file && (self.name_servers.is_empty() || !self.name_servers.iter().all(can_serve)) {
            faults.add("dns_name_servers", "a zone file needs them; list the names, outside the zone, of the servers that will serve it");
        }
        faults.or(())?;
        let service = match self.provider {
            Provider::ZoneFile => Service::ZoneFile {
                path: (self.zone_file.clone()).unwrap_or(format!("dns/{zone}.zone")),
            },
            Provider::Rfc2136 => Service::Rfc2136 {
                server: self
                    .server
                    .as_ref()
                    .context(needed("server"))?
                    .trim()
                    .into(),
                port: self.port.unwrap_or(53),
                key_name: self.key_name.clone().context(needed("key_name"))?,
                key_algorithm: self.key_algorithm.clone().unwrap_or("hmac-sha256".into()),
            },
            Provider::Designate => Service::Designate {
                cloud: self.cloud.clone(),
            },
            Provider::Cloudflare => Service::Cloudflare,
            Provider::Route53 => Service::Route53,
            Provider::Google => Service::Google,
        };
        Ok(Location {
            zone,
            domain,
            service,
        })
    }
}

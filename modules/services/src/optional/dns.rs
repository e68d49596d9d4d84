use muster_protocol::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::context::Context;
use crate::manifest::Manifest;
use crate::service::{Compiled, Service, Switch};
use crate::settings::Line;

pub const DEFAULT_TTL: u32 = 300;

/// The deploy host keeps the records, so they are in no manifest.
pub struct Dns;

/// The cluster's DNS records.
///
/// Any host in the group `dns` switches it on, and these are read from the first one's variables.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// What keeps the zone. `route53` and `google` are for a cluster on their own cloud.
    pub(super) dns_provider: Provider,
    /// The zone that holds the names. By default `cluster_tld`, and for a zone file the cluster's own domain.
    dns_zone: Option<Line>,
    /// How long resolvers keep a record.
    #[schemars(range(min = 60, max = 86400), extend("x-unit" = "seconds"))]
    dns_ttl: u32,
    /// A relative path starts at the environment. By default `dns/ZONE.zone`.
    dns_zone_file: Option<String>,
    /// For a zone file, the servers that will serve it, the primary first.
    #[schemars(extend("x-commas" = true))]
    dns_name_servers: Vec<Line>,
    /// For `rfc2136`, the primary server.
    pub(super) dns_server: Option<Line>,
    /// Its port. By default 53.
    #[schemars(range(min = 1))]
    pub(super) dns_port: Option<u16>,
    /// The name of its TSIG key.
    pub(super) dns_key_name: Option<Line>,
    /// The key, in base64.
    pub(super) dns_key_secret: Option<Secret>,
    /// By default `hmac-sha256`.
    pub(super) dns_key_algorithm: Option<Line>,
    /// For `designate`, an entry of `clouds.yaml`. By default the cluster's.
    dns_cloud: Option<Line>,
    /// An API token that may edit the zone's DNS.
    pub(super) dns_cloudflare_token: Option<Secret>,
    /// The API's address. By default Cloudflare's own.
    dns_cloudflare_url: Option<Line>,
    /// Leave the records at a provider or zone that the inventory no longer names, and forget them. Give it with `-e`.
    dns_forget_previous: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    #[default]
    ZoneFile,
    Rfc2136,
    Designate,
    Cloudflare,
    Route53,
    Google,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dns_provider: Provider::default(),
            dns_zone: None,
            dns_ttl: DEFAULT_TTL,
            dns_zone_file: None,
            dns_name_servers: Vec::new(),
            dns_server: None,
            dns_port: None,
            dns_key_name: None,
            dns_key_secret: None,
            dns_key_algorithm: None,
            dns_cloud: None,
            dns_cloudflare_token: None,
            dns_cloudflare_url: None,
            dns_forget_previous: false,
        }
    }
}

impl Settings {
    /// The module `dns_records` has the same names, without the prefix.
    pub fn arguments(&self) -> Map<String, Value> {
        let variables = json!(self).as_object().cloned().into_iter().flatten();
        variables
            .map(|(name, value)| (name.replacen("dns_", "", 1), value))
            .collect()
    }
}

impl Service for Dns {
    const ROLE: &str = "dns";
    const SWITCH: Switch = Switch::Groups(&["dns"]);
    type Settings = Settings;

    fn compile(_: &Settings, _: &Context, _: &mut Manifest) -> Compiled {
        Ok(())
    }
}

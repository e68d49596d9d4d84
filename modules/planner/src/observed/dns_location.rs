//! Where a cluster's DNS records are kept.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Where the cluster's records are. It is stored in a volume's notes, so that they can be removed once the
/// inventory no longer says where they are. It holds no secret.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Location {
    pub zone: String,
    /// The cluster's own, which names the TXT set that lists its records.
    pub domain: String,
    pub service: Service,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "provider", rename_all = "snake_case")]
pub enum Service {
    ZoneFile {
        path: String,
    },
    Rfc2136 {
        server: String,
        port: u16,
        key_name: String,
        key_algorithm: String,
    },
    Designate {
        /// `None` is the cluster's.
        cloud: Option<String>,
    },
    Cloudflare,
    Route53,
    Google,
}

impl Location {
    /// Whether both hold the same records, whatever key they are reached with.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let without_key = |location: &Self| {
            let mut location = location.clone();
            if let Service::Rfc2136 {
                key_name,
                key_algorithm,
                ..
            } = &mut location.service
            {
                key_name.clear();
                key_algorithm.clear();
            }
            location
        };
        without_key(self) == without_key(other)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the zone {} ", self.zone)?;
        match &self.service {
            Service::ZoneFile { path } => write!(f, "in the file {path}"),
            Service::Rfc2136 { server, .. } => write!(f, "on {server}"),
            Service::Designate { .. } => f.write_str("in Designate"),
            Service::Cloudflare => f.write_str("at Cloudflare"),
            Service::Route53 => f.write_str("in Route 53"),
            Service::Google => f.write_str("in Cloud DNS"),
        }
    }
}

//! Manila's resources, as far as Muster reads them.

use std::net::IpAddr;

use ipnet::IpNet;
use muster_planner::observed::shares::{Access, Client};
use muster_protocol::Secret;
use serde::Deserialize;

use super::client::api::Service::{self, Manila};
use super::mark::METADATA_KEY;
use super::record::Metadata;
use super::resources::Resource;

#[derive(Clone, Deserialize)]
pub struct Share {
    pub id: String,
    pub name: Option<String>,
    project_id: String,
    pub status: String,
    pub size: u32,
    pub share_proto: String,
    pub share_type_name: Option<String>,
    #[serde(default)]
    pub metadata: Metadata,
}

impl Resource for Share {
    const SERVICE: Service = Manila;
    const PATH: &str = "/shares";
    const KEY: &str = "share";
    fn id(&self) -> &str {
        &self.id
    }
    fn mark_text(&self) -> &str {
        self.metadata.get(METADATA_KEY).map_or("", String::as_str)
    }
    fn project(&self) -> Option<&str> {
        Some(&self.project_id)
    }
}

impl Share {
    pub fn is_busy(&self) -> bool {
        ["creating", "extending", "shrinking", "deleting"].contains(&&*self.status)
    }
}

#[derive(Clone, Deserialize)]
pub struct Rule {
    pub id: String,
    access_type: String,
    access_to: String,
    access_level: String,
    pub access_key: Option<Secret>,
    state: String,
    #[serde(default)]
    pub metadata: Metadata,
}

impl Rule {
    /// `None` for a kind of rule that Muster never makes.
    pub fn access(&self) -> Option<Access> {
        let address = self.access_to.parse::<IpAddr>().map(IpNet::from).ok();
        let client = match &*self.access_type {
            "ip" => Client::Addresses(address.or(self.access_to.parse().ok())?),
            "cephx" => Client::CephUser(self.access_to.clone()),
            _ => return None,
        };
        let read_only = self.access_level == "ro";
        Some(Access { client, read_only })
    }

    pub fn is_in_force(&self) -> bool {
        self.state == "active"
    }

    pub fn is_busy(&self) -> bool {
        !self.is_in_force() && self.state != "error"
    }
}

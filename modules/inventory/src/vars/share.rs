use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const HOMES: &str = "/home";

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct ShareVars {
    /// Its identity in the cluster: up to 12 of `a-z`, `0-9` and `_`.
    pub label: String,
    /// In GB. It can grow, and never shrink.
    #[schemars(range(min = 1))]
    #[schemars(extend("x-unit" = "GB"))]
    pub size: Option<u32>,
    /// How a new share is served. Default: `nfs`.
    pub protocol: Option<ShareProtocol>,
    /// The cloud's share type. Default: the cloud's default.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// An existing share network, by name or id, for a type that makes a server for each.
    pub share_network: Option<String>,
    /// The name or id of a share to mount in place of a new one. It is never deleted or resized.
    pub existing: Option<String>,
    /// Where it is mounted. Default: `/LABEL` for `home`, `project` and `scratch`, and otherwise `/mnt/LABEL`.
    pub mount_point: Option<String>,
    /// More options for `mount`.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub mount_options: Vec<String>,
    /// The cluster cannot write to it.
    #[serde(default)]
    pub read_only: bool,
    /// Who may mount it over NFS: addresses, subnets, and the names of networks on which each node's own address is
    /// meant. Default: the addresses from which the nodes reach its server.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub access_to: Vec<String>,
}

impl ShareVars {
    pub(crate) fn mount_point(&self) -> String {
        match (self.mount_point.as_deref().map(str::trim), &*self.label) {
            (Some(given), _) if !given.is_empty() => given.to_owned(),
            (_, label @ ("home" | "project" | "scratch")) => format!("/{label}"),
            (_, label) => format!("/mnt/{label}"),
        }
    }

    pub(crate) fn is_for_homes(&self) -> bool {
        self.mount_point().trim_end_matches('/') == HOMES
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ShareProtocol {
    #[default]
    Nfs,
    Cephfs,
}

impl fmt::Display for ShareProtocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

//! What the `node_routes` module takes.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Check that this node reaches nodes on other networks, with its own address.
///
/// It changes nothing. Check mode looks only for a route.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The nodes to reach.
    pub peers: Vec<Peer>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Peer {
    /// Its name.
    pub host: String,
    /// Its address.
    pub address: IpAddr,
    /// It is not asked for an answer.
    #[serde(default)]
    pub may_be_off: bool,
    /// Its silence is a failure, and not a warning.
    #[serde(default)]
    pub is_needed: bool,
}

impl Request for Args {
    const MODULE: &str = "node_routes";
}

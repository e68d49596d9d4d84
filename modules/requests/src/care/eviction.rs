//! What the watcher on a spot node is told.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

pub const SETTINGS: &str = "/etc/muster/eviction.json";

#[derive(Deserialize, Serialize)]
pub struct Settings {
    pub node: String,
    pub is_in_pool: bool,
    pub cloud: Cloud,
    /// The metadata service.
    pub address: SocketAddr,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cloud {
    Aws,
    Gcp,
    Azure,
}

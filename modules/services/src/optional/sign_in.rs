//! What the portal's hub and `mfa` both give the command `muster`.

use std::net::SocketAddr;

use muster_requests::node_service;
use muster_requests::sign_in::{SETTINGS, Settings};
use serde_json::json;

use crate::context::{Context, Lacks};
use crate::manifest::file;

const PORT: u16 = 6831;

pub fn address(node: &Context) -> Result<SocketAddr, Lacks> {
    Ok(SocketAddr::new(node.control_address()?, PORT))
}

/// It stays when either is switched off.
pub fn settings(node: &Context) -> Result<node_service::Args, Lacks> {
    let cluster = node.cluster()?;
    let settings = Settings {
        cluster_name: cluster.name.clone(),
        state_dir: cluster.state_dir.clone().into(),
        control: address(node)?,
    };
    Ok(node_service::Args {
        name: "sign_in".into(),
        files: vec![file(SETTINGS, json!(settings).to_string())],
        ..Default::default()
    })
}

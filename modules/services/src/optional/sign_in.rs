//! What the portal's hub, `directory` and `mfa` share.

use std::net::SocketAddr;

use muster_requests::directory::Signup;
use muster_requests::node_service;
use muster_requests::sign_in::{SETTINGS, Settings};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::context::{Context, Lacks};
use crate::manifest::file;
use crate::ports::Port;
use crate::settings::Line;

const PORT: u16 = Port::SignIn as u16;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Joining {
    /// Who can join: with `closed` nobody, with `invite` whoever has a link, and with `approve` also whoever an admin approves.
    pub directory_signup: Signup,
    /// The users who invite, approve and lock people in the portal, and put them into projects.
    #[schemars(extend("x-commas" = true))]
    pub directory_admins: Vec<Line>,
}

pub fn address(node: &Context) -> Result<SocketAddr, Lacks> {
    Ok(SocketAddr::new(node.control_address()?, PORT))
}

/// It stays when they are switched off.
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

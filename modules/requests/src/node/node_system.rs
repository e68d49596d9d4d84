//! What the `node_system` module takes.

use std::collections::BTreeMap;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Prepare the distribution for the other roles.
///
/// It keeps automatic updates away from what jobs run on. On Rocky Linux and AlmaLinux it also sets up repositories,
/// SELinux and firewalld. It only adds. SELinux and firewalld are left off where they are off.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Packages that the rest needs.
    #[serde(default)]
    pub packages: Vec<String>,
    /// The ids of the distribution's repositories to enable, where the node has them.
    #[serde(default)]
    pub repositories: Vec<String>,
    /// Module streams to enable, each `NAME:STREAM`.
    #[serde(default)]
    pub streams: Vec<String>,
    /// SELinux booleans to switch on.
    #[serde(default)]
    pub booleans: Vec<String>,
    /// SELinux domains whose denials are only logged.
    #[serde(default)]
    pub permissive: Vec<String>,
    /// Folders, each with the folder whose SELinux labels it is to have.
    #[serde(default)]
    pub labelled_like: BTreeMap<String, String>,
    /// The addresses from which firewalld accepts everything.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub trusted: Vec<IpAddr>,
    /// firewalld's services to open to everybody.
    #[serde(default)]
    pub open: Vec<String>,
    /// The profile of authselect to choose.
    pub auth_profile: Option<String>,
}

impl Request for Args {
    const MODULE: &str = "node_system";
}

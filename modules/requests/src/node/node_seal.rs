//! What the `node_seal` module takes.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Remove a node's identity and secrets, so that an image can be made of it.
///
/// It runs only on the node of `image_builder`, and nobody can log in to that afterwards.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The account that cloud-init made, and makes again on each node.
    pub admin_user: String,
    /// Its home.
    pub admin_home: PathBuf,
    /// Units that start only once the roles have configured them.
    #[serde(default)]
    pub disable: Vec<String>,
}

impl Request for Args {
    const MODULE: &str = "node_seal";
}

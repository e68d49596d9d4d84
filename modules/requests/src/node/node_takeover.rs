//! What the `node_takeover` module takes.

use std::collections::BTreeSet;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// It says where the node has the homes, if that is not `/home`.
pub const HOMES_FILE: &str = "/etc/muster/homes";

/// Mark an existing machine as a cluster's.
///
/// It refuses a machine on which the cluster would hide files or end jobs. What the cluster will take over there is
/// reported as harmful changes, and a copy of the settings that it replaces is kept for `node_release`.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The cluster's name and id, in words.
    pub cluster: String,
    /// The machine's name in the inventory.
    pub host: String,
    /// Its full name in the cluster.
    pub fqdn: String,
    /// Where the other nodes reach it.
    pub address: IpAddr,
    /// The host that has the cluster's state. It cannot change later.
    pub control: String,
    /// The host that has the shared folders. It cannot change later.
    pub file_server: String,
    /// Where it is to have the homes.
    pub homes: String,
    /// The folders on which a share is to be mounted.
    #[serde(default)]
    pub shares: Vec<String>,
    /// Where it is to keep data.
    #[serde(default)]
    pub volumes: Vec<Volume>,
    /// The names of the cluster's users.
    #[serde(default)]
    pub users: BTreeSet<String>,
    /// For control, all of the cluster's existing machines. It warns of one that leaves this list and is not in the next.
    #[serde(default)]
    pub machines: BTreeSet<String>,
    /// Those that are being released.
    #[serde(default)]
    pub released: BTreeSet<String>,
    /// It is to run Slurm's database.
    #[serde(default)]
    pub has_database: bool,
    /// It is to serve NFS.
    #[serde(default)]
    pub serves_files: bool,
    /// Users are to log in only with a job, or not at all.
    #[serde(default)]
    pub limits_logins: bool,
    /// Users may go on logging in with a password.
    #[serde(default)]
    pub takes_passwords: bool,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Volume {
    /// Its folder.
    pub mount_point: String,
    /// Its disk, which is formatted if it is blank. Without one it is a plain folder.
    #[serde(default)]
    pub device: Option<String>,
}

impl Request for Args {
    const MODULE: &str = "node_takeover";
}

pub fn cluster_title(name: &str, id: &str) -> String {
    format!("{name} (id {id})")
}

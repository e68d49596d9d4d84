//! What the command `muster`, slapd and sssd know of the cluster's own directory.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const SETTINGS: &str = "/etc/muster/directory.json";
pub const BASE: &str = "dc=muster";
/// Only root on control can reach it, and only there does slapd check a password.
pub const LOCAL_URI: &str = "ldapi://%2Frun%2Fmuster-directory%2Fsocket";
/// Above the ids that distributions and systemd give out, and below the subordinate ids.
pub const IDS: Range<u32> = 70_000..100_000;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Signup {
    #[default]
    Closed,
    Invite,
    Approve,
}

#[derive(Deserialize, Serialize)]
pub struct Settings {
    /// The portal's.
    pub url: String,
    pub signup: Signup,
    /// Each with its gid.
    pub projects: BTreeMap<String, u32>,
    /// The names to which the inventory gives something.
    pub reserved: BTreeSet<String>,
}

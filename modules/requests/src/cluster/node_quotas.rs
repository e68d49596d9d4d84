//! What the `node_quotas` module takes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Set the quotas of the homes and of the projects' folders.
///
/// It runs where their volumes are, which must have XFS. `/etc/fstab` must mount the homes with `usrquota`, and the
/// projects with `prjquota`. A volume that is mounted without is mounted anew, which no job may be using.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// Where the homes' volume is mounted.
    pub homes: Option<String>,
    /// In GB, for every user who is not in `users`.
    pub default: Option<u32>,
    /// In GB, by uid. 0 is no limit.
    #[serde(default)]
    pub users: BTreeMap<String, u32>,
    /// Where the projects' volume is mounted.
    pub project_folders: Option<String>,
    /// In GB, by the name of the group and its folder.
    #[serde(default)]
    pub projects: BTreeMap<String, u32>,
    /// Go on although jobs may end.
    #[serde(default)]
    pub end_jobs: bool,
}

impl Request for Args {
    const MODULE: &str = "node_quotas";
}

pub const HOMES_OPTION: &str = "usrquota";
pub const PROJECTS_OPTION: &str = "prjquota";
/// At the top of each volume, so that it follows the volume. It has the quotas that Muster has set there.
pub const RECORD: &str = ".muster-quotas.json";

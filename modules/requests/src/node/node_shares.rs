//! What the `node_shares` module takes.

use std::collections::BTreeMap;

use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;
use crate::node_service::Mount;
use crate::text::is_plain;

/// It holds each job's `/tmp`.
pub const JOB_FOLDERS: &str = "/var/spool/jobs";

/// It has a `Scratch`, on a node that makes a file system there at each boot.
pub const SCRATCH_SETTINGS: &str = "/etc/muster/scratch.json";

const SYSTEM_TREES: [&str; 13] = [
    "bin", "boot", "dev", "etc", "exports", "lib", "lib64", "proc", "root", "run", "sbin", "sys",
    "tmp",
];

const SYSTEM_FOLDERS: [&str; 7] = [
    "/", "/home", "/usr", "/usr/bin", "/usr/lib", "/var", "/var/lib",
];

/// Mount the cluster's shared volumes, and a site's own shares.
///
/// One that is no longer listed is unmounted; nothing in it is deleted. The others are not touched.
/// A share is saved for the next boot only once it has mounted.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The cluster's own, as `muster_node.shares` has them.
    #[serde(default)]
    pub own: Vec<Mount>,
    /// Those of `cluster_shares`, of which one may hold the homes.
    #[serde(default)]
    pub of_cloud: Vec<Share>,
    /// Existing shares.
    #[serde(default)]
    pub shares: Vec<Share>,
    /// The client's packages, by type of share.
    #[serde(default)]
    pub packages: BTreeMap<String, Vec<String>>,
    /// This is the file server, which lets every user write in the cluster's own `/scratch`.
    #[serde(default)]
    pub is_server: bool,
    /// Keep the jobs' `/tmp` on the flavor's ephemeral disk, where there is one.
    #[serde(default)]
    pub runs_jobs: bool,
    /// The disks that are formatted for the jobs' `/tmp`.
    #[serde(default)]
    pub scratch: Scratch,
    /// End this node's jobs if a share is to go or change. Otherwise that is refused while they run.
    #[serde(default)]
    pub end_jobs: bool,
}

impl Request for Args {
    const MODULE: &str = "node_shares";
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Scratch {
    /// All unused disks that the cloud says are ephemeral.
    pub ephemeral_disks: bool,
    /// In their place, a volume that was made for this.
    pub volume_id: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct Share {
    /// The mount point.
    pub path: String,
    /// The protocol.
    #[serde(rename = "type", default)]
    pub kind: Kind,
    /// `SERVER:/PATH`; for CephFS, the monitors joined by commas; for Lustre, `MGS@NET:/NAME`.
    pub source: String,
    /// More options for `mount`. It has `nodev` and `nosuid` unless they say otherwise.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    pub options: Vec<String>,
    /// For CephFS, the client's name without `client.`.
    pub user: Option<String>,
    /// Its key.
    pub key: Option<Secret>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Nfs,
    Cephfs,
    Lustre,
}

impl Share {
    /// The mount point, in its one spelling.
    pub fn path(&self) -> String {
        format!(
            "/{}",
            Vec::from_iter(self.path.trim().split('/').filter(|it| !it.is_empty())).join("/")
        )
    }
}

pub fn check(args: &Args, faults: &mut Faults) {
    for (index, share) in args.shares.iter().enumerate() {
        let mut fault =
            |key: &str, problem: &str| faults.add(format!("nfs_shares[{index}].{key}"), problem);
        let (path, parts) = (
            share.path(),
            Vec::from_iter(share.path.trim().split('/').filter(|it| !it.is_empty())),
        );
        let mut others = (args.own.iter().map(|it| it.path.clone()))
            .chain(args.of_cloud.iter().map(Share::path))
            .chain(args.shares[..index].iter().map(Share::path));
        if !share.path.trim().starts_with('/')
            || !parts
                .iter()
                .all(|it| is_plain(it, "-_.") && !it.starts_with('.'))
        {
            fault(
                "path",
                "use an absolute path of letters, digits, dots, hyphens and underscores",
            );
        } else if SYSTEM_FOLDERS.contains(&&*path) || SYSTEM_TREES.contains(&parts[0]) {
            fault(
                "path",
                "a share there would hide the system's files; use a folder of its own, or home_share or cluster_shares for the homes",
            );
        } else if others.any(|it| it == path) {
            fault("path", "another share is mounted there; keep one");
        }
        if !share.source.contains(":/") || !is_plain(share.source.trim(), "-_.:/[],@") {
            fault("source", "write it as SERVER:/PATH");
        }
        if !share.options.iter().all(|it| is_plain(it.trim(), "-_=.:/")) {
            fault("options", "list options such as ro, without spaces");
        }
        let has_identity =
            share.user.as_ref().is_some_and(|it| is_plain(it, "-_.")) && share.key.is_some();
        match share.kind {
            Kind::Cephfs if !has_identity => {
                fault("user", "CephFS needs the client's name, and its `key`")
            }
            Kind::Nfs | Kind::Lustre if share.user.is_some() || share.key.is_some() => {
                fault("user", "only CephFS takes `user` and `key`")
            }
            _ => {}
        }
    }
}

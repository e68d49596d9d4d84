//! The `node_shares` module.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use muster_protocol::{Module, Nothing, Program, Secret, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::faults::Faults;
use crate::node_service::NodeService;
use crate::node_service::args::{self as service, File, Mount};
use crate::system::mounts;
use crate::text::is_plain;

/// It holds each job's `/tmp`.
pub const JOB_FOLDERS: &str = "/var/spool/jobs";
const EPHEMERAL: &str = "/dev/disk/by-label/ephemeral0";
const SCRATCH: &str = "/scratch";
const KEYS: &str = "/etc/muster/ceph";
/// The owner's name in `/etc/fstab`.
const OWNER: &str = "nfs";
const SYSTEM_TREES: [&str; 13] = [
    "bin", "boot", "dev", "etc", "exports", "lib", "lib64", "proc", "root", "run", "sbin", "sys",
    "tmp",
];
const SYSTEM_FOLDERS: [&str; 7] = [
    "/", "/home", "/usr", "/usr/bin", "/usr/lib", "/var", "/var/lib",
];

pub struct NodeShares;

/// Mount the cluster's shared volumes, and a site's own shares.
///
/// One that is no longer listed is unmounted; nothing in it is deleted. The others are not touched.
/// A share is saved for the next boot only once it has mounted.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The cluster's own, as `muster_node.shares` has them.
    #[serde(default)]
    own: Vec<Mount>,
    /// Existing shares.
    #[serde(default)]
    shares: Vec<Share>,
    /// The client's packages, by type of share.
    #[serde(default)]
    packages: BTreeMap<String, Vec<String>>,
    /// This is control, which lets every user write in the cluster's own `/scratch`.
    #[serde(default)]
    is_server: bool,
    /// Keep the jobs' `/tmp` on the flavor's ephemeral disk, where there is one.
    #[serde(default)]
    runs_jobs: bool,
    /// End this node's jobs if a share is to go or change. Otherwise that is refused while they run.
    #[serde(default)]
    end_jobs: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Share {
    /// The mount point.
    path: String,
    /// The protocol.
    #[serde(rename = "type", default)]
    kind: Kind,
    /// `SERVER:/PATH`; for CephFS, the monitors joined by commas; for Lustre, `MGS@NET:/NAME`.
    source: String,
    /// More options for `mount`. It has `nodev` and `nosuid` unless they say otherwise.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    options: Vec<String>,
    /// For CephFS, the client's name without `client.`.
    user: Option<String>,
    /// Its key.
    key: Option<Secret>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Nfs,
    Cephfs,
    Lustre,
}

impl Module for NodeShares {
    const NAME: &str = "node_shares";
    const EXAMPLES: &str = r#"
- name: Mount a site's software
  muster.hpc.node_shares:
    own: "{{ muster_node.shares }}"
    shares:
      - {path: /apps, source: "files.example.org:/apps", options: [ro]}
    packages: {nfs: [nfs-common]}
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        check(&args)?;
        let opens_scratch = args.is_server && args.own.iter().any(|it| it.path == SCRATCH);
        let mut mounts = args.own;
        mounts.extend(args.shares.iter().map(Share::mount));
        let had_disk = mounts::source_at(JOB_FOLDERS)?.is_some();
        if args.runs_jobs && (had_disk || !has_job_folders()) {
            mounts.extend(ephemeral_disk(task)?);
        }
        mounts.sort_by(|a, b| a.path.cmp(&b.path));
        let packages = mounts
            .iter()
            .filter_map(|it| args.packages.get(&it.kind))
            .flatten()
            .cloned()
            .collect();
        let keys = |files| service::Args {
            name: "share_keys".into(),
            files,
            ..Default::default()
        };
        let (wanted_keys, old_keys) = key_files(&args.shares);
        NodeService::run(keys(wanted_keys), task)?;
        NodeService::run(
            service::Args {
                name: OWNER.into(),
                packages,
                mounts,
                end_jobs: args.end_jobs,
                ..Default::default()
            },
            task,
        )?;
        NodeService::run(keys(old_keys), task)?;
        if !had_disk && mounts::source_at(JOB_FOLDERS)?.is_some() {
            // It makes its folder there only when it starts. A new node has no such unit yet.
            Program::new("systemctl")
                .args(["try-restart", "slurmd"])
                .output()?;
        }
        // Any other mode is the admin's.
        if opens_scratch
            && fs::metadata(SCRATCH).is_ok_and(|it| it.permissions().mode() & 0o7777 == 0o755)
            && !task.check_mode
        {
            fs::set_permissions(SCRATCH, fs::Permissions::from_mode(0o1777))?;
            task.change();
        }
        Ok(Nothing {})
    }
}

fn check(args: &Args) -> Result<()> {
    let mut faults = Faults::default();
    for (index, share) in args.shares.iter().enumerate() {
        let mut fault =
            |key: &str, problem: &str| faults.add(format!("nfs_shares[{index}].{key}"), problem);
        let (path, parts) = (
            share.path(),
            Vec::from_iter(share.path.trim().split('/').filter(|it| !it.is_empty())),
        );
        let mut others = (args.own.iter().map(|it| it.path.clone()))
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
                "a share there would hide the system's files; use a folder of its own, or home_share for the homes",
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
    faults.into_result(NodeShares::NAME)
}

impl Share {
    fn path(&self) -> String {
        format!(
            "/{}",
            Vec::from_iter(self.path.trim().split('/').filter(|it| !it.is_empty())).join("/")
        )
    }

    fn key_file(&self) -> String {
        format!("{KEYS}/{}", self.path()[1..].replace('/', "+"))
    }

    fn mount(&self) -> Mount {
        let (kind, own) = match self.kind {
            Kind::Nfs => ("nfs", vec!["hard".into()]),
            Kind::Lustre => ("lustre", vec!["flock".into()]),
            Kind::Cephfs => {
                let user = self.user.as_deref().unwrap_or_default();
                (
                    "ceph",
                    vec![
                        format!("name={user}"),
                        format!("secretfile={}", self.key_file()),
                    ],
                )
            }
        };
        let common = ["nodev", "nosuid", "_netdev"].map(String::from).into_iter();
        Mount {
            path: self.path(),
            source: Some(self.source.trim().to_owned()),
            volume_id: None,
            kind: kind.into(),
            options: common
                .chain(own)
                .chain(self.options.iter().map(|it| it.trim().into()))
                .collect(),
        }
    }
}

/// Those that the shares need, and those that go once their shares have.
fn key_files(shares: &[Share]) -> (Vec<File>, Vec<File>) {
    let wanted = shares.iter().filter_map(|it| {
        Some(File::new(
            it.key_file(),
            it.key.as_ref()?.expose().trim(),
            0o600,
        ))
    });
    let (files, mut old) = (Vec::from_iter(wanted), Vec::new());
    for found in fs::read_dir(KEYS)
        .into_iter()
        .flatten()
        .flatten()
        .map(|it| it.path())
    {
        if files.iter().all(|it| it.path != found) {
            old.push(File::absent(found));
        }
    }
    (files, old)
}

/// A mount would hide them from their jobs.
fn has_job_folders() -> bool {
    let mut of_nodes = fs::read_dir(JOB_FOLDERS).into_iter().flatten().flatten();
    of_nodes.any(|it| fs::read_dir(it.path()).is_ok_and(|mut jobs| jobs.next().is_some()))
}

/// Nova formats it as FAT unless told otherwise, which has no owners. Only an empty one is formatted anew.
fn ephemeral_disk(task: &mut Task) -> Result<Option<Mount>> {
    if !Path::new(EPHEMERAL).exists() {
        return Ok(None);
    }
    let kind = Program::new("blkid")
        .args(["--probe", "--match-tag=TYPE", "--output=value", EPHEMERAL])
        .run()?;
    if kind.trim() == "vfat" {
        // cloud-init mounts it there.
        let is_empty = mounts::holds_device(Path::new("/mnt"), Path::new(EPHEMERAL))
            && fs::read_dir("/mnt")?.next().is_none();
        if !is_empty {
            task.warn("The ephemeral disk is FAT, and is not known to be empty, so jobs' /tmp is on the root disk.");
            return Ok(None);
        }
        task.change_text(EPHEMERAL, "vfat\n", "ext4\n");
        if !task.check_mode {
            let device = fs::canonicalize(EPHEMERAL)?;
            Program::new("umount")
                .arg("--all-targets")
                .arg(&device)
                .run()?;
            Program::new("mkfs.ext4")
                .args(["-qF", "-L", "ephemeral0"])
                .arg(&device)
                .run()?;
            Program::new("udevadm").arg("settle").output().ok();
        }
    }
    Ok(Some(Mount {
        path: JOB_FOLDERS.into(),
        source: Some(EPHEMERAL.into()),
        volume_id: None,
        kind: "auto".into(),
        options: vec!["nodev".into(), "nosuid".into()],
    }))
}

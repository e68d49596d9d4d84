//! The `node_shares` module.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_service::{self, File, Mount};
use muster_requests::node_shares::{Args, JOB_FOLDERS, Kind, Share, check};

use crate::system::mounts::fstab::{self, Line};
use crate::system::mounts::{self, mount_points};
use crate::system::service::{self, Prepared, Stops};
use crate::system::systemd::Status;

const EPHEMERAL: &str = "/dev/disk/by-label/ephemeral0";
const SCRATCH: &str = "/scratch";
const KEYS: &str = "/etc/muster/ceph";
/// The owner's name in `/etc/fstab`.
const OWNER: &str = "nfs";

pub struct NodeShares;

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
        Faults::of(&args, check).into_result(Self::NAME)?;
        let opens_scratch = args.is_server && args.own.iter().any(|it| it.path == SCRATCH);
        let mut mounts = args.own;
        mounts.extend(args.shares.iter().map(mount));
        let earlier = fstab::lines_of(&fs::read_to_string("/etc/fstab").unwrap_or_default(), OWNER);
        let paths = Vec::from_iter(mounts.iter().map(|it| it.path.clone()));
        let had_disk = mounts::source_at(JOB_FOLDERS)?.is_some();
        let disk = match args.runs_jobs && (had_disk || !has_job_folders()) {
            true => ephemeral_disk(had_disk, task)?,
            false => Disk::Unusable,
        };
        mounts.extend((disk != Disk::Unusable).then(job_folders));
        mounts.sort_by(|a, b| a.path.cmp(&b.path));
        let packages = mounts
            .iter()
            .filter_map(|it| args.packages.get(&it.kind))
            .flatten()
            .cloned()
            .collect();
        let keys = |files| node_service::Args {
            name: "share_keys".into(),
            files,
            ..Default::default()
        };
        let shares = node_service::Args {
            name: OWNER.into(),
            packages,
            mounts,
            end_jobs: args.end_jobs,
            ..Default::default()
        };
        let shares = Prepared::new(shares, Stops::AreHarmful, task)?;
        if disk == Disk::ToFormat {
            format_ephemeral_disk(task)?;
        }
        let (wanted_keys, old_keys) = key_files(&args.shares);
        service::converge(keys(wanted_keys), task)?;
        shares.apply(task)?;
        if !task.check_mode {
            guard_mount_points(&earlier, &paths);
        }
        service::converge(keys(old_keys), task)?;
        // slurmd makes its folder there only when it starts.
        if !had_disk && disk != Disk::Unusable && Status::of("slurmd")?.is_running() {
            task.record(Verb::Restart.of("slurmd"));
            if !task.check_mode {
                Program::new("systemctl")
                    .args(["try-restart", "slurmd"])
                    .output()?;
            }
        }
        // Any other mode is the admin's.
        if opens_scratch
            && fs::metadata(SCRATCH).is_ok_and(|it| it.permissions().mode() & 0o7777 == 0o755)
        {
            task.record_text(Verb::Update.of(SCRATCH), "0755\n", "1777\n");
            if !task.check_mode {
                fs::set_permissions(SCRATCH, fs::Permissions::from_mode(0o1777))?;
            }
        }
        Ok(Nothing {})
    }
}

/// One inside another share is on a server, and is left alone.
fn guard_mount_points(earlier: &[Line], paths: &[String]) {
    let is_nested = |path: &str| {
        paths
            .iter()
            .any(|other| other != path && Path::new(path).starts_with(other))
    };
    let all = earlier.iter().map(|it| &it.path).chain(paths);
    for path in all.filter(|path| !is_nested(path) && *path != JOB_FOLDERS) {
        mount_points::set_immutable(path, paths.contains(path));
    }
}

fn key_file(share: &Share) -> String {
    format!("{KEYS}/{}", share.path()[1..].replace('/', "+"))
}

fn mount(share: &Share) -> Mount {
    let (kind, own) = match share.kind {
        Kind::Nfs => ("nfs", vec!["hard".into()]),
        Kind::Lustre => ("lustre", vec!["flock".into()]),
        Kind::Cephfs => {
            let user = share.user.as_deref().unwrap_or_default();
            (
                "ceph",
                vec![
                    format!("name={user}"),
                    format!("secretfile={}", key_file(share)),
                ],
            )
        }
    };
    let common = ["nodev", "nosuid", "_netdev"].map(String::from).into_iter();
    Mount {
        path: share.path(),
        source: Some(share.source.trim().to_owned()),
        volume_id: None,
        kind: kind.into(),
        options: common
            .chain(own)
            .chain(share.options.iter().map(|it| it.trim().into()))
            .collect(),
    }
}

/// Those that the shares need, and those that go once their shares have.
fn key_files(shares: &[Share]) -> (Vec<File>, Vec<File>) {
    let wanted = shares.iter().filter_map(|it| {
        Some(File::new(
            key_file(it),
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

#[derive(PartialEq)]
enum Disk {
    Unusable,
    ToFormat,
    Ready,
}

/// Nova formats it as FAT unless told otherwise, which has no owners. Only an empty one is formatted anew.
fn ephemeral_disk(is_mounted: bool, task: &mut Task) -> Result<Disk> {
    if !Path::new(EPHEMERAL).exists() {
        return Ok(Disk::Unusable);
    }
    if is_mounted {
        return Ok(Disk::Ready);
    }
    let kind = Program::new("blkid")
        .args(["--probe", "--match-tag=TYPE", "--output=value", EPHEMERAL])
        .run()?;
    if kind.trim() != "vfat" {
        return Ok(Disk::Ready);
    }
    // cloud-init mounts it there.
    if mounts::holds_device(Path::new("/mnt"), Path::new(EPHEMERAL))
        && fs::read_dir("/mnt")?.next().is_none()
    {
        return Ok(Disk::ToFormat);
    }
    task.warn("The ephemeral disk is FAT, and is not known to be empty, so jobs' /tmp is on the root disk.");
    Ok(Disk::Unusable)
}

fn format_ephemeral_disk(task: &mut Task) -> Result<()> {
    task.record_text(Verb::Format.of("the ephemeral disk"), "vfat\n", "ext4\n");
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
    Ok(())
}

fn job_folders() -> Mount {
    Mount {
        path: JOB_FOLDERS.into(),
        source: Some(EPHEMERAL.into()),
        options: vec!["nodev".into(), "nosuid".into()],
        ..Mount::default()
    }
}

//! The `node_shares` module.

mod job_folders;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::node_service::{self, File, Mount};
use muster_requests::node_shares::{Args, Kind, Share, check};

use crate::system::mounts::SHARES;
use crate::system::service::{self, Prepared, Stops};
use job_folders::Disk;

const SCRATCH: &str = "/scratch";
const KEYS: &str = "/etc/muster/ceph";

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
        let shares = [&args.of_cloud[..], &args.shares].concat();
        let (wanted_keys, old_keys) = key_files(&shares);
        let mut mounts = args.own.clone();
        mounts.extend(args.of_cloud.iter().map(mount));
        let is_scratch =
            |it: &Mount| it.path == SCRATCH && !it.options.iter().any(|option| option == "ro");
        let opens_scratch = args.is_server && mounts.iter().any(is_scratch);
        mounts.extend(args.shares.iter().map(mount));
        let disk = Disk::choose(&args, task)?;
        mounts.extend(disk.mount());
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
            name: SHARES.into(),
            packages,
            mounts,
            end_jobs: args.end_jobs,
            ..Default::default()
        };
        let shares = Prepared::new(shares, Stops::AreHarmful, task)?;
        let is_another_disk = disk.prepare(&args, task)?;
        service::converge(keys(wanted_keys), task)?;
        shares.apply(task)?;
        service::converge(keys(old_keys), task)?;
        if is_another_disk {
            job_folders::restart_slurmd(task)?;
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

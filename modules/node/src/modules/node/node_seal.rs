//! The `node_seal` module.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_seal::Args;

use crate::system::packages;

const BUILDER: &str = "image-builder";

/// Each is a folder, and the start of the names that go from it.
const OF_THIS_NODE: [(&str, &str); 21] = [
    ("/etc", "hostname"),
    ("/etc", "gshadow-"),
    ("/etc", "shadow-"),
    ("/etc/munge", ""),
    ("/etc/muster", "generation"),
    ("/etc/netplan", "50-cloud-init"),
    ("/etc/ssh", "ssh_host_"),
    ("/etc/sudoers.d", "90-cloud-init-users"),
    ("/etc/systemd/network", "10-cloud-init"),
    ("/root", ".ansible"),
    ("/root", ".bash_history"),
    ("/root", ".ssh"),
    ("/tmp", ""),
    ("/var/cache", "muster"),
    ("/var/lib/cloud", "data"),
    ("/var/lib/cloud", "instance"),
    ("/var/lib/dbus", "machine-id"),
    ("/var/lib/dhcp", ""),
    ("/var/lib/systemd", "credential.secret"),
    ("/var/lib/systemd", "random-seed"),
    ("/var/log/journal", ""),
];

pub struct NodeSeal;

impl Module for NodeSeal {
    const NAME: &str = "node_seal";
    const EXAMPLES: &str = "
- name: Seal the node
  muster.hpc.node_seal:
    admin_user: muster
    admin_home: /var/lib/muster
    disable: [slurmd]
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let uname = rustix::system::uname();
        let name = uname.nodename().to_string_lossy();
        ensure!(
            name.split('.').next() == Some(BUILDER),
            "{name} is not the node that an image is built on, and stays as it is"
        );
        task.record(Verb::Remove.of("the node's identity and secrets"));
        if task.check_mode {
            return Ok(Nothing {});
        }
        for unit in &args.disable {
            // One that the image lacks is as good as disabled.
            Program::new("systemctl")
                .args(["disable", "--now", "--", unit])
                .output()?;
        }
        // Both would write again as the node stops.
        Program::new("systemctl")
            .args(["stop", "systemd-random-seed"])
            .output()?;
        Program::new("journalctl").arg("--relinquish-var").run()?;
        packages::forget_downloads()?;
        Program::new("userdel")
            .args(["--force", "--", &args.admin_user])
            .run()?;
        remove(&args.admin_home)?;
        for (folder, start) in OF_THIS_NODE {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let mut own = entries.filter(|it| it.file_name().to_string_lossy().starts_with(start));
            own.try_for_each(|it| remove(&it.path()))?;
        }
        empty_files(Path::new("/var/log"))?;
        let hosts = fs::read_to_string("/etc/hosts")?;
        fs::write(
            "/etc/hosts",
            String::from_iter(
                hosts
                    .split_inclusive('\n')
                    .filter(|it| !it.contains(BUILDER)),
            ),
        )?;
        // Empty, not absent: absent means "first boot", which enables every unit again.
        Program::new("umount").arg("/etc/machine-id").output()?;
        fs::write("/etc/machine-id", "")?;
        rustix::fs::sync();
        Ok(Nothing {})
    }
}

fn remove(path: &Path) -> Result<()> {
    Program::new("rm")
        .args(["--recursive", "--force", "--one-file-system", "--"])
        .arg(path)
        .run()
        .map(drop)
}

/// Daemons expect their logs' files and folders to be there.
fn empty_files(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let (kind, path) = entry.and_then(|it| Ok((it.file_type()?, it.path())))?;
        if kind.is_dir() {
            empty_files(&path)?;
        } else if kind.is_file() {
            fs::write(&path, "").with_context(|| format!("cannot empty {}", path.display()))?;
        }
    }
    Ok(())
}

//! The `node_takeover` module.

use std::fs::{self, DirBuilder};
use std::net::UdpSocket;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::nfs_exports;
use muster_requests::node_takeover::Args;

use super::node_volumes;
use crate::system::host::machine;
use crate::system::host::takeover::{self, ORIGINALS, Record};
use crate::system::mounts::fstab::Line;
use crate::system::mounts::{self, devices};

const MUNGE_KEY: &str = "/etc/munge/munge.key";
const CLUSTERS_HOST_KEY: &str = "/etc/ssh/muster_host_key";
const SLURM: &str = "/etc/slurm";
const REPLACED: [&str; 5] = [
    MUNGE_KEY,
    SLURM,
    "/etc/chrony/chrony.conf",
    "/etc/chrony.conf",
    "/etc/pam.d/sshd",
];
const DATABASES: &str = "/var/lib/mysql";
const SERVERS_OWN_DATABASES: [&str; 4] = ["lost+found", "mysql", "performance_schema", "sys"];

pub struct NodeTakeover;

impl Module for NodeTakeover {
    const NAME: &str = "node_takeover";
    const EXAMPLES: &str = "
- name: See what a cluster would take over
  muster.hpc.node_takeover:
    cluster: hpc (id hpc)
    host: node1
    fqdn: node1.example.org
    address: 192.0.2.11
    control: head
    file_server: head
    homes: /cluster/home
  check_mode: true
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let before = takeover::record_of(&args.cluster)?;
        ensure!(
            before.is_some() || !Path::new(CLUSTERS_HOST_KEY).exists(),
            "it is a node that Muster has made for another cluster; take it out of this inventory"
        );
        Faults::of(&args, check).into_result(Self::NAME)?;
        before.iter().try_for_each(|it| check_unmoved(it, &args))?;
        let mut taken = if before.is_none() {
            of_new_machine(&args)?
        } else {
            Vec::new()
        };
        for device in &args.devices {
            if node_volumes::is_blank(&devices::of_volume(device)?)? {
                taken.push(format!("{device}, which is blank and is formatted"));
            }
        }
        let changes = Vec::from_iter(taken.iter().map(|it| Verb::TakeOver.of(it)));
        changes.iter().try_for_each(|it| task.permit(it))?;
        changes.into_iter().for_each(|it| task.record(it));
        if before.is_none() && !task.check_mode {
            keep_originals()?;
            let Args {
                cluster,
                control,
                file_server,
                host,
                ..
            } = args;
            takeover::file().write(&Record {
                cluster,
                control,
                file_server,
                own_name: own_name(&host),
            })?;
        }
        Ok(Nothing {})
    }
}

/// A cloud's volumes would follow, but a machine's folders stay where they are.
fn check_unmoved(record: &Record, args: &Args) -> Result<()> {
    for (group, was, is, folder) in [
        ("control", &record.control, &args.control, "/var/lib/state"),
        (
            "nfs_server",
            &record.file_server,
            &args.file_server,
            "/exports",
        ),
    ] {
        ensure!(
            was == is,
            "group {group}: the cluster's files are on {was}, and {is} would start without them. Set it back; \
             or release the cluster, copy {folder} to {is}, and run site.yml"
        );
    }
    Ok(())
}

fn check(args: &Args, faults: &mut Faults) {
    let name = machine::hostname();
    let name = name.split('.').next().unwrap_or_default();
    if name != args.host {
        faults.add("inventory_hostname", format!("the machine calls itself {name}, and Slurm needs the same name here; rename one of the two"));
    }
    if UdpSocket::bind((args.address, 0)).is_err() {
        faults.add("ansible_host", format!(
            "the machine does not have the address {}; give the one at which the other nodes reach it as node_interfaces: [{{fixed_ip: {{ip_address: ADDRESS}}}}]",
            args.address
        ));
    }
    let table = fs::read_to_string("/etc/fstab").unwrap_or_default();
    let own = Vec::from_iter(
        table
            .lines()
            .filter_map(Line::parse)
            .filter(Line::is_musters),
    );
    let is_plain_folder = |line: &Line| line.source == line.path;
    let is_in_share = |path: &str| {
        own.iter()
            .any(|line| !is_plain_folder(line) && Path::new(path).starts_with(&line.path))
    };
    for path in args.mount_points.iter().filter(|path| !is_in_share(path)) {
        let is_anothers_mount = own.iter().all(|line| line.path != *path)
            && mounts::source_at(path).is_ok_and(|it| it.is_some());
        if is_anothers_mount || names_in(path).iter().any(|name| name != "lost+found") {
            let variable = if *path == args.homes {
                "home_mount_point"
            } else {
                "node_volumes or nfs_shares"
            };
            faults.add(variable, format!("{path} is in use, and a mount there would hide its files; choose another folder, or empty it"));
        }
    }
}

fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|it| it.file_name().to_string_lossy().into_owned())
        .collect()
}

/// Each phrase follows "take over".
fn of_new_machine(args: &Args) -> Result<Vec<String>> {
    let has_jobs = names_in("/proc")
        .iter()
        .any(|it| fs::read(format!("/proc/{it}/comm")).is_ok_and(|name| name == b"slurmstepd\n"));
    ensure!(
        !has_jobs,
        "another Slurm has jobs here; drain it there, and run again when they have ended"
    );
    let has_slurm =
        Path::new(SLURM).join("slurm.conf").exists() || Path::new("/run/slurm/conf").exists();
    let takes_passwords = takeover::sshd_settings("passwordauthentication")? == ["yes"];
    let fqdn = Program::new("hostname")
        .arg("--fqdn")
        .run()
        .unwrap_or_default();
    let fqdn = fqdn.trim();
    let mut databases = names_in(DATABASES);
    databases.retain(|it| {
        args.has_database
            && Path::new(DATABASES).join(it).is_dir()
            && !SERVERS_OWN_DATABASES.contains(&&**it)
    });
    databases.sort();
    let exports = Program::new("exportfs").arg("-s").run().unwrap_or_default();
    let has_exports =
        args.serves_files && !exports.trim().is_empty() && !Path::new(nfs_exports::FILE).exists();
    let phrases = [
        (
            true,
            "the machine, with its clock and sshd's settings".into(),
        ),
        (
            has_slurm,
            "the Slurm that is there, whose queue and history are no longer used".into(),
        ),
        (
            Path::new(MUNGE_KEY).exists(),
            "munge, which gets another key".into(),
        ),
        (
            takes_passwords && !args.takes_passwords,
            "ssh, which no longer takes passwords (sshd_password_authentication)".into(),
        ),
        (
            args.limits_logins,
            "who may log in: beside this account and the group adm, only users with a job there"
                .into(),
        ),
        (
            fqdn.contains('.') && fqdn != args.fqdn,
            format!("the name {fqdn}, which becomes {} (node_fqdn)", args.fqdn),
        ),
        (
            !databases.is_empty(),
            format!(
                "MariaDB, which no longer serves {}",
                databases.join(" and ")
            ),
        ),
        (
            has_exports,
            "NFS, which then serves only version 4, and only the nodes (system_open_ports)".into(),
        ),
    ];
    Ok(phrases
        .into_iter()
        .filter_map(|(holds, phrase): (bool, String)| holds.then_some(phrase))
        .collect())
}

fn own_name(host: &str) -> Option<String> {
    let hosts = fs::read_to_string("/etc/hosts").ok()?;
    let mut lines = hosts
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines
        .find(|line| line.split_whitespace().any(|it| it == host))
        .map(String::from)
}

fn keep_originals() -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(ORIGINALS)?;
    for path in REPLACED.into_iter().filter(|it| Path::new(it).exists()) {
        Program::new("cp")
            .args(["--archive", "--parents", "--", path, ORIGINALS])
            .run()?;
    }
    Ok(())
}

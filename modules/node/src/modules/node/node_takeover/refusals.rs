//! Why a cluster must not have a machine, or not in this way.

use std::fs;
use std::net::UdpSocket;
use std::path::Path;

use anyhow::{Result, ensure};
use muster_protocol::faults::Faults;
use muster_requests::node_takeover::{Args, Volume};

use super::names_in;
use crate::system::host::machine;
use crate::system::host::takeover::Record;
use crate::system::mounts::{self, fstab::Line};

/// A cloud's volumes would follow, but a machine's folders stay where they are.
pub fn check_unmoved(record: &Record, args: &Args) -> Result<()> {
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

pub fn check(args: &Args, faults: &mut Faults) {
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
    let is_plain_folder = |line: &&Line| line.source == line.path;
    let is_mounted = |path: &str| mounts::source_at(path).is_ok_and(|it| it.is_some());
    let is_in_use = |path: &str| {
        let mut mounts = own.iter().filter(|line| !is_plain_folder(line));
        let is_anothers_mount = is_mounted(path) && own.iter().all(|line| line.path != path);
        !mounts.any(|line| Path::new(path).starts_with(&line.path))
            && (is_anothers_mount || names_in(path).iter().any(|name| name != "lost+found"))
    };
    let would_hide = |path| {
        format!(
            "{path} is in use, and a mount there would hide its files; choose another folder, or move them away"
        )
    };
    for path in args.shares.iter().filter(|path| is_in_use(path)) {
        faults.add(
            if *path == args.homes {
                "home_mount_point"
            } else {
                "nfs_shares"
            },
            would_hide(path),
        );
    }
    for Volume {
        mount_point: path,
        device,
    } in &args.volumes
    {
        if device
            .iter()
            .any(|it| mounts::holds_device(path.as_ref(), it.as_ref()))
        {
            continue;
        }
        let disk = own
            .iter()
            .find(|line| line.path == *path && !is_plain_folder(line));
        if let Some(Line { source, .. }) = disk.filter(|_| device.is_none() || is_mounted(path)) {
            faults.add("node_volumes", format!(
                "the files of {path} are on the disk {source}, and would be out of sight; name that disk as its `device` again. \
                 To change disks, first release the cluster"
            ));
        } else if device.is_some() && is_in_use(path) {
            faults.add("node_volumes", would_hide(path));
        }
    }
}

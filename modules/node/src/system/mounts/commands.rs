//! Mounting and unmounting one line, whatever `/etc/fstab` says.

use std::fs;

use anyhow::{Context, Result, anyhow, ensure};
use muster_protocol::{Program, Task};

use crate::system::host::bounded::{self, Ending};
use crate::system::mounts::fstab::Line;

/// Muster's own options and those of `mount` itself, which the kernel need not list.
const KNOWN_GOOD: [&str; 13] = [
    "_netdev",
    "auto",
    "bind",
    "defaults",
    "flock",
    "fs",
    "hard",
    "name",
    "nconnect",
    "noauto",
    "nodev",
    "nosuid",
    "secretfile",
];

/// The seconds that a share's server has to answer. One that has just started makes its clients wait for up to 90.
const PATIENCE: u32 = 120;

/// With `nofail` or `bg`, `mount` would succeed for a source that is missing.
fn options(line: &Line) -> Vec<&str> {
    let all = line.options.iter().map(String::as_str);
    all.filter(|option| !["nofail", "bg"].contains(option) && !option.starts_with("x-muster."))
        .collect()
}

fn arguments(line: &Line, options: &[&str], target: &str) -> Vec<String> {
    let options = (!options.is_empty()).then(|| format!("--options={}", options.join(",")));
    let rest = ["--types", &line.kind, "--", &line.source, target].map(String::from);
    options.into_iter().chain(rest).collect()
}

fn refusal(line: &Line) -> String {
    let way = match line.is_remote() {
        true => {
            "that the node has a route to the server (node_interfaces) and is admitted there, then "
        }
        false => "",
    };
    format!(
        "cannot mount {} at {} with the options [{}], so they were not saved. Check {way}the source and \
         the options (`mount_options` in node_volumes or cluster_shares, or `options` in nfs_shares)",
        line.source,
        line.path,
        options(line).join(", ")
    )
}

/// Tries the options that are not in force on a second mount, which nobody else sees.
pub fn check_options(line: &Line, mounted: &Line) -> Result<()> {
    let is_listed = |option: &str| mounted.options.iter().any(|listed| listed == option);
    let is_proven = |option: &&str| {
        let name = option.split('=').next().unwrap_or_default();
        is_listed(option) || KNOWN_GOOD.contains(&name) || name.starts_with("x-")
    };
    let mut options = options(line);
    // A device cannot be mounted for reading alone and for writing at once.
    options.retain(|option| !["ro", "rw"].contains(option));
    if options.iter().all(is_proven) {
        return Ok(());
    }
    options.push(if is_listed("ro") { "ro" } else { "rw" });
    let folder = tempfile::tempdir_in("/run")?.keep();
    let trial = Program::new("unshare").args(["--mount", "mount", "--no-mtab"]);
    let tried = (trial.args(arguments(line, &options, &folder.to_string_lossy()))).run();
    fs::remove_dir(&folder).ok();
    tried.map(drop).with_context(|| refusal(line))
}

pub fn mount(line: &Line) -> Result<()> {
    let path = &line.path;
    fs::create_dir_all(path).with_context(|| format!("cannot make {path}"))?;
    let mount = Program::new("mount").args(arguments(line, &options(line), path));
    if !line.is_remote() {
        return mount.run().map(drop).with_context(|| refusal(line));
    }
    match bounded::run(mount, PATIENCE) {
        Ending::Succeeded(_) => Ok(()),
        Ending::Failed(said) if said.trim().is_empty() => Err(anyhow!(refusal(line))),
        Ending::Failed(said) => Err(anyhow!("{}", said.trim()).context(refusal(line))),
        Ending::Hung => {
            Err(anyhow!("its server has not answered for {PATIENCE} s").context(refusal(line)))
        }
    }
}

pub fn mount_or_go_back(new: &Line, old: &Line) -> Result<()> {
    mount(new).map_err(|error| match mount(old) {
        Ok(()) => anyhow!("{error:#}\n{} is mounted as it was.", old.path),
        Err(again) => anyhow!("{error:#}\nNor does it mount as it was: {again:#}"),
    })
}

/// For a mount that is in use, and whose options [`check_options`] has passed.
pub fn remount(line: &Line, task: &mut Task) -> Result<()> {
    let mut options = [vec!["remount"], options(line)].concat();
    // The kernel keeps this one setting unless it is given another.
    if !options.iter().any(|option| option.ends_with("atime")) {
        options.push("relatime");
    }
    let remount = Program::new("mount").args(arguments(line, &options, &line.path));
    match remount.run() {
        Ok(_) => Ok(()),
        // The second mount of a share was a whole one. That of a device only read the options.
        Err(_) if line.options.iter().any(|option| option == "_netdev") => {
            task.warn(format!(
                "{} is in use, so its new options, which were tried, take effect at the next boot.",
                line.path
            ));
            Ok(())
        }
        Err(error) => Err(error.context(format!(
            "{}. If they are right, end what uses it, and run again",
            refusal(line)
        ))),
    }
}

pub fn unmount(path: &str) -> Result<()> {
    let unmounted = Program::new("umount").args(["--", path]).run();
    unmounted
        .map(drop)
        .with_context(|| format!("end what uses {path}, and run again"))
}

/// A share whose server is gone, or has lost the folder, can only be cut loose: what uses it is lost already.
pub fn unmount_for_good(line: &Line) -> Result<()> {
    let probe = Program::new("stat").args(["--file-system", "--", &line.path]);
    if !line.is_remote() || bounded::printed(probe, 15).is_some() {
        return withdraw(&line.path);
    }
    let umount = Program::new("umount").args([
        "--force",
        "--lazy",
        "--no-canonicalize",
        "--internal-only",
        "--",
        &line.path,
    ]);
    bounded::run(umount, PATIENCE);
    ensure!(
        super::source_at(&line.path)?.is_none(),
        "cannot unmount {}, whose server does not answer; reboot the node",
        line.path
    );
    Ok(())
}

/// The NFS server keeps what it exports busy, so that ends first.
fn withdraw(path: &str) -> Result<()> {
    let exports = Program::new("exportfs").arg("-s").run().unwrap_or_default();
    let clients = exports.lines().filter_map(|line| {
        let (folder, rest) = line.split_once(char::is_whitespace)?;
        let (client, _options) = rest.trim().split_once('(')?;
        (folder == path).then(|| format!("{client}:{path}"))
    });
    let clients = Vec::from_iter(clients);
    if clients.is_empty() {
        return unmount(path);
    }
    Program::new("exportfs").arg("-u").args(clients).run()?;
    unmount(path).inspect_err(|_| drop(Program::new("exportfs").arg("-r").run()))
}

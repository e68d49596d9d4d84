//! The `nfs_exports` module.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::nfs_exports::{Args, FILE};
use muster_requests::node_service::{self, File, Notify, Unit};
use muster_requests::text::is_plain;

use crate::system::slurm::running_jobs::Guard;
use crate::system::{mounts, service};

const UNIT: &str = "nfs-server";
const SETTINGS: &str = "/etc/nfs.conf.d/muster.conf";
const VERSIONS: &str = "[nfsd]\nvers3 = n\n";
const THREADS: &str = "/proc/fs/nfsd/threads";

pub struct NfsExports;

impl Module for NfsExports {
    const NAME: &str = "nfs_exports";
    const EXAMPLES: &str = "
- name: Export the homes
  muster.hpc.nfs_exports:
    folders: [/exports/home]
    clients: [10.0.0.3, 10.0.0.4]
    packages: [nfs-kernel-server]
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let mut folders = args
            .folders
            .iter()
            .chain(args.exports.iter().map(|it| &it.folder));
        ensure!(
            folders.all(|path| path.starts_with('/') && is_plain(path, "/-_.")),
            Failure::input(
                "folders: use absolute paths of letters, digits, dots, hyphens and underscores"
            )
        );
        let Some(before) = fs::read_to_string(FILE)
            .ok()
            .or(args.serves().then(String::new))
        else {
            return Ok(Nothing {});
        };
        let after = exports(&args);
        // A volume that has gone to another server is no loss.
        let is_here = |folder: &str| !matches!(mounts::source_at(folder), Ok(None));
        let dropped = dropped(&before, &after, &args.clients, is_here);
        let harms = Vec::from_iter(dropped.iter().map(|it| Verb::Unmount.of(it)));
        harms.iter().try_for_each(|it| task.permit(it))?;
        if !dropped.is_empty() {
            let change = format!("stop exporting {}", dropped.join(" and "));
            Guard::of_server(args.end_jobs).check(&change)?;
        }
        match args.serves() {
            true => serve(args, after, task)?,
            false => stop_serving(task)?,
        }
        harms.into_iter().for_each(|it| task.record(it));
        Ok(Nothing {})
    }
}

fn serve(args: Args, exports: String, task: &mut Task) -> Result<()> {
    let threads = args.threads.unwrap_or(32);
    // After a restart, clients wait for a minute and a half. The number of threads can change without one.
    let is_set_up = fs::read_to_string(SETTINGS).is_ok_and(|it| it.starts_with(VERSIONS));
    let settings = File {
        notify: if is_set_up {
            Notify::Nothing
        } else {
            Notify::Restart
        },
        ..File::new(SETTINGS, format!("{VERSIONS}threads = {threads}\n"), 0o644)
    };
    let exports = File {
        notify: Notify::Reload,
        ..File::new(FILE, exports, 0o644)
    };
    let server = node_service::Args {
        name: "nfs_server".into(),
        files: vec![settings, exports],
        packages: args.packages,
        units: vec![Unit {
            port: Some(2049),
            ..Unit::started(UNIT)
        }],
        ..Default::default()
    };
    service::converge(server, task)?;
    let running = fs::read_to_string(THREADS)
        .ok()
        .and_then(|it| it.trim().parse::<u32>().ok());
    if running.is_some_and(|it| it != 0 && it != threads) && !task.check_mode {
        fs::write(THREADS, threads.to_string()).context("cannot set the NFS server's threads")?;
    }
    Ok(())
}

/// The server stays if the site has exports of its own.
fn stop_serving(task: &mut Task) -> Result<()> {
    task.record(Verb::Remove.of(FILE));
    if task.check_mode {
        return Ok(());
    }
    fs::remove_file(FILE)?;
    let exportfs = |option| Program::new("exportfs").arg(option).run();
    if exportfs("-r")
        .and_then(|_| exportfs("-s"))
        .is_ok_and(|left| left.trim().is_empty())
    {
        Program::new("systemctl")
            .args(["disable", "--now", UNIT])
            .run()?;
    }
    Ok(())
}

/// The server would not count one that is bound on itself as mounted.
fn is_plain_folder(folder: &str) -> bool {
    let table = fs::read_to_string("/etc/fstab").unwrap_or_default();
    let mut lines = table.lines().filter_map(mounts::fstab::Line::parse);
    lines.any(|line| line.source == folder && line.path == folder)
}

fn exports(args: &Args) -> String {
    let mut text = "# Written by Muster; change it through the inventory.\n".to_owned();
    let folders = args
        .folders
        .iter()
        .chain(args.exports.iter().map(|it| &it.folder));
    let plain = Vec::from_iter(folders.map(String::as_str).filter(|it| is_plain_folder(it)));
    let mut add = |folder: &str, client: &IpAddr, access: &str| {
        let guard = if plain.contains(&folder) {
            ""
        } else {
            ",mountpoint"
        };
        text += &format!("{folder} {client}({access},no_subtree_check{guard})\n");
    };
    for folder in &args.folders {
        for client in &args.clients {
            let is_trusted = args.trusted.contains(client);
            add(
                folder,
                client,
                if is_trusted {
                    "rw,no_root_squash"
                } else {
                    "rw,root_squash"
                },
            );
        }
    }
    for export in &args.exports {
        let access = if export.read_only {
            "ro,root_squash"
        } else {
            "rw,root_squash"
        };
        export
            .clients
            .iter()
            .for_each(|client| add(&export.folder, client, access));
    }
    text
}

/// Whether each client may write, by folder.
fn access(exports: &str) -> BTreeMap<&str, BTreeMap<IpAddr, bool>> {
    let mut access = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (folder, rest) in exports.lines().filter_map(|line| line.split_once(' ')) {
        if let Some((Ok(client), options)) = rest
            .split_once('(')
            .map(|(client, options)| (client.parse(), options))
        {
            access
                .entry(folder)
                .or_default()
                .insert(client, options.starts_with("rw"));
        }
    }
    access
}

/// What nodes lose. A client that is no longer one of `nodes` has lost its server, and its jobs with it.
fn dropped(
    before: &str,
    after: &str,
    nodes: &[IpAddr],
    is_here: impl Fn(&str) -> bool,
) -> Vec<String> {
    let (after, nodes) = (access(after), BTreeSet::from_iter(nodes));
    let folders = access(before)
        .into_iter()
        .filter(|(folder, _)| is_here(folder));
    let losses = folders.filter_map(|(folder, clients)| {
        let Some(now) = after.get(folder) else {
            return Some(folder.to_owned());
        };
        let mut losers = clients.iter().filter(|(client, _)| nodes.contains(client));
        let loses =
            losers.any(|(client, wrote)| now.get(client).is_none_or(|writes| wrote > writes));
        loses.then(|| format!("{folder} for some of its clients"))
    });
    losses.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn text(args: Value) -> String {
        exports(&serde_json::from_value(args).unwrap())
    }

    #[test]
    fn finds_what_the_nodes_would_lose() {
        let (a, b) = ("10.0.0.3", "10.0.0.4");
        let data = |clients, read_only| json!([{"folder": "/data", "clients": clients, "read_only": read_only}]);
        let before = text(
            json!({"folders": ["/home"], "clients": [a, b], "exports": data(json!([a, b]), false)}),
        );
        let lost = |folders: Value, nodes: Value, exports: Value| {
            let after = text(json!({"folders": folders, "clients": nodes, "exports": exports}));
            dropped(
                &before,
                &after,
                &serde_json::from_value::<Vec<_>>(nodes).unwrap(),
                |_| true,
            )
        };
        let some = ["/data for some of its clients"];
        assert!(lost(json!(["/home"]), json!([a]), data(json!([a]), false)).is_empty());
        assert_eq!(
            lost(json!([]), json!([a, b]), data(json!([a, b]), false)),
            ["/home"]
        );
        assert_eq!(
            lost(json!(["/home"]), json!([a, b]), data(json!([a]), false)),
            some
        );
        assert_eq!(
            lost(json!(["/home"]), json!([a, b]), data(json!([a, b]), true)),
            some
        );
    }

    #[test]
    fn trusts_root_only_in_the_clusters_own_volumes() {
        let own = json!([{"folder": "/data", "clients": ["10.0.0.2"]}]);
        let text = text(
            json!({"folders": ["/home"], "clients": ["10.0.0.2", "10.0.0.3"], "trusted": ["10.0.0.2"], "exports": own}),
        );
        let trusting = Vec::from_iter(text.lines().filter(|it| it.contains("no_root_squash")));
        assert_eq!(
            trusting,
            ["/home 10.0.0.2(rw,no_root_squash,no_subtree_check,mountpoint)"]
        );
    }
}

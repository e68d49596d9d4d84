//! The `nfs_exports` module.

use std::collections::BTreeSet;
use std::fs;
use std::net::IpAddr;

use anyhow::{Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::nfs_exports::Args;
use muster_requests::node_service::{self, File, Notify, Unit};
use muster_requests::text::is_plain;

use crate::system::service;
use crate::system::slurm::running_jobs::Guard;

const EXPORTS: &str = "/etc/exports.d/muster.exports";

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
        ensure!(
            (args.folders.iter()).all(|path| path.starts_with('/') && is_plain(path, "/-_.")),
            Failure::input(
                "folders: use absolute paths of letters, digits, dots, hyphens and underscores"
            )
        );
        let before = fs::read_to_string(EXPORTS).unwrap_or_default();
        let dropped = Vec::from_iter(dropped_folders(&before, &args.folders));
        let harms = Vec::from_iter(dropped.iter().map(|it| Verb::Unmount.of(it)));
        harms.iter().try_for_each(|it| task.permit(it))?;
        if !dropped.is_empty() {
            let change = format!("stop exporting {}", dropped.join(" and "));
            Guard::of_server(args.end_jobs).check(&change)?;
        }
        let settings = "[nfsd]\nvers3 = n\nthreads = 32\n";
        let server = node_service::Args {
            name: "nfs_server".into(),
            files: vec![
                File::new("/etc/nfs.conf.d/muster.conf", settings, 0o644),
                File {
                    notify: Notify::Reload,
                    ..File::new(EXPORTS, exports(&args.folders, &args.clients), 0o644)
                },
            ],
            packages: args.packages,
            units: vec![Unit {
                port: Some(2049),
                ..Unit::started("nfs-server")
            }],
            ..Default::default()
        };
        service::converge(server, task)?;
        harms.into_iter().for_each(|it| task.record(it));
        Ok(Nothing {})
    }
}

fn exports(folders: &[String], clients: &[IpAddr]) -> String {
    let lines = folders.iter().flat_map(|folder| {
        let line = move |client| {
            format!("{folder} {client}(rw,root_squash,no_subtree_check,mountpoint)\n")
        };
        clients.iter().map(line)
    });
    "# Written by Muster; change it through the inventory.\n".to_owned() + &String::from_iter(lines)
}

/// A client leaves the list only when its server is gone, and its jobs with it.
fn dropped_folders<'a>(exports: &'a str, folders: &[String]) -> BTreeSet<&'a str> {
    let exported = exports.lines().filter_map(|line| line.split(' ').next());
    exported
        .filter(|path| path.starts_with('/') && !folders.iter().any(|folder| folder == path))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_folders_that_would_go() {
        let folders = ["/exports/home", "/exports/project"].map(String::from);
        let text = exports(&folders, &[[10, 0, 0, 3].into(), [10, 0, 0, 4].into()]);
        assert!(dropped_folders(&text, &folders).is_empty());
        assert_eq!(
            dropped_folders(&text, &folders[..1]),
            ["/exports/project"].into()
        );
    }
}

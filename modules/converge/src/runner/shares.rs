//! What the nodes do about shares before a plan is applied.

use std::collections::BTreeSet;
use std::future::ready;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_planner::observed::Server;
use muster_planner::plan::Interruption;
use muster_requests::nfs_exports;

use crate::shell::{AT_ONCE, Shell};

/// Completes the interruption with what only the nodes know.
pub async fn ask_nodes(shell: &Shell<'_>, interruption: &mut Interruption) {
    // `site.yml` may have unmounted them already.
    if !is_any_mounted(shell, &lost_sources(interruption)).await {
        interruption.lost_shares.clear();
    }
    interruption.stops_all_jobs = interruption.stops_all_jobs
        || !interruption.lost_shares.is_empty()
        || has_exports(shell, &interruption.hosts).await;
}

fn lost_sources(interruption: &Interruption) -> Vec<String> {
    interruption
        .lost_shares
        .values()
        .flatten()
        .cloned()
        .collect()
}

fn in_service<'a>(shell: &Shell<'a>) -> impl Iterator<Item = &'a Server> {
    let servers = shell.owned.servers.values().copied();
    servers.filter(|it| it.is_in_service())
}

/// A node that does not answer may have one.
async fn is_any_mounted(shell: &Shell<'_>, sources: &[String]) -> bool {
    let lacks_all = [
        "sh",
        "-c",
        r#"! grep --quiet --fixed-strings -- "$0" /etc/fstab"#,
        &sources.join("\n"),
    ];
    let has_one = async |server: &Server| shell.run(server, &lacks_all).await.is_err();
    let answers = stream::iter(in_service(shell)).map(has_one);
    !sources.is_empty() && answers.buffer_unordered(AT_ONCE).any(ready).await
}

/// A host may still export a volume that has left the inventory, or whose `export` has.
async fn has_exports(shell: &Shell<'_>, hosts: &BTreeSet<String>) -> bool {
    let attachments = (shell.owned.all.volumes.iter()).filter_map(|it| it.attachment.as_ref());
    let of_hosts = attachments.filter(|it| it.key.as_ref().is_some_and(|key| key.host.is_some()));
    let holders = BTreeSet::from_iter(of_hosts.map(|it| &it.server));
    let servers =
        in_service(shell).filter(|it| hosts.contains(&it.host) && holders.contains(&it.id));
    let exports = async |server: &Server| {
        let grep = ["grep", "--quiet", "^/", nfs_exports::FILE];
        shell.run(server, &grep).await.is_ok()
    };
    let answers = stream::iter(servers).map(exports);
    answers.buffer_unordered(AT_ONCE).any(ready).await
}

/// They go while their server still answers, so that all that was written has reached it.
pub async fn unmount(shell: &Shell<'_>, interruption: &Interruption) -> Result<()> {
    let shares = &[
        interruption.moved_shares.clone(),
        lost_sources(interruption),
    ]
    .concat();
    let servers = in_service(shell).filter(|_| !shares.is_empty());
    let unmount = async |server: &Server| match shell.unmount_shares(server, shares).await {
        Err(_) if shell.answers(server).await.is_err() => Ok(()),
        outcome => outcome
            .context("The plan was not applied. Run again; or undo the edit, and run site.yml"),
    };
    stream::iter(servers)
        .map(unmount)
        .buffer_unordered(AT_ONCE)
        .try_collect()
        .await
}

//! What the nodes do about shares before a plan is applied.

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_planner::observed::Server;
use muster_planner::plan::Interruption;
use muster_requests::nfs_exports;

use crate::shell::Shell;

const AT_ONCE: usize = 20;

/// A host may still export a volume that has left the inventory, or whose `export` has.
pub async fn count_exports(shell: &Shell<'_>, interruption: &mut Interruption) {
    if interruption.stops_all_jobs {
        return;
    }
    let owned = shell.owned;
    let has_own_volume = |server: &&&Server| {
        let mut attachments = owned
            .all
            .volumes
            .iter()
            .filter_map(|it| it.attachment.as_ref());
        attachments.any(|it| {
            it.server == server.id && it.key.as_ref().is_some_and(|key| key.host.is_some())
        })
    };
    let servers = interruption
        .hosts
        .iter()
        .filter_map(|host| owned.servers.get(&**host));
    let servers = servers.filter(|it| it.is_running()).filter(has_own_volume);
    let exports = async |server: &&Server| {
        let found = shell
            .run(server, &["grep", "--quiet", "^/", nfs_exports::FILE])
            .await;
        found.is_ok()
    };
    let answers = stream::iter(servers).map(exports).buffer_unordered(AT_ONCE);
    interruption.stops_all_jobs = answers.any(std::future::ready).await;
}

/// They go while their server still answers, so that all that was written has reached it.
pub async fn unmount_moved(shell: &Shell<'_>, interruption: &Interruption) -> Result<()> {
    let paths = &interruption.moved_shares;
    let servers = shell.owned.servers.values();
    let servers = servers.filter(|it| !paths.is_empty() && it.is_in_service() && it.is_running());
    let unmount = async |server: &Server| match shell.unmount_shares(server, paths).await {
        Err(_) if shell.answers(server).await.is_err() => Ok(()),
        outcome => outcome
            .context("The volumes have not moved. Run again; or undo the edit, and run site.yml"),
    };
    stream::iter(servers)
        .map(|server| unmount(server))
        .buffer_unordered(AT_ONCE)
        .try_collect()
        .await
}

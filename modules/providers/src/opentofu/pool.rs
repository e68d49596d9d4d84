//! What a deploy host does for the pool around OpenTofu's plan.

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use muster_inventory::fault::Faults;
use muster_planner::observed::Server;
use muster_planner::plan::{Action, Subject};

use super::planning::{OpenTofu, Saved};
use crate::engine::Runner;

/// A control that has users gets no identity before it keeps them from it. A new one has its guard before its users.
pub(super) async fn check_identity_is_guarded(runner: &dyn Runner, saved: &Saved) -> Result<()> {
    let mut changes = saved.translated.plan.changes.iter();
    let gets_one =
        changes.any(|it| it.subject == Subject::Credential && it.action == Action::Create);
    let owned = &saved.observed.owned_by(&runner.spec().mark);
    let Some(control) = owned
        .controller()
        .filter(|it| gets_one && it.is_in_service())
    else {
        return Ok(());
    };
    let mut faults = Faults::default();
    if let Err(error) = runner.check_guards_metadata(owned, control).await {
        let problem = format!(
            "it does not yet keep its users from the cloud's metadata service ({error:#}), so it gets no identity. Run \
             site.yml first, with no pool in the inventory"
        );
        faults.add_for(&control.host, "group control", problem);
    }
    Ok(faults.or(())?)
}

/// They hold ports that the plan deletes, or gives to other servers.
pub(super) async fn delete_leaving(
    runner: &dyn Runner,
    tofu: &OpenTofu,
    saved: &Saved,
) -> Result<()> {
    let spec = runner.spec();
    if saved.observed.credential.is_none() {
        return Ok(());
    }
    let servers = tofu.servers()?;
    // Control may have made or deleted some while the plan was read. It leaves the plan's hosts alone now.
    let pool = servers
        .list(spec, &mut tofu.observed(&saved.file.planned.before)?)
        .await?;
    let leaving = pool
        .iter()
        .filter(|it| saved.translated.vacated.contains(&it.host) || spec.is_absent());
    let deletions = stream::iter(leaving).map(async |Server { host, id, .. }| {
        runner.show(&format!("server {host}: deleting..."))?;
        servers
            .delete(id)
            .await
            .with_context(|| format!("server {host} could not be deleted"))?;
        runner.show(&format!("server {host}: deleted"))
    });
    let at_once = spec.vars.cluster_parallelism as usize;
    deletions
        .buffer_unordered(at_once)
        .collect::<Vec<_>>()
        .await
        .into_iter()
        .collect()
}

//! Applying a plan that OpenTofu made, with what it cannot do itself: draining, unmounting and rebuilding in batches.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_inventory::vars::Provider;
use muster_planner::observed::{Observed, Owned};
use muster_planner::opentofu::{Part, Translated};
use muster_planner::plan::{Plan, Scope};
use muster_planner::planner::batches;
use muster_planner::render;
use muster_protocol::Task;

use super::messages::Message;
use super::planning::{OpenTofu, Saved};
use super::pool;
use super::workspace::{SavedPlan, Workspace};
use crate::engine::{Proposal, Runner, STALE};

pub(super) struct TofuProposal<'a> {
    pub tofu: &'a OpenTofu,
    pub runner: &'a dyn Runner,
    pub scope: &'a Scope,
    pub saved: Saved,
}

#[async_trait(?Send)]
impl Proposal for TofuProposal<'_> {
    fn plan(&self) -> &Plan {
        &self.saved.translated.plan
    }

    fn found(&self) -> &Observed {
        &self.saved.observed
    }

    async fn apply(&self, task: &mut Task) -> Result<()> {
        apply(self.runner, self.tofu, self.scope, &self.saved, task).await
    }
}

async fn apply(
    runner: &dyn Runner,
    tofu: &OpenTofu,
    scope: &Scope,
    shown: &Saved,
    task: &mut Task,
) -> Result<()> {
    let (spec, owned) = (runner.spec(), &shown.observed.owned_by(&runner.spec().mark));
    let is_fresh = || Ok::<_, anyhow::Error>(tofu.workspace.state()?.serial == shown.stored.serial);
    ensure!(is_fresh()?, STALE);
    check_can_unmount(runner, owned, &shown.translated).await?;
    if let Some(interruption) = &shown.translated.plan.interruption {
        runner.clear_the_way(owned, interruption).await?;
        ensure!(is_fresh()?, STALE);
    }
    task.change();
    let Scope::Rebuild {
        hosts,
        image,
        batch_size,
    } = scope
    else {
        pool::delete_leaving(runner, tofu, shown).await?;
        return apply_one(runner, tofu, shown).await;
    };
    // OpenTofu knows no batches, so each has a plan of its own, which must be part of the one that was shown.
    let batches = batches(spec, owned, hosts, batch_size.get());
    for batch in &batches {
        let hosts = BTreeSet::from_iter(batch.iter().map(|it| it.to_string()));
        let scope = Scope::Rebuild {
            hosts,
            image: image.clone(),
            batch_size: *batch_size,
        };
        let own = match batches.len() {
            1 => None,
            _ => Some(tofu.plan(&scope).await?),
        };
        let saved = own.as_ref().unwrap_or(shown);
        let (part, all) = (&saved.translated.plan, &shown.translated.plan);
        ensure!(
            part.changes.iter().all(|it| all.changes.contains(it)),
            STALE
        );
        apply_one(runner, tofu, saved).await?;
        await_boots(runner, tofu, batch).await?;
    }
    Ok(())
}

/// OpenTofu detaches a server's volumes before it deletes the server, and cannot shut it down first.
async fn check_can_unmount(
    runner: &dyn Runner,
    owned: &Owned<'_>,
    translated: &Translated,
) -> Result<()> {
    let spec = runner.spec();
    let unmounts = translated.unmounts.iter();
    let needed = unmounts.filter(|it| it.server_goes && !it.may_fail(spec));
    let hosts = BTreeSet::from_iter(needed.map(|it| &*it.host));
    let servers = hosts.iter().filter_map(|it| owned.servers.get(it));
    let answers = stream::iter(servers.filter(|it| it.is_in_service()))
        .map(async |server| (&server.host, runner.check_answers(owned, server).await))
        .buffered(spec.vars.cluster_parallelism as usize);
    let mut faults = Faults::default();
    for (host, answer) in answers.collect::<Vec<_>>().await {
        if let Err(error) = answer {
            let problem = format!(
                "the server runs and does not answer ({error:#}), so its volumes cannot be unmounted. {}",
                advice_to_stop(spec, host)
            );
            faults.add_for(host, "node_volumes", problem);
        }
    }
    Ok(faults.or(())?)
}

fn advice_to_stop(spec: &Spec, host: &str) -> String {
    let advice = "Stop the server with the cloud's own tools, and run again";
    match spec.vars.cluster_provider {
        // Its provider does not tell whether a server runs.
        Provider::Azure => format!("{advice} with -e cluster_force_detach={host}"),
        Provider::Aws | Provider::Gcp | Provider::Openstack | Provider::Local | Provider::None => {
            advice.into()
        }
    }
}

async fn apply_one(runner: &dyn Runner, tofu: &OpenTofu, saved: &Saved) -> Result<()> {
    let owned = &saved.observed.owned_by(&runner.spec().mark);
    // What can still fail comes before any service is stopped for a server that goes.
    let (going, staying): (Vec<_>, Vec<_>) = saved
        .translated
        .unmounts
        .iter()
        .partition(|it| it.server_goes);
    for unmount in staying.into_iter().chain(going) {
        let Some(server) = owned
            .servers
            .get(&*unmount.host)
            .filter(|it| it.is_running())
        else {
            continue;
        };
        runner.show(&format!(
            "server {}: unmounting {}...",
            unmount.host, unmount.name
        ))?;
        let (volume, key) = (&unmount.volume, &unmount.key);
        let unmounted = runner.unmount(owned, server, volume, key, unmount.server_goes);
        match unmounted.await {
            Err(error) if unmount.may_fail(runner.spec()) => runner.show(&format!(
                "Warning: {} is detached as it is: {}",
                unmount.name,
                error.root_cause()
            ))?,
            Err(error) if unmount.server_goes => bail!(
                "volume {} could not be unmounted, and so stays attached: {}. {}",
                unmount.name,
                error.root_cause(),
                advice_to_stop(runner.spec(), &unmount.host)
            ),
            outcome => outcome
                .with_context(|| format!("volume {} could not be unmounted", unmount.name))?,
        }
    }
    tofu.seen.take();
    apply_saved(runner, &tofu.workspace, &saved.file, &saved.translated)
}

async fn await_boots(runner: &dyn Runner, tofu: &OpenTofu, hosts: &[&str]) -> Result<()> {
    let observed = tofu.observed(&tofu.workspace.state()?)?;
    runner.check_is_ours(&observed)?;
    let owned = &observed.owned_by(&runner.spec().mark);
    let booted = hosts.iter().map(async |host| {
        runner
            .await_boot(
                owned,
                owned.servers.get(host).context("the server is gone")?,
            )
            .await?;
        runner.show(&format!("server {host}: rebuilt"))
    });
    join_all(booted).await.into_iter().collect()
}

/// Applies the saved plan, and tells the operator of each resource.
pub fn apply_saved(
    runner: &dyn Runner,
    workspace: &Workspace,
    saved: &SavedPlan,
    translated: &Translated,
) -> Result<()> {
    let report = |Message { kind, hook, .. }: &Message| {
        let Some((subject, part)) = translated.subjects.get(&hook.resource.addr) else {
            return Ok(());
        };
        let (doing, done) = match (part, &*hook.action) {
            (Some(Part::Rule | Part::OnPort | Part::OnPublicAddress | Part::OnNetwork), _) => {
                return Ok(());
            }
            (Some(Part::Power), _) => ("starting", "started"),
            (Some(Part::Attachment), "delete") => ("detaching", "detached"),
            (Some(Part::Attachment), _) => ("attaching", "attached"),
            (_, "create") => ("creating", "created"),
            (_, "delete") => ("deleting", "deleted"),
            _ => ("changing", "changed"),
        };
        let subject = render::subject(runner.spec().name(), subject);
        match &**kind {
            "apply_start" => runner.show(&format!("{subject}: {doing}...")),
            "apply_complete" => runner.show(&format!(
                "{subject}: {done} after {} s",
                hook.elapsed_seconds
            )),
            "apply_errored" => runner.show(&format!("{subject}: failed")),
            _ => Ok(()),
        }
    };
    workspace.apply(saved, runner.spec().vars.cluster_parallelism, report)
}

//! The path of `apply` where OpenTofu plans: a whole cluster, or a site's own resources beside one.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_inventory::vars::Provider;
use muster_planner::opentofu::{self, Part, Request, Translated};
use muster_planner::plan::{Change, Plan, Scope};
use muster_planner::planner::batches;
use muster_planner::render;
use muster_protocol::Task;
use muster_providers::opentofu::{Message, OpenTofu, Proposal, SavedPlan, Workspace};

use crate::apply::{STALE, confirm, present};
use crate::cluster::{Cluster, Published};
use crate::dialogue;
use crate::shell::{Processes, Shell};
use crate::slurm::Slurm;

pub async fn plan_and_apply(
    cluster: &Cluster,
    tofu: &OpenTofu,
    scope: &Scope,
    task: &mut Task,
) -> Result<(Plan, Published)> {
    let spec = &cluster.spec;
    cluster.key_faults.clone().or(())?;
    let proposal = tofu.plan(&scope.within(spec))?;
    let (mut plan, observed) = (proposal.translated.plan.clone(), &proposal.observed);
    cluster.check_is_ours(observed)?;
    let consent = present(cluster, &mut plan, observed, task).await?;
    if task.check_mode {
        return Ok((plan, cluster.resolve(observed)));
    }
    let before = cluster.publish(observed)?;
    if plan.changes.is_empty() {
        return Ok((plan, before));
    }
    confirm(consent, spec.name())?;
    let work = async {
        let outcome = apply(cluster, tofu, scope, &proposal, task).await;
        let after = cluster.observe().await.and_then(|it| cluster.publish(&it));
        outcome.and(after)
    };
    let after = cluster.claimed(work).await?;
    Ok((plan, after.since(before)))
}

async fn apply(
    cluster: &Cluster,
    tofu: &OpenTofu,
    scope: &Scope,
    shown: &Proposal,
    task: &mut Task,
) -> Result<()> {
    let (spec, owned) = (&cluster.spec, &shown.observed.owned_by(&cluster.spec.mark));
    let is_fresh = || Ok::<_, anyhow::Error>(tofu.workspace.state()?.serial == shown.stored.serial);
    ensure!(is_fresh()?, STALE);
    let shell = &Shell {
        owned,
        access: &cluster.access,
    };
    check_can_unmount(spec, shell, &shown.translated).await?;
    if let Some(interruption) = &shown.translated.plan.interruption {
        Slurm {
            shell,
            interruption,
        }
        .clear_the_way(spec)
        .await?;
        ensure!(is_fresh()?, STALE);
    }
    task.change();
    let Scope::Rebuild {
        hosts,
        image,
        batch_size,
    } = scope
    else {
        return apply_one(cluster, tofu, shown).await;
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
        let own = (batches.len() > 1).then(|| tofu.plan(&scope)).transpose()?;
        let (proposal, all) = (
            own.as_ref().unwrap_or(shown),
            &shown.translated.plan.changes,
        );
        ensure!(
            proposal
                .translated
                .plan
                .changes
                .iter()
                .all(|it| all.contains(it)),
            STALE
        );
        apply_one(cluster, tofu, proposal).await?;
        await_boots(cluster, batch).await?;
    }
    Ok(())
}

/// OpenTofu detaches a server's volumes before it deletes the server, and cannot shut it down first.
async fn check_can_unmount(spec: &Spec, shell: &Shell<'_>, translated: &Translated) -> Result<()> {
    let unmounts = translated.unmounts.iter();
    let needed = unmounts.filter(|it| it.server_goes && !it.may_fail(spec));
    let hosts = BTreeSet::from_iter(needed.map(|it| &*it.host));
    let servers = hosts.iter().filter_map(|it| shell.owned.servers.get(it));
    let answers = stream::iter(servers.filter(|it| it.is_in_service()))
        .map(async |server| (&server.host, shell.answers(server).await))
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
        _ => advice.into(),
    }
}

async fn apply_one(cluster: &Cluster, tofu: &OpenTofu, proposal: &Proposal) -> Result<()> {
    let owned = &proposal.observed.owned_by(&cluster.spec.mark);
    let shell = Shell {
        owned,
        access: &cluster.access,
    };
    // What can still fail comes before any service is stopped for a server that goes.
    let (going, staying): (Vec<_>, Vec<_>) = proposal
        .translated
        .unmounts
        .iter()
        .partition(|it| it.server_goes);
    for it in staying.into_iter().chain(going) {
        let Some(server) = owned.servers.get(&*it.host).filter(|it| it.is_running()) else {
            continue;
        };
        dialogue::show(&format!("server {}: unmounting {}...", it.host, it.name))?;
        let processes = match it.server_goes {
            true => Processes::End,
            false => Processes::Keep,
        };
        match shell.unmount(server, &it.volume, &it.key, processes).await {
            Err(error) if it.may_fail(&cluster.spec) => dialogue::show(&format!(
                "Warning: {} is detached as it is: {}",
                it.name,
                error.root_cause()
            ))?,
            Err(error) if it.server_goes => bail!(
                "volume {} could not be unmounted, and so stays attached: {}. {}",
                it.name,
                error.root_cause(),
                advice_to_stop(&cluster.spec, &it.host)
            ),
            outcome => {
                outcome.with_context(|| format!("volume {} could not be unmounted", it.name))?
            }
        }
    }
    apply_saved(
        cluster,
        &tofu.workspace,
        &proposal.saved,
        &proposal.translated,
    )
}

async fn await_boots(cluster: &Cluster, hosts: &[&str]) -> Result<()> {
    let observed = cluster.observe().await?;
    let owned = &observed.owned_by(&cluster.spec.mark);
    let shell = Shell {
        owned,
        access: &cluster.access,
    };
    let booted = hosts.iter().map(async |host| {
        shell
            .await_boot(owned.servers.get(host).context("the server is gone")?)
            .await?;
        dialogue::show(&format!("server {host}: rebuilt"))
    });
    join_all(booted).await.into_iter().collect()
}

fn apply_saved(
    cluster: &Cluster,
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
        let subject = render::subject(cluster.spec.name(), subject);
        match &**kind {
            "apply_start" => dialogue::show(&format!("{subject}: {doing}...")),
            "apply_complete" => dialogue::show(&format!(
                "{subject}: {done} after {} s",
                hook.elapsed_seconds
            )),
            "apply_errored" => dialogue::show(&format!("{subject}: failed")),
            _ => Ok(()),
        }
    };
    workspace.apply(saved, cluster.spec.vars.cluster_parallelism, report)
}

/// A site's templates beside a cluster that Muster makes itself. They need its ids, so they have a plan of their own.
pub struct SiteResources(Workspace);

impl SiteResources {
    /// It finds what is wrong with the templates, and so comes before any change.
    pub fn of(cluster: &Cluster) -> Result<Option<Self>> {
        let (spec, environment) = (&cluster.spec, &cluster.environment);
        let has_templates = !spec.vars.tf_cluster_templates.is_empty()
            || spec.nodes.values().any(|it| !it.templates.is_empty());
        let had_them = Workspace::folder(&environment.folder, spec.vars.cluster_provider).exists();
        if cluster.provider.opentofu().is_some()
            || cluster.limit.is_some()
            || !(has_templates || had_them)
        {
            return Ok(None);
        }
        Ok(Some(Self(muster_providers::opentofu::open(
            spec,
            &environment.folder,
            |it| environment.path(it),
        )?)))
    }

    /// Returns the changes that it showed.
    pub async fn converge(&self, cluster: &Cluster, task: &mut Task) -> Result<Vec<Change>> {
        let (spec, observed) = (&cluster.spec, cluster.observe().await?);
        let variables = opentofu::site_input(spec, &observed);
        let saved = self.0.plan(&Request {
            variables,
            targets: Vec::new(),
            replace: Vec::new(),
        })?;
        opentofu::check_site_state(spec, &observed, &saved.planned.before)?;
        let translated = opentofu::site_plan(spec, &observed, &saved.planned);
        let mut plan = translated.plan.clone();
        if !plan.changes.is_empty() {
            let consent = present(cluster, &mut plan, &observed, task).await?;
            if !task.check_mode {
                confirm(consent, spec.name())?;
                task.change();
                apply_saved(cluster, &self.0, &saved, &translated)?;
            }
        }
        Ok(plan.changes)
    }
}

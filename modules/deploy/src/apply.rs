//! The path that every change takes: plan, guard, show, confirm, claim, apply.

use anyhow::{Context, Result, bail, ensure};
use muster_cluster::guard::{Consent, guard};
use muster_cluster::observed::{Observed, Server};
use muster_cluster::plan::{NewServer, Op, Plan};
use muster_cluster::planner::{self, Scope};
use muster_cluster::render::render;
use muster_protocol::Task;
use muster_providers::{Boot, executor};

use crate::cluster::{Cluster, Published};
use crate::dialogue;
use crate::shell::Shell;
use crate::slurm::Slurm;

pub async fn plan_and_apply(
    cluster: &Cluster,
    scope: &Scope,
    task: &mut Task,
) -> Result<(Plan, Published)> {
    let spec = &cluster.spec;
    let observed = cluster.observe().await?;
    let mut plan = planner::plan(spec, &observed, scope)?;
    if let Some(interruption) = &mut plan.interruption {
        let owned = observed.owned_by(&spec.mark);
        let shell = &Shell {
            owned: &owned,
            files: &cluster.ssh_files,
        };
        interruption.jobs = Slurm {
            shell,
            interruption,
        }
        .jobs()
        .await;
    }
    dialogue::show(&format!("\n{}\n", render(spec, &plan)))?;
    let consent = guard(spec, &plan)?;
    if task.check_mode {
        if !plan.changes.is_empty() {
            task.change();
        }
        return Ok((plan, cluster.resolve(&observed)));
    }
    // Also finds an environment that cannot be written, before anything depends on it.
    let before = cluster.publish(&observed)?;
    if plan.changes.is_empty() {
        return Ok((plan, before));
    }
    confirm(consent, spec.name())?;
    cluster.claim().await?;
    let observed = cluster.observe().await?;
    let fresh = planner::plan(spec, &observed, scope)?;
    let at_stake = |plan: &Plan| plan.interruption.as_ref().map(|it| it.hosts.clone());
    ensure!(
        fresh.changes == plan.changes && at_stake(&fresh) == at_stake(&plan),
        "The cluster changed after this plan was made, so the plan was not applied. Run again for a new one."
    );
    let outcome = apply(cluster, &plan, &observed, task).await;
    let mut after = cluster.publish(&cluster.observe().await?)?;
    after.inventory_changed |= before.inventory_changed;
    outcome.map(|()| (plan, after))
}

fn confirm(consent: Consent, cluster_name: &str) -> Result<()> {
    let (prompt, wanted, way_out) = match consent {
        Consent::Nothing => return Ok(()),
        Consent::Yes => (
            "Apply this plan? Only 'yes' is accepted: ",
            "yes",
            "Run it in a terminal, or set cluster_auto_approve: true",
        ),
        Consent::ClusterName => (
            "This cluster is protected, and the plan destroys something. Type the cluster's name to apply it: ",
            cluster_name,
            "cluster_protected needs the cluster's name typed, so run it in a terminal",
        ),
    };
    match dialogue::ask(prompt)? {
        Ok(typed) if typed.trim() == wanted => Ok(()),
        Ok(_) => bail!("The plan was declined; nothing was changed."),
        Err(why) => {
            bail!("There is nobody to confirm the plan ({why}); nothing was changed. {way_out}.")
        }
    }
}

async fn apply(cluster: &Cluster, plan: &Plan, observed: &Observed, task: &mut Task) -> Result<()> {
    let spec = &cluster.spec;
    let owned = observed.owned_by(&spec.mark);
    let shell = &Shell {
        owned: &owned,
        files: &cluster.ssh_files,
    };
    if let Some(interruption) = &plan.interruption {
        Slurm {
            shell,
            interruption,
        }
        .clear_the_way(spec)
        .await?;
    }
    task.change();
    let server = |host: &str| {
        owned
            .servers
            .get(host)
            .copied()
            .context("the server is gone")
    };
    let run = async |op: &Op| match op {
        Op::UnmountVolume { volume, host, key } => shell.unmount(server(host)?, volume, key).await,
        Op::CreateServer(NewServer { host, .. }) => {
            cluster
                .provider
                .execute(op, Some(&Boot::new(spec, &spec.nodes[host])?))
                .await
        }
        Op::RebuildServer { host, disk, .. } => {
            let boot = Boot::new(spec, &spec.nodes[host])?;
            cluster.provider.execute(op, Some(&boot)).await?;
            let rebuilt = Server {
                disk: disk.clone(),
                host_keys: boot.host_keys(),
                ..server(host)?.clone()
            };
            shell.await_boot(&rebuilt).await
        }
        _ => cluster.provider.execute(op, None).await,
    };
    executor::apply(
        plan,
        spec.vars.cluster_parallelism as usize,
        run,
        dialogue::show,
    )
    .await
}

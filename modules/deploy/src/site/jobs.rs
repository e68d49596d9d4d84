//! The guards for jobs that a node cannot keep itself.

use std::collections::BTreeMap;
use std::fmt::Display;

use muster_converge::nodes::Run;
use muster_converge::runner::Slurm;
use muster_converge::shell::Shell;
use muster_planner::plan::{Interruption, Jobs};
use muster_protocol::change::Verb;
use muster_requests::node_converge::Outcome;
use muster_requests::{Request, nfs_exports, node_quotas, node_volumes};
use muster_services::plan::Plan;

/// A host whose changes would take files away from running jobs is left as it is.
pub async fn guard_files(
    run: &Run<'_>,
    outcomes: &BTreeMap<String, Vec<Outcome>>,
    plan: &mut Plan,
) {
    let others = outcomes
        .iter()
        .filter(|(host, _)| *host != run.control() && !run.values.end_jobs);
    let mut in_the_way = None;
    for (host, outcomes) in others {
        let serves = run.cluster.spec.serves_files(host);
        let outcomes = outcomes.iter().filter(|outcome| match &*outcome.module {
            nfs_exports::Args::MODULE => true,
            node_volumes::Args::MODULE | node_quotas::Args::MODULE => serves,
            _ => false,
        });
        let mut changes = outcomes.flat_map(|outcome| &outcome.changes);
        let Some(change) = changes.find(|it| matches!(it.verb, Verb::Unmount | Verb::Remount))
        else {
            continue;
        };
        if in_the_way.is_none() {
            in_the_way = Some(running_jobs(run).await.lines());
        }
        let Some(in_the_way) = in_the_way.as_ref().filter(|it| !it.is_empty()) else {
            return;
        };
        refuse(plan, host, change, in_the_way);
    }
}

/// Nobody would look after the jobs of a cluster that gives up Slurm.
pub async fn guard_slurm(
    run: &Run<'_>,
    outcomes: &BTreeMap<String, Vec<Outcome>>,
    plan: &mut Plan,
) {
    let mut changes = outcomes
        .get(run.control())
        .into_iter()
        .flatten()
        .flat_map(|it| &it.changes);
    if run.cluster.spec.has_slurm()
        || run.values.end_jobs
        || !changes.any(|it| *it == Verb::Stop.of("slurmctld"))
    {
        return;
    }
    let in_the_way = running_jobs(run).await.lines();
    if !in_the_way.is_empty() {
        refuse(
            plan,
            run.control(),
            "stop Slurm (cluster_scheduler)",
            &in_the_way,
        );
    }
}

fn refuse(plan: &mut Plan, host: &str, change: impl Display, in_the_way: &str) {
    plan.nodes
        .entry(host.to_owned())
        .or_default()
        .refusal
        .get_or_insert(format!(
            "This would {change} under these jobs, so it was not done:{in_the_way}\n\
         Run again when they have ended, or go on at their cost with -e cluster_end_jobs=true"
        ));
}

async fn running_jobs(run: &Run<'_>) -> Jobs {
    let slurm = Slurm {
        shell: &Shell {
            owned: &run.observed.owned_by(&run.cluster.spec.mark),
            access: &run.cluster.access,
        },
        interruption: &Interruption::of_all_jobs(run.control()),
        show: run.show,
    };
    slurm.jobs().await
}

//! Every node runs its manifest in check mode, and the answers are the plan.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use muster_converge::nodes::host_keys::{State, Wanted};
use muster_converge::nodes::{Call, Run};
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_requests::node_converge::{self, Outcome};
use muster_requests::{Request, node_takeover};
use muster_services::base::takeover;
use muster_services::context::Lacks;
use muster_services::manifest::Phase;
use muster_services::plan::{Earlier, NodePlan, Plan, settled_phases};
use muster_slurm::hostlist;

use super::handout::Handout;
use super::slurm::{self, Programs};
use super::{dns, jobs, secrets};
use crate::bundle;
use crate::variables::{self, Late};

pub struct Planned {
    pub plan: Plan,
    pub programs: Programs,
    /// What the check has said on each node.
    pub outcomes: BTreeMap<String, Vec<Outcome>>,
    /// For each node that is neither new nor control.
    pub settled: BTreeMap<String, Settled>,
    /// Control's bundle, where it could be made already.
    pub bundle: Option<bundle::Prepared>,
}

/// The phases that a node need not run, if nothing comes between its check and its changes.
pub struct Settled {
    pub phases: BTreeSet<Phase>,
    /// What the check has said in them, where it has warned.
    pub warned: Vec<Outcome>,
}

impl Settled {
    fn of(phases: &[Phase], outcomes: &[Outcome]) -> Self {
        let checked = phases.iter().copied().zip(outcomes);
        let phases = settled_phases(checked.clone());
        let warned = checked
            .filter(|(phase, outcome)| phases.contains(phase) && !outcome.warnings.is_empty())
            .map(|(_, outcome)| outcome.clone())
            .collect();
        Self { phases, warned }
    }
}

/// With `hook_follows`, `hooks/pre.yml` has yet to run, and may mend what is found.
pub async fn make(
    run: &mut Run<'_>,
    late: &Late,
    hook_follows: bool,
    call: Call,
    task: &mut Task,
) -> Result<Planned> {
    let control = run.control().to_owned();
    let secrets = match secrets::are_needed(run) {
        true => Some(
            secrets::read(run, |_| {})
                .await
                .with_context(|| control.clone())?,
        ),
        false => None,
    };
    variables::complete(
        run,
        late,
        !hook_follows && (run.secrets.is_some() || secrets.is_none()),
    )?;
    let Checked {
        mut outcomes,
        settled,
        mut plan,
    } = check_nodes(run, task.check_mode, call).await?;
    check_machines(&outcomes)?;
    // A new control has yet to mount the state volume, unless an earlier run has got that far.
    if let Some(secrets) = secrets.filter(|it| {
        it.failure.is_none()
            || (outcomes.contains_key(&control) && !run.progress.new.contains(&control))
    }) {
        let own = outcomes.entry(control.clone()).or_default();
        // They are read once the volumes are mounted.
        let place = own
            .iter()
            .rposition(|it| it.service == "volumes")
            .map_or(0, |it| it + 1);
        own.insert(place, secrets);
    }
    let start = Earlier {
        has_changes: false,
        lays_foundations: hook_follows && !task.check_mode,
    };
    let mut after_control = Earlier {
        lays_foundations: start.lays_foundations || run.progress.new.contains(&control),
        ..start
    };
    for outcome in outcomes.get(&control).into_iter().flatten() {
        after_control = after_control.and(&outcome.changes);
    }
    for (host, node) in &mut plan.nodes {
        let checked = NodePlan::of(
            outcomes.get(host).map_or(&[], Vec::as_slice),
            match () {
                // Nothing that follows may mend what stands against taking a machine over.
                _ if run.progress.new.contains(host) => Earlier::default(),
                _ if *host == control => start,
                _ => after_control,
            },
        );
        let waiting = std::mem::take(&mut node.unknown);
        *node = NodePlan {
            set_up: std::mem::take(&mut node.set_up),
            refusal: node.refusal.take().or(checked.refusal),
            ..checked
        };
        if node.refusal.is_none() {
            node.unknown.extend(waiting);
        }
    }
    jobs::guard_files(run, &outcomes, &mut plan).await;
    jobs::guard_slurm(run, &outcomes, &mut plan).await;
    let programs = outcomes
        .get(&control)
        .and_then(|own| Programs::of(own))
        .unwrap_or_default();
    if let Some(node) = plan
        .nodes
        .get_mut(&control)
        .filter(|_| !programs.held_back.is_empty())
    {
        node.unknown.push(format!(
            "{} comes into force last, if every node has its program",
            programs.held_back.join(", ")
        ));
    }
    let bundle = match plan
        .nodes
        .get(&control)
        .is_some_and(|it| it.refusal.is_some())
    {
        true => None,
        false => add_the_clusters(run, late, &mut plan, task).await?,
    };
    Ok(Planned {
        plan,
        programs,
        outcomes,
        settled,
        bundle,
    })
}

/// A machine that the cluster must not have is a mistake in the inventory, which no other node is to act on.
fn check_machines(outcomes: &BTreeMap<String, Vec<Outcome>>) -> Result<()> {
    let mut refused = BTreeMap::<_, Vec<_>>::new();
    for (host, outcomes) in outcomes {
        let takeovers = outcomes
            .iter()
            .filter(|it| it.module == node_takeover::Args::MODULE);
        for failure in takeovers.flat_map(|it| &it.failure) {
            refused.entry(&failure.message).or_default().push(host);
        }
    }
    let lines = String::from_iter(
        refused
            .iter()
            .map(|(why, hosts)| format!("\n  {}: {why}", hostlist::fold(hosts))),
    );
    ensure!(
        lines.is_empty(),
        "Nothing was changed, because of this:{lines}"
    );
    Ok(())
}

struct Checked {
    outcomes: BTreeMap<String, Vec<Outcome>>,
    settled: BTreeMap<String, Settled>,
    /// It has what needs no answer: the new nodes, and what cannot be compiled yet.
    plan: Plan,
}

async fn check_nodes(run: &Run<'_>, is_last: bool, call: Call) -> Result<Checked> {
    let phases = RefCell::new(BTreeMap::<String, Vec<Phase>>::new());
    let (plan, faults) = (RefCell::new(Plan::default()), RefCell::new(Vec::new()));
    let request = |host: &str| {
        let (manifest, mut plan) = (run.manifest(host), plan.borrow_mut());
        let node = plan.nodes.entry(host.to_owned()).or_default();
        faults.borrow_mut().extend(
            manifest
                .faults
                .into_iter()
                .map(|fault| (host.to_owned(), fault)),
        );
        if run.progress.new.contains(host) {
            let roles = manifest
                .steps
                .iter()
                .map(|step| &*step.entry.service)
                .chain(manifest.lacking.keys().copied());
            node.set_up = BTreeSet::from_iter(roles.filter(|role| *role != "retire"))
                .into_iter()
                .map(str::to_owned)
                .collect();
            let entries = takeover::checks(&run.site(), &run.nodes[host]);
            return (!entries.is_empty()).then(|| node_converge::Args {
                entries,
                ..Default::default()
            });
        }
        node.unknown.extend(waiting_phrases(&manifest.lacking));
        node.unknown.extend(
            manifest
                .role_variables
                .keys()
                .map(|role| format!("{role} runs its makers' role")),
        );
        // A real run looks for the programs at its end, when the hooks may have installed them.
        let steps = manifest
            .steps
            .into_iter()
            .filter(|step| step.phase < Phase::Programs || is_last);
        let (own_phases, mut entries): (_, Vec<_>) =
            steps.map(|step| (step.phase, step.entry)).unzip();
        if host == run.control() {
            entries.extend(slurm::return_to_service(run));
        } else {
            phases.borrow_mut().insert(host.to_owned(), own_phases);
        }
        Some(node_converge::Args {
            entries,
            ..Default::default()
        })
    };
    let answers = run
        .fleet
        .converge_each(
            run.working().cloned(),
            request,
            Call {
                check_mode: true,
                ..call
            },
        )
        .await;
    variables::check_manifests(faults.into_inner())?;
    let (mut plan, mut outcomes) = (plan.into_inner(), BTreeMap::new());
    let mut refuse =
        |host: &String, why| plan.nodes.entry(host.clone()).or_default().refusal = Some(why);
    run.progress
        .failures
        .iter()
        .for_each(|(host, why)| refuse(host, why.clone()));
    for (host, answer) in answers {
        match answer {
            Ok(own) => drop(outcomes.insert(host, own)),
            Err(error) => refuse(&host, format!("{error:#}")),
        }
    }
    let settled = (phases.into_inner().into_iter())
        .filter_map(|(host, own)| Some((host.clone(), Settled::of(&own, outcomes.get(&host)?))))
        .collect();
    Ok(Checked {
        outcomes,
        settled,
        plan,
    })
}

fn waiting_phrases(lacking: &BTreeMap<&'static str, Lacks>) -> Vec<String> {
    let phrases = BTreeSet::from_iter(lacking.values())
        .into_iter()
        .map(|lacks| {
            let roles = Vec::from_iter(
                lacking
                    .iter()
                    .filter(|(_, it)| *it == lacks)
                    .map(|(role, _)| *role),
            );
            format!("{} cannot be known without {lacks}", roles.join(", "))
        });
    phrases.collect()
}

/// What the deploy host does itself.
async fn add_the_clusters(
    run: &Run<'_>,
    late: &Late,
    plan: &mut Plan,
    task: &mut Task,
) -> Result<Option<bundle::Prepared>> {
    let has_new = !run.progress.new.is_empty();
    if run.selection.has("volumes") && !has_new && !run.unrecorded_volumes().is_empty() {
        plan.cluster
            .push(Verb::Update.of("the record of the formatted volumes"));
    }
    if let Some(secrets) = run
        .secrets
        .as_ref()
        .filter(|_| run.selection.has("sshd") && !has_new)
    {
        let hosts = &run.working_targets();
        let wanted = |state| {
            Wanted {
                hosts,
                public_keys: &secrets.public_keys,
                state,
            }
            .updates(run.cluster, &run.observed)
        };
        if !wanted(State::Expected)?.is_empty() || !wanted(State::Installed)?.is_empty() {
            plan.cluster
                .push(Verb::Update.of("the record of the host keys"));
        }
    }
    if run.selection.has("dns") && dns::is_due(&run.values) {
        let mut rehearsal = Task::default();
        rehearsal.check_mode = true;
        dns::converge(
            run.cluster,
            &run.observed,
            &run.values,
            &run.variables,
            &mut rehearsal,
        )
        .await?;
        plan.cluster.extend(
            rehearsal
                .has_changed()
                .then(|| Verb::Update.of("the DNS records")),
        );
        rehearsal
            .into_warnings()
            .into_iter()
            .for_each(|warning| task.warn(warning));
    }
    plan.cluster
        .extend(Handout::of(run)?.iter().map(Handout::change));
    if !bundle::is_due(run) {
        return Ok(None);
    }
    let prepared = bundle::plan(run, late).await?;
    if prepared.as_ref().is_none_or(bundle::Prepared::is_new) {
        plan.cluster.push(match run.values.control_acts {
            true => {
                Verb::Write.of("control's bundle, which it then applies to the pool nodes that run")
            }
            false => Verb::Remove.of("control's bundle and its agent"),
        });
        let retired = hostlist::fold(prepared.iter().flat_map(|it| &it.retired));
        if !retired.is_empty() {
            plan.cluster.push(Verb::Remove.of(format!(
                "the servers of {retired}, which have another flavor, once their jobs have ended"
            )));
        }
    }
    Ok(prepared)
}

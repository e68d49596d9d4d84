//! `adhoc/doctor.yml`: gathering what is wrong, from the cloud, every node and control's agent.

pub mod report;

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use futures_util::future::join;
use muster_converge::agent::repairs::Stage;
use muster_converge::cluster::{Cluster, Published};
use muster_converge::nodes::{Builds, Fleet};
use muster_planner::observed::{Observed, Owned};
use muster_requests::health::MOST_SKEW_SECONDS;
use muster_requests::node_diagnosis::{Args, Diagnosis, Finding, HOSTS, RUN_SITE, Weight};
use muster_services::optional::portal;
use muster_services::settings::Variables;

use crate::control::Control;
use crate::{credential, dialogue, variables};

#[derive(Default)]
pub struct Examination {
    pub findings: Vec<Finding>,
    /// How many nodes it is about.
    pub nodes: usize,
    /// By path, the files for a bug report.
    pub texts: BTreeMap<String, String>,
}

pub async fn examine(
    cluster: &Cluster,
    observed: &Observed,
    mut variables: Variables,
    wants_texts: bool,
) -> Result<Examination> {
    let (spec, published) = (&cluster.spec, cluster.publish(observed)?);
    let (owned, control) = (observed.owned_by(&spec.mark), &spec.control);
    variables::complete_without_nodes(&mut variables, &published)?;
    let is_wanted =
        |host: &String| host == control || cluster.limit.iter().all(|it| it.contains(host));
    let hosts = Vec::from_iter(
        spec.nodes
            .keys()
            .filter(|host| is_wanted(host) && !spec.is_in_pool(host)),
    );
    let mut found = Examination {
        nodes: hosts.len(),
        ..Default::default()
    };
    let mut requests = Vec::new();
    for host in hosts {
        match of_server(host, &published) {
            Some(finding) => found.findings.push(finding),
            None => requests.push((
                host.clone(),
                Args {
                    wants_texts,
                    ..request(host, cluster, &published, &variables)
                },
            )),
        }
    }
    // Control has the most to do, so it goes first.
    requests.sort_by_key(|(host, _)| host != control);
    let around = dialogue::surroundings()?;
    let fleet = Fleet::new(
        dialogue::routes(&published.nodes)?,
        Builds::read(&around.builds)?,
        around.verbosity,
        dialogue::show,
    );
    let visits = fleet.visit::<_, Diagnosis>(requests, spec.vars.cluster_parallelism as usize);
    let (mut answers, of_agent) = join(visits, of_agent(cluster, &owned)).await;

    let is_away = |host: &str| answers.get(host).is_some_and(Result::is_err);
    let jump_of = |host: &str| owned.jump_to(owned.servers.get(host)?);
    let behind = Vec::from_iter(
        answers
            .keys()
            .filter(|host| is_away(host) && jump_of(host).is_some_and(|it| is_away(&it.host)))
            .cloned(),
    );
    behind.iter().for_each(|host| drop(answers.remove(host)));
    let mut offsets = BTreeMap::new();
    for (host, answer) in answers {
        match answer {
            Ok((diagnosis, at)) => {
                found.findings.extend(diagnosis.findings);
                found.texts.extend(
                    diagnosis
                        .texts
                        .into_iter()
                        .map(|(name, text)| (format!("{host}/{name}"), text)),
                );
                offsets.insert(host, diagnosis.now - seconds(at));
            }
            Err(error) => {
                let mend = match spec.nodes[&host].existing {
                    true => "look at the machine's console",
                    false => {
                        "look at its console in the cloud, and reboot it there; or adhoc/rebuild.yml --limit {hosts}"
                    }
                };
                found.findings.push(Finding::new(
                    &host,
                    Weight::Fault,
                    format!("{error:#}"),
                    mend,
                ));
            }
        }
    }
    let cause = "it was not asked, since the node that leads to it does not answer";
    found.findings.extend(
        behind
            .iter()
            .map(|host| Finding::new(host, Weight::Note, cause, "mend that node first")),
    );
    found.findings.extend(of_clocks(&offsets));
    found.findings.extend(of_agent);
    found.findings.retain(|it| is_wanted(&it.host));
    Ok(found)
}

fn seconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs() as i64
}

/// What the cloud alone shows.
fn of_server(host: &str, published: &Published) -> Option<Finding> {
    let reach = &published.cluster.reach[host];
    let Some(problem) = &reach.problem else {
        return reach
            .first_boot
            .then(|| Finding::new(host, Weight::Fault, "it is not configured yet", RUN_SITE));
    };
    let (cause, mend) = problem.split_once("). ").map_or_else(
        || {
            problem
                .rsplit_once("; ")
                .map_or((problem.clone(), ""), |(cause, mend)| {
                    (cause.to_owned(), mend)
                })
        },
        |(cause, mend)| (format!("{cause})"), mend),
    );
    Some(Finding::new(
        host,
        Weight::Fault,
        cause,
        mend.replace(host, HOSTS),
    ))
}

fn request(host: &str, cluster: &Cluster, published: &Published, variables: &Variables) -> Args {
    let (values, node) = (&published.cluster, &published.nodes[host].muster_node);
    let has_portal = values.portal.as_ref().is_some_and(|it| it.host == host);
    let pool = cluster.spec.pool().map(|it| it.name.clone());
    Args {
        host: host.to_owned(),
        has_slurm: node.roles.slurm(),
        state_dir: node.roles.control.then(|| values.state_dir.clone()),
        pool: if node.roles.control {
            pool.collect()
        } else {
            Default::default()
        },
        portal_names: if has_portal {
            portal::names(values, variables)
        } else {
            Vec::new()
        },
        wants_texts: false,
    }
}

/// The nodes must agree with each other, so each is compared with the middle one. This machine breaks a tie.
fn of_clocks(offsets: &BTreeMap<String, i64>) -> Vec<Finding> {
    let mut sorted = Vec::from_iter(
        offsets
            .values()
            .copied()
            .chain(offsets.len().is_multiple_of(2).then_some(0)),
    );
    sorted.sort();
    let middle = sorted[sorted.len() / 2];
    let finding = |(host, offset): (&String, &i64)| {
        let (skew, side) = (
            (offset - middle).abs(),
            if *offset > middle {
                "ahead of"
            } else {
                "behind"
            },
        );
        let cause = format!("its clock is {skew} s {side} the other nodes'");
        (skew > MOST_SKEW_SECONDS).then(|| {
            Finding::new(
                host,
                Weight::Fault,
                cause,
                "on {hosts}: chronyc sources; sudo chronyc makestep",
            )
        })
    };
    offsets.iter().filter_map(finding).collect()
}

async fn of_agent(cluster: &Cluster, owned: &Owned<'_>) -> Vec<Finding> {
    let Ok(control) = Control::new(cluster, owned) else {
        return Vec::new();
    };
    let (memory, problem) = credential::of_agent(cluster, &control, owned).await;
    let mut findings = Vec::from_iter(problem.map(|problem| {
        let (cause, mend) = problem.rsplit_once(". ").unwrap_or((&problem, RUN_SITE));
        Finding::new(&control.server.host, Weight::Fault, cause, mend)
    }));
    for (host, retry) in &memory.retries {
        let cause = format!("its last launch has failed: {}", retry.why);
        findings.push(Finding::new(
            host,
            Weight::Symptom,
            cause,
            "mend that; then adhoc/wake.yml --limit {hosts} tries again",
        ));
    }
    for (host, case) in &memory.repairs.cases {
        let mend = match case.stage {
            Stage::Waiting(_) | Stage::UnderWay(_) => {
                "wait, or keep control off it with adhoc/drain.yml --limit {hosts}"
            }
            Stage::Halted(_) | Stage::GivenUp => {
                "mend its fault yourself; adhoc/status.yml shows what was tried"
            }
        };
        findings.push(Finding::new(host, Weight::Note, case.stage, mend));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_that_differs_from_most_is_the_wrong_one() {
        let causes = |offsets: &[i64]| {
            let offsets = offsets
                .iter()
                .enumerate()
                .map(|(number, it)| (number.to_string(), *it));
            Vec::from_iter(
                of_clocks(&offsets.collect())
                    .into_iter()
                    .map(|it| format!("{}: {}", it.host, it.cause)),
            )
        };
        assert_eq!(
            causes(&[500, 503, 400]),
            ["2: its clock is 100 s behind the other nodes'"]
        );
        assert_eq!(
            causes(&[60, 1]),
            ["0: its clock is 59 s ahead of the other nodes'"]
        );
        assert!(causes(&[500]).is_empty() && causes(&[]).is_empty());
    }
}

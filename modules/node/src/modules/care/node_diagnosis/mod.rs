//! The `node_diagnosis` module.

mod services;
mod slurm;
mod texts;

use std::marker::PhantomData;
use std::path::Path;

use anyhow::Result;
use chrono::Utc;
use muster_protocol::{Module, Task};
use muster_requests::drift::GATE;
use muster_requests::node_command::COMMAND;
use muster_requests::node_diagnosis::{Args, Diagnosis, Finding, RUN_SITE, Weight};

use super::{backup, cluster_nodes, drift};
use crate::modules::cluster::cluster_record;
use crate::modules::node::node_converge::Catalog;
use crate::system::health::{self, disks};

pub struct NodeDiagnosis<C>(PhantomData<C>);

impl<C: Catalog> Module for NodeDiagnosis<C> {
    const NAME: &str = "node_diagnosis";
    const EXAMPLES: &str = r#"
- name: Ask a node what is wrong with it
  muster.hpc.node_diagnosis:
    host: "{{ inventory_hostname }}"
    has_slurm: true
  register: diagnosis
"#;
    type Args = Args;
    type Output = Diagnosis;

    fn run(args: Args, _: &mut Task) -> Result<Diagnosis> {
        let (host, mut findings) = (&args.host, of_machine(&args));
        let fault = |cause: &str, mend: &str| Finding::new(host, Weight::Fault, cause, mend);
        let mut hangs = findings.iter().any(|it| it.cause.ends_with(disks::HANGS));
        if let Some(state_dir) = &args.state_dir {
            let silent = slurm::silent_daemons(host);
            hangs |= !silent.is_empty();
            findings.extend(silent);
            findings.extend(slurm::of_cluster(host, state_dir));
            findings.extend(backup::problem().map(|it| {
                Finding::new(
                    host,
                    Weight::Symptom,
                    it,
                    "on {hosts}: sudo muster backup now",
                )
            }));
            for report in cluster_nodes::reports()
                .into_iter()
                .filter(|it| args.pool.contains(&it.host))
            {
                let mend =
                    "on control: sudo scontrol update NodeName={hosts} State=POWER_DOWN_ASAP";
                findings.extend(
                    report
                        .differences
                        .iter()
                        .map(|it| Finding::new(&report.host, Weight::Fault, it, mend)),
                );
            }
            if cluster_record::run_under_way(state_dir.as_ref())
                .is_ok_and(|(is_leased, _)| is_leased)
            {
                findings.push(Finding::new(
                    host,
                    Weight::Note,
                    "a run is changing the cluster, so any fault may pass",
                    "ask again when it has ended",
                ));
            }
        }
        // The modules would hang as well.
        if !hangs {
            let differences =
                drift::of_kept_manifest::<C>().unwrap_or_else(|error| vec![format!("{error:#}")]);
            findings.extend(differences.iter().map(|it| fault(it, RUN_SITE)));
        }
        if !Path::new(COMMAND).exists() {
            findings.push(fault(&format!("{COMMAND} is missing"), RUN_SITE));
        }
        if Path::new(GATE).exists() {
            let cause = "it admits no user and no job, since it has yet to catch up from control; `journalctl -u muster-catch-up` there says why";
            findings.push(Finding::new(host, Weight::Symptom, cause, RUN_SITE));
        }
        if Path::new(drift::PAUSED).exists() {
            findings.push(Finding::new(
                host,
                Weight::Note,
                "its checks for drift are paused",
                "on {hosts}: sudo muster drift resume",
            ));
        }
        if args.has_slurm && findings.iter().all(|it| it.weight != Weight::Fault) {
            findings.extend(slurm::of_node(host, args.state_dir.is_some()));
        }
        findings.extend(services::directory(host));
        findings.extend(
            args.portal_names
                .iter()
                .filter_map(|name| services::certificate(host, name)),
        );
        Ok(Diagnosis {
            findings,
            texts: if args.wants_texts {
                texts::gather(args.state_dir.is_some())
            } else {
                Default::default()
            },
            now: Utc::now().timestamp(),
        })
    }
}

/// The health check's faults. Control serves the shares, so here their room counts too.
fn of_machine(args: &Args) -> Vec<Finding> {
    let mut settings = health::settings().unwrap_or_default();
    if let Some(state_dir) = &args.state_dir {
        let mounts = disks::watched().into_iter().map(|it| it.path);
        settings.own_disks = mounts
            .filter(|path| path != state_dir && !path.starts_with("/exports/"))
            .collect();
    }
    let faults = health::faults(&settings).into_iter();
    faults
        .map(|it| Finding::new(&args.host, Weight::Fault, it.cause, it.mend))
        .collect()
}

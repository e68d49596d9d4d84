use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use muster_converge::cluster::block_on;
use muster_converge::nodes::{Call, Run};
use muster_planner::resolved::NodeValues;
use muster_protocol::{Module, Task};
use muster_services::base::nfs;
use muster_services::distributions::Distribution;
use muster_services::optional::hpctests::Settings;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::converge::selection_of;
use crate::connect;
use crate::{dialogue, site};

pub struct ClusterTests;

/// Have control run `hpctests`, and keep the report in the environment's `hpctests/`.
///
/// Under `--limit` only those hosts are tested. It fails when a job fails or a node is down.
#[derive(Deserialize, JsonSchema)]
pub struct Args {}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Tested {
    /// The nodes that were tested.
    tested: BTreeSet<String>,
    /// The nodes that were not, each state as a sentence.
    left_out: Vec<String>,
    /// The nodes and links that are slower than their peers, each as a sentence.
    findings: Vec<String>,
    /// What carried each partition's MPI messages, each as a sentence.
    transports: Vec<String>,
    #[serde(skip_serializing)]
    #[schemars(skip)]
    failures: Vec<String>,
    #[serde(skip_serializing)]
    #[schemars(skip)]
    report: String,
}

impl Module for ClusterTests {
    const NAME: &str = "cluster_tests";
    const EXAMPLES: &str = "
- name: Test the idle nodes
  muster.hpc.cluster_tests:
  run_once: true
  delegate_to: localhost
";
    type Args = Args;
    type Output = Tested;

    fn run(_: Args, task: &mut Task) -> Result<Tested> {
        block_on(run(task))
    }
}

async fn run(task: &mut Task) -> Result<Tested> {
    let (cluster, variables) =
        connect::with_services(&selection_of(&["hpctests".into(), "nfs".into()])?).await?;
    cluster.spec.need_slurm("hpctests.yml")?;
    let observed = cluster.observe().await?;
    let published = cluster.publish(&observed)?;
    let mut run = site::opened(
        &cluster,
        observed,
        &published,
        variables,
        &dialogue::surroundings()?,
    )?;
    let call = Call {
        check_mode: task.check_mode,
        diff: false,
    };
    run.targets.clear();
    run.reach(&[], call).await?;
    let control = run.control();
    let settings = run.variables.read::<Settings>(control).settings;
    let software = &Distribution::of(run.fleet.facts[control].family).hpctests;
    let arguments = json!({
        "cluster_name": run.values.name,
        "user": run.nodes[control].admin_user,
        "hosts": cluster.limit,
        "wake": settings.hpctests_wake,
        "prelude": software.prelude,
        "hpl_program": software.program,
        "file_systems": file_systems(&run),
        "hpl_size": settings.hpctests_hpl_size,
    });
    let tested: Tested = run
        .fleet
        .call_module(control, "hpctests", arguments, call)
        .await?;
    if !task.check_mode {
        let time = chrono::Utc::now().format("%Y%m%d-%H%M%S");
        let folder = cluster.environment.folder.join("hpctests");
        let path = folder.join(format!("{time}.html"));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, &tested.report))?;
        task.change();
        dialogue::show(
            &[
                &tested.transports[..],
                &tested.findings,
                &tested.left_out,
                &[format!("The report is {}", path.display())],
            ]
            .concat()
            .join("\n"),
        )?;
    }
    ensure!(
        tested.failures.is_empty(),
        "The cluster is up, but not all of its tests ran. Check these nodes, and run again. {}",
        tested.failures.join(" ")
    );
    Ok(tested)
}

/// Those that control and all compute nodes have.
fn file_systems(run: &Run) -> BTreeSet<String> {
    let paths_on = |node: &NodeValues| {
        let settings = run.variables.read::<nfs::Settings>(&node.name).settings;
        let own = node.shares.iter().map(|share| share.path.clone());
        BTreeSet::from_iter(own.chain(settings.nfs_shares.iter().map(|share| share.path())))
    };
    let nodes = run
        .nodes
        .values()
        .filter(|node| node.roles.compute || node.roles.control);
    nodes
        .map(paths_on)
        .reduce(|all, own| &all & &own)
        .unwrap_or_default()
}

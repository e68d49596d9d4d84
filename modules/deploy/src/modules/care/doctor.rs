use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::write::GzEncoder;
use muster_converge::cluster::block_on;
use muster_protocol::{Module, Task};
use muster_requests::node_diagnosis::Finding;
use muster_services::selection::Selection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::bundle::Archive;
use crate::doctor::{self, Examination, report};
use crate::{connect, dialogue};

const CLOUD_IS_AWAY: &str = "The cloud does not show the cluster, so no node was asked";

pub struct ClusterDoctor;

/// Find what is wrong with the cluster, and say what mends it.
///
/// It changes nothing, and works while another run holds the cluster or control is away.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// A new `.tar.gz` file for a bug report, with the findings, versions and Slurm's logs, and no secret. A relative path
    /// starts at the environment.
    bundle: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Diagnosed {
    /// Each with its `host`, its `weight` (`fault` or `note`), its `cause`, and the `mend`.
    #[schemars(with = "Vec<Map<String, Value>>")]
    findings: Vec<Finding>,
    /// Where something is wrong. It is unset when nothing is.
    problem: Option<String>,
}

impl Module for ClusterDoctor {
    const NAME: &str = "cluster_doctor";
    const EXAMPLES: &str = "
- name: Ask what is wrong
  muster.hpc.cluster_doctor:
  run_once: true
  delegate_to: localhost
  register: doctor
  failed_when: doctor.problem is truthy
";
    type Args = Args;
    type Output = Diagnosed;

    fn run(args: Args, task: &mut Task) -> Result<Diagnosed> {
        block_on(diagnose(args, task))
    }
}

async fn diagnose(args: Args, task: &mut Task) -> Result<Diagnosed> {
    let (cluster, variables) = connect::with_services(&Selection::everything()).await?;
    cluster.key_faults.clone().or(())?;
    ensure!(
        !cluster.spec.is_absent(),
        "cluster_state: it is absent, so there is no cluster to look at"
    );
    let bundle = args.bundle.map(|it| cluster.environment.path(&it));
    if let Some(path) = bundle.as_ref().filter(|it| it.exists()) {
        anyhow::bail!(
            "doctor_bundle: {} exists, and stays as it is; name another file",
            path.display()
        );
    }
    let observed = cluster
        .provider
        .observe_afresh()
        .await
        .context(CLOUD_IS_AWAY)?;
    cluster.check_is_ours(&observed)?;
    let Examination {
        findings,
        nodes,
        mut texts,
    } = doctor::examine(&cluster, &observed, variables, bundle.is_some()).await?;
    let findings = report::without_symptoms(findings, &cluster.spec.control);
    let (mut text, problem) = (report::render(&findings), report::verdict(&findings));
    if problem.is_none() {
        text += &format!("Nothing is wrong. Nodes asked: {nodes}.\n");
    }
    dialogue::show(&format!("\n{text}"))?;
    if let Some(path) = bundle.filter(|_| !task.check_mode) {
        texts.insert("findings.txt".into(), text);
        write_bundle(&path, texts)
            .with_context(|| format!("doctor_bundle: cannot write {}", path.display()))?;
        dialogue::show(&format!(
            "The bundle is {}. It names users and addresses, so read it before you send it.",
            path.display()
        ))?;
    }
    Ok(Diagnosed { findings, problem })
}

fn write_bundle(path: &Path, texts: impl IntoIterator<Item = (String, String)>) -> Result<()> {
    let mut archive = Archive::default();
    texts
        .into_iter()
        .for_each(|(name, text)| archive.add_bytes(&name, text.into_bytes()));
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    let mut packed = GzEncoder::new(file, Default::default());
    packed.write_all(&archive.into_bytes(concat!(env!("CARGO_PKG_VERSION"), "\n"))?)?;
    Ok(packed.finish().map(drop)?)
}

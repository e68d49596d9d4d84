use anyhow::{Context, Result, ensure};
use muster_converge::cluster::block_on;
use muster_converge::runner::Slurm;
use muster_converge::shell::Shell;
use muster_planner::guard::{consent_to_destroy, waits_for_jobs};
use muster_planner::plan::{Interruption, Jobs};
use muster_planner::resolved;
use muster_protocol::{Module, Nothing, Secret, Task};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connect;
use crate::provision::confirm;
use crate::{backup, dialogue};

pub struct ClusterRestore;

/// Put a backup's secrets, Slurm's state and accounting database on the state volume.
///
/// It checks the whole file, says what it will do, and asks. It refuses while jobs run. What the volume had is set
/// aside there, and never deleted. `site.yml` then holds the backup's jobs, and starts the cluster from it.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The file that `cluster_backup` wrote. A relative path starts at the environment.
    path: String,
    /// Default: it is asked for.
    passphrase: Option<Secret>,
}

impl Module for ClusterRestore {
    const NAME: &str = "cluster_restore";
    const EXAMPLES: &str = r#"
- name: Restore the cluster
  muster.hpc.cluster_restore:
    path: backups/hpc-20270101-020000.tar.gz.age
    passphrase: "{{ backup_passphrase }}"
  run_once: true
  delegate_to: localhost
  become: true
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        block_on(restore(args, task))
    }
}

async fn restore(args: Args, task: &mut Task) -> Result<Nothing> {
    let (cluster, observed) = connect::observed().await?;
    let (spec, access) = (&cluster.spec, &cluster.access);
    ensure!(
        cluster.limit.is_none(),
        "Every node needs the restored secrets; run it without --limit."
    );
    let owned = &observed.owned_by(&spec.mark);
    let control = owned
        .controller()
        .context("Control has no state volume; run provision.yml first.")?;
    let (path, passphrase) = (
        cluster.environment.path(&args.path),
        backup::passphrase(args.passphrase, false)?,
    );
    let header = backup::verify(&path, passphrase.clone())?;
    ensure!(
        header.cluster_name == spec.name(),
        "backup_file: it is of the cluster {}, and Slurm's state fits no other name; nothing was changed",
        header.cluster_name
    );
    let shell = &Shell { owned, access };
    let interruption = &Interruption {
        hosts: [control.host.clone()].into(),
        includes_control: true,
        jobs: Jobs::Known(Vec::new()),
    };
    let slurm = Slurm {
        shell,
        interruption,
        show: dialogue::show,
    };
    let check_no_job_runs = async || {
        let in_the_way = match slurm.jobs().await {
            Jobs::Known(jobs) => String::from_iter(jobs.iter().map(|job| format!("\n  {job}"))),
            Jobs::Unknown(why) => format!("\n  any that the nodes still run ({why})"),
        };
        ensure!(
            in_the_way.is_empty() || !waits_for_jobs(spec),
            "Nothing was changed: Slurm would forget these jobs:{in_the_way}\nRun again when they have ended, or with -e cluster_end_jobs=true"
        );
        Ok(())
    };
    check_no_job_runs().await?;
    dialogue::show(&format!(
        "\nThe secrets, the queue and the job history of {} will be those of {} UTC.\n\
         Those that it has now are set aside on the state volume. The homes stay as they are.\n\
         The backup's jobs may have run since, so each is held, and listed, before Slurm starts.\n",
        spec.name(),
        header.time
    ))?;
    task.change();
    if task.check_mode {
        return Ok(Nothing {});
    }
    confirm(consent_to_destroy(spec), spec.name())?;
    let work = async {
        check_no_job_runs().await?;
        backup::restore(
            shell,
            control,
            &resolved::state_dir(spec),
            &path,
            passphrase,
        )
    };
    if let Some(aside) =
        crate::provision::leased(&cluster, &observed, cluster.claimed(work)).await?
    {
        dialogue::show(&format!(
            "What was there is in {aside} on {}.",
            control.host
        ))?;
    }
    Ok(Nothing {})
}

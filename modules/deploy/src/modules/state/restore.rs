use std::path::PathBuf;

use age::secrecy::SecretString;
use anyhow::{Context, Result, ensure};
use muster_converge::cluster::{Cluster, block_on};
use muster_converge::nodes::Call;
use muster_converge::runner::Slurm;
use muster_converge::shell::Shell;
use muster_planner::guard::{consent_to_destroy, waits_for_jobs};
use muster_planner::plan::Interruption;
use muster_planner::resolved;
use muster_protocol::{Module, Nothing, Secret, Task};
use muster_requests::node_backup::Action;
use muster_services::selection::Selection;
use muster_slurm::drain::{self, SINFO};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::backup::scheduled::Chosen;
use crate::provision::{confirm, leased};
use crate::{backup, connect, dialogue};

pub struct ClusterRestore;

/// Bring a backup back: the secrets, Slurm's state and accounting database, and from a scheduled one the shared volumes too.
///
/// It says what it will do, and asks. It refuses while jobs run. What the volumes had is set aside there, and never
/// deleted. `site.yml` then holds the backup's jobs, and starts the cluster from it.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The file that `cluster_backup` wrote. A relative path starts at the environment. Default: a scheduled backup.
    path: Option<String>,
    /// That of the file. Default: it is asked for.
    passphrase: Option<Secret>,
    /// Take the newest scheduled backup up to this day or time, in UTC. Default: the newest of all.
    date: Option<String>,
    /// Bring back only this folder or file, such as `/home/alice/thesis`, beside what is there.
    folder: Option<String>,
    /// Whether the shared volumes of a scheduled backup come back with the state.
    #[serde(default = "yes")]
    volumes: bool,
}

fn yes() -> bool {
    true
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
        block_on(restore(args, task)).map(|()| Nothing {})
    }
}

enum Source<'a> {
    File(PathBuf, SecretString),
    Repository(Box<Chosen<'a>>, Action),
}

async fn restore(args: Args, task: &mut Task) -> Result<()> {
    if let Some(path) = &args.path {
        ensure!(
            args.date.is_none() && args.folder.is_none(),
            "backup_file: such a file has one date and no homes; leave it out to use restore_date or restore_folder"
        );
        let cluster = connect::from_inventory().await?;
        refuse_limit(&cluster)?;
        let (path, passphrase) = (
            cluster.environment.path(path),
            backup::passphrase(args.passphrase, false)?,
        );
        let header = backup::verify(&path, passphrase.clone())?;
        ensure!(
            header.cluster_name == cluster.spec.name(),
            "backup_file: it is of the cluster {}, and Slurm's state fits no other name; nothing was changed",
            header.cluster_name
        );
        return replace(
            &cluster,
            Source::File(path, passphrase),
            &format!("{} UTC", header.time),
            task,
        )
        .await;
    }
    let (cluster, variables) = connect::with_services(&Selection::everything()).await?;
    refuse_limit(&cluster)?;
    let call = if task.check_mode {
        Call::CHECK
    } else {
        Call::REAL
    };
    let chosen = Chosen::find(&cluster, variables, args.date.as_deref(), call).await?;
    let time = chosen.snapshot.shown_time();
    let Some(folder) = args.folder else {
        let action = if args.volumes {
            Action::RestoreEverything
        } else {
            Action::RestoreState
        };
        return replace(
            &cluster,
            Source::Repository(chosen.into(), action),
            &time,
            task,
        )
        .await;
    };
    let notes = chosen
        .restore(Action::RestoreFolder, Some(folder.clone()))
        .await?;
    task.change();
    dialogue::show(&format!(
        "\n{folder} as of {time} goes into a new folder, and replaces nothing.\n{}",
        notes.join("\n")
    ))?;
    Ok(())
}

fn refuse_limit(cluster: &Cluster) -> Result<()> {
    ensure!(
        cluster.limit.is_none(),
        "A restore is of the whole cluster, or of restore_folder; run it without --limit."
    );
    Ok(())
}

async fn replace(cluster: &Cluster, source: Source<'_>, time: &str, task: &mut Task) -> Result<()> {
    let (spec, access, observed) = (&cluster.spec, &cluster.access, cluster.observe().await?);
    let owned = &observed.owned_by(&spec.mark);
    let control = owned
        .controller()
        .context("Control has no state volume; run provision.yml first.")?;
    let shell = &Shell { owned, access };
    let interruption = &Interruption::of_all_jobs(&control.host);
    let slurm = Slurm {
        shell,
        interruption,
        show: dialogue::show,
    };
    let check_no_job_runs = async || {
        let in_the_way = slurm.jobs().await.lines();
        ensure!(
            in_the_way.is_empty() || !waits_for_jobs(spec),
            "Nothing was changed: Slurm would forget these jobs:{in_the_way}\nRun again when they have ended, or with -e cluster_end_jobs=true"
        );
        Ok(())
    };
    check_no_job_runs().await?;
    let homes = match &source {
        Source::Repository(chosen, Action::RestoreEverything) => chosen.volumes()?,
        _ => "The homes stay as they are.".into(),
    };
    // Slurm may be away, and then has no drains to lose.
    let states = drain::parse(&shell.run(control, &SINFO).await.unwrap_or_default())?;
    let drained = states.iter().filter(|(_, it)| it.is_held_by_admin());
    let drained = String::from_iter(drained.map(|(host, it)| {
        format!(
            "{host} returns to service unless it was drained then too; it is now out for: {}\n",
            it.reason
        )
    }));
    dialogue::show(&format!(
        "\nThe secrets, the queue and the job history of {} will be those of {time}.\n{homes}\n\
         The state that it has now is set aside on the state volume.\n\
         The backup's jobs may have run since, so each is held, and listed, before Slurm starts.\n{drained}",
        spec.name(),
    ))?;
    task.change();
    if task.check_mode {
        return Ok(());
    }
    confirm(consent_to_destroy(spec), spec.name())?;
    let work = async {
        check_no_job_runs().await?;
        match source {
            Source::Repository(chosen, action) => chosen.restore(action, None).await,
            Source::File(path, passphrase) => {
                let aside = backup::restore(
                    shell,
                    control,
                    &resolved::state_dir(spec),
                    &path,
                    passphrase,
                )?;
                Ok(Vec::from_iter(aside.map(|it| {
                    format!("What was there is in {it} on {}.", control.host)
                })))
            }
        }
    };
    let notes = leased(cluster, &observed, cluster.claimed(work)).await?;
    notes.iter().try_for_each(|it| dialogue::show(it))
}

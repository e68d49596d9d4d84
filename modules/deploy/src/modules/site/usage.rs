use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use chrono::{Days, NaiveTime, Utc};
use muster_converge::cluster::block_on;
use muster_converge::nodes::Call;
use muster_protocol::{Module, Task};
use muster_requests::slurm_usage;
use muster_slurm::usage::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::usage::{self, period};
use crate::{connect, dialogue, site};

pub struct ClusterUsage;

/// Write a report of the cluster's jobs into the environment's `usage/`, as a page and as CSV.
///
/// With only one of `start` and `end`, the period is that year, quarter, month or day. With neither, it is the last 30 days.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Where the period starts, such as `2027`, `2027-Q1`, `2027-01` or `2027-01-31`.
    start: Option<String>,
    /// The last year, quarter, month or day that belongs to it.
    end: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Written {
    /// The page.
    page: PathBuf,
    /// The CSV file.
    table: PathBuf,
}

impl Module for ClusterUsage {
    const NAME: &str = "cluster_usage";
    const EXAMPLES: &str = "
- name: Report on a quarter
  muster.hpc.cluster_usage:
    start: 2027-Q1
  run_once: true
  delegate_to: localhost
";
    type Args = Args;
    type Output = Written;

    fn run(args: Args, task: &mut Task) -> Result<Written> {
        block_on(run(args, task))
    }
}

async fn run(args: Args, task: &mut Task) -> Result<Written> {
    let days = period::of(
        args.start.as_deref(),
        args.end.as_deref(),
        Utc::now().date_naive(),
    )?;
    let (cluster, observed) = connect::observed().await?;
    cluster.spec.need_slurm("usage.yml")?;
    let published = cluster.publish(&observed)?;
    let mut run = site::opened(
        &cluster,
        observed,
        &published,
        Default::default(),
        &dialogue::surroundings()?,
    )?;
    let call = Call {
        check_mode: true,
        diff: false,
    };
    run.targets.clear();
    run.reach(&[], call).await?;
    let [start, end] =
        [days.start, days.end].map(|it| it.and_time(NaiveTime::MIN).and_utc().timestamp());
    let figures: Usage = run
        .fleet
        .call(run.control(), &slurm_usage::Args { start, end }, call)
        .await?;

    let folder = cluster.environment.folder.join("usage");
    let [page, table] = ["html", "csv"]
        .map(|kind| folder.join(format!("{}_{}.{kind}", days.start, days.end - Days::new(1))));
    task.change();
    if !task.check_mode {
        fs::create_dir_all(&folder)?;
        // It tells who has computed how much, which is not for a repository.
        fs::write(folder.join(".gitignore"), "*\n")?;
        fs::write(&page, usage::page(&run.values.name, &days, &figures)?)?;
        fs::write(&table, usage::table(&figures)?)?;
        dialogue::show(&format!(
            "The report is {}, and its table {}",
            page.display(),
            table.display()
        ))?;
    }
    Ok(Written { page, table })
}

use anyhow::{Context, Result, bail, ensure};
use muster_converge::cluster::block_on;
use muster_converge::nodes::Call;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::cluster_secrets;
use muster_services::selection::Selection;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connect;
use crate::dialogue;
use crate::provision::leased;
use crate::site::{self, secrets};
use crate::variables;

pub struct ClusterSecret;

/// Show one of the cluster's secrets, on the screen and in no log, or make it anew.
///
/// The names are `munge_key`, `database_password`, `proxy_password`, `logs_password`, `host_authority`, `host_key:HOST`
/// and a guest's. The nodes get a new one from the next `site.yml`.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The secret to show.
    show: Option<String>,
    /// The secret to make anew.
    rotate: Option<String>,
}

impl Module for ClusterSecret {
    const NAME: &str = "cluster_secret";
    const EXAMPLES: &str = "
- name: Show a guest's passphrase
  muster.hpc.cluster_secret:
    show: guest007
  run_once: true
  delegate_to: localhost
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        block_on(run(args, task)).map(|()| Nothing {})
    }
}

async fn run(args: Args, task: &mut Task) -> Result<()> {
    ensure!(
        args.show.is_some() || args.rotate.is_some(),
        "Name one secret with -e secrets_show=NAME or -e secrets_rotate=NAME: munge_key, database_password, \
         host_authority, host_key:HOST or a guest's name."
    );
    let (around, (cluster, variables)) = (
        dialogue::surroundings()?,
        connect::with_services(&Selection::everything()).await?,
    );
    ensure!(
        args.rotate.is_none() || cluster.limit.is_none(),
        "Every node needs the new secret; run it without --limit."
    );
    let (observed, late) = (cluster.observe().await?, variables::late_in(&variables));
    let published = cluster.publish(&observed)?;
    let mut run = site::opened(&cluster, observed, &published, variables, &around)?;
    run.targets.clear();
    run.reach(&[], Call::CHECK).await?;
    variables::complete(&mut run, &late, false)?;
    let edit = |request: &mut cluster_secrets::Args| {
        (request.show, request.rotate) = (args.show.clone(), args.rotate.clone())
    };
    if args.rotate.is_some() && !task.check_mode {
        // Whatever else the inventory would void is for the plan of site.yml to show.
        run.progress.permitted = Some(Default::default());
        let found = run.observed.clone();
        leased(&cluster, &found, secrets::read_or_generate(&mut run, edit)).await?;
    } else {
        let outcome = secrets::read(&mut run, edit).await?;
        if let Some(failure) = outcome.failure {
            bail!("{}: {}", run.control(), failure.message);
        }
        let is_made_up = args.rotate.is_none() && !outcome.changes.is_empty();
        is_made_up.then(|| task.warn("The inventory asks for secrets that site.yml has yet to make. If this is one, it will differ."));
    }
    args.rotate.iter().for_each(|_| task.change());
    match args.show {
        Some(_) => dialogue::show_privately(
            run.secrets
                .as_ref()
                .and_then(|it| it.shown.as_ref())
                .context("there is no such secret")?
                .expose(),
        ),
        None => Ok(()),
    }
}

//! The cluster's secrets, which control keeps.

use anyhow::{Context, Result};
use muster_converge::nodes::{Call, Run};
use muster_requests::cluster_secrets;
use muster_requests::node_converge::{self, Entry, Outcome};
use muster_services::base::secrets::Settings;
use muster_services::context::Lacks;

/// A role alone may need none, as `volumes` before a restore does.
pub fn are_needed(run: &Run) -> bool {
    let lacks_them = |host: &String| {
        run.manifest(host)
            .lacking
            .values()
            .any(|lacks| matches!(lacks, Lacks::Secrets | Lacks::Variables))
    };
    run.secrets.is_some()
        || run.selection.is_site
        || ["secrets", "agent"]
            .iter()
            .any(|role| run.selection.has(role))
        || run.working().any(lacks_them)
}

fn entry(run: &Run, edit: impl Fn(&mut cluster_secrets::Args)) -> Entry {
    let mut request = run
        .variables
        .read::<Settings>(run.control())
        .settings
        .request(&run.values, &run.fleet.facts);
    edit(&mut request);
    Entry {
        wants_output: true,
        ..Entry::new("secrets", &request)
    }
}

fn keep(run: &mut Run, outcome: &mut Outcome) -> Result<()> {
    if outcome.failure.is_none() {
        run.secrets = Some(
            serde_json::from_value(outcome.output.take())
                .ok()
                .context("the secrets are unreadable")?,
        );
    }
    Ok(())
}

/// Those that are missing are made up for this plan, and not stored.
pub async fn read(run: &mut Run<'_>, edit: impl Fn(&mut cluster_secrets::Args)) -> Result<Outcome> {
    let request = node_converge::Args {
        entries: vec![entry(run, edit)],
        ..Default::default()
    };
    let outcomes = run
        .fleet
        .converge(run.control(), &request, Call::CHECK)
        .await?;
    let mut outcome = outcomes
        .into_iter()
        .next()
        .context("control gave no secrets")?;
    keep(run, &mut outcome).map(|()| outcome)
}

pub async fn read_or_generate(
    run: &mut Run<'_>,
    edit: impl Fn(&mut cluster_secrets::Args),
) -> Result<()> {
    let control = run.control().to_owned();
    let outcomes = run
        .apply_entries(&[control].into(), |run, _| vec![entry(run, &edit)])
        .await?;
    outcomes
        .into_values()
        .flatten()
        .try_for_each(|mut outcome| keep(run, &mut outcome))
}

//! Control's credential: asking control whether it works, and giving control a new one.

use anyhow::{Context, Result};
use muster_converge::agent::memory::Memory;
use muster_converge::agent::protocol::Command;
use muster_converge::cluster::Cluster;
use muster_planner::control;
use muster_planner::observed::{Observed, Owned, Powers};
use muster_protocol::Secret;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::control::{BUNDLE, Control, Found};
use crate::dialogue;

/// Changes when control is to have another credential.
pub fn label(cluster: &Cluster) -> String {
    let spec = &cluster.spec;
    match (&spec.vars.cluster_control_credential, control::powers(spec)) {
        (Some(given), _) => format!(
            "given {:x}",
            Sha256::digest([&given.id, Secret::expose(&given.secret)].concat())
        ),
        (None, powers @ Powers::Servers) => format!("own {}", json!(powers)),
        (None, powers @ Powers::ServersAndVolumes) => format!("own {} with keys", json!(powers)),
    }
}

/// Gives control a new one, and tries it with the bundle in that folder. The caller holds the claim.
pub async fn renew(cluster: &Cluster, control: &Control<'_>, folder: &str) -> Result<()> {
    let issued = cluster
        .provider
        .credential_for(&control.server.id, &cluster.spec);
    control
        .store_credential(&issued.await?, &label(cluster))
        .await?;
    let signed_in = control.tell(folder, Command::SignIn).await;
    signed_in.context("Control cannot use its credential; it needs a way to the cloud's API")
}

/// For a plan that has made a credential, and so ended the one that control had. The caller holds the claim.
pub async fn renew_if_in_use(cluster: &Cluster, observed: &Observed) -> Result<()> {
    let owned = observed.owned_by(&cluster.spec.mark);
    let Ok(control) = Control::new(cluster, &owned) else {
        return Ok(());
    };
    if control.is_yet_to_be_set_up().await {
        return Ok(());
    }
    match control.inspect().await {
        // `site.yml` brings the credential with the first bundle.
        Ok(found) if found.version.is_empty() => Ok(()),
        Ok(_) => renew(cluster, &control, BUNDLE).await,
        Err(error) => dialogue::show(&format!(
            "Warning: control cannot be reached ({error:#}), so it gets its credential from the next site.yml."
        )),
    }
}

/// Keystone shows a credential only to its maker, so only control can tell whether somebody else's still works.
pub async fn is_anothers_and_refused(cluster: &Cluster, observed: &Observed) -> Result<bool> {
    let owned = observed.owned_by(&cluster.spec.mark);
    let is_anothers = (observed.credential.as_ref()).is_some_and(|it| it.maker.is_some());
    let Some(control) = Control::new(cluster, &owned).ok().filter(|_| is_anothers) else {
        return Ok(false);
    };
    match control.tell(BUNDLE, Command::SignIn).await {
        Ok(()) => Ok(false),
        Err(error) if cluster.provider.note_failed_sign_in(&error) => Ok(true),
        Err(error) => Err(error),
    }
}

/// Why control cannot use the cloud, and the way out.
async fn problem(cluster: &Cluster, control: &Control<'_>) -> Option<String> {
    let error = control.tell(BUNDLE, Command::SignIn).await.err()?;
    let effect = "so it cannot start, rebuild or delete nodes";
    if !cluster.provider.note_failed_sign_in(&error) {
        return Some(format!(
            "Control cannot use the cloud, {effect} ({error:#}). Once it has a way to the cloud's API, run site.yml."
        ));
    }
    let way_out = match cluster.spec.vars.cluster_control_credential {
        Some(_) => "Set cluster_control_credential to a new one, and run site.yml",
        None => "provision.yml gives it a new one",
    };
    Some(format!(
        "The cloud refuses control's credential, {effect}. It has expired or was revoked, or its maker has left the project. {way_out}."
    ))
}

/// What the agent remembers, and why it cannot use the cloud.
pub async fn of_agent(
    cluster: &Cluster,
    control: &Control<'_>,
    owned: &Owned<'_>,
) -> (Memory, Option<String>) {
    let acts = control::acts(&cluster.spec, owned);
    // A rolling rebuild whose credential is gone leaves no other trace in the cloud.
    if !acts && control::rebuildable(&cluster.spec, owned).next().is_none() {
        return Default::default();
    }
    // That control is away has been said already.
    let Ok(Found { memory, .. }) = control.inspect().await else {
        return Default::default();
    };
    let is_rolling = memory.roll.hosts.keys().any(|it| memory.roll.is_open(it));
    match acts || is_rolling {
        true => (memory, problem(cluster, control).await),
        false => Default::default(),
    }
}

//! Keeping other runs out. Neutron's `If-Match` is no compare-and-swap, so a run makes a marked
//! security group, lists the claims, and goes on only if its own is alone. It renews the claim while it
//! lives; another run may delete one that has not been renewed for its lease.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use muster_inventory::spec::Mark;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::client::api::{Api, Service};
use super::client::lease::{Hold, TRUST};
use super::cloud::Cloud;
use super::mark::{self, Role};
use super::resources::{Group, Resource};
use crate::engine::Show;

const LEASE_SECONDS: u32 = 60;
const RENEWAL: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(180);

/// The note in a claim's mark.
#[derive(Clone, Deserialize, Serialize)]
struct Terms {
    lease: u32,
    /// Runs that have the same can see each other's processes.
    machine: String,
    pid: u32,
    renewals: u64,
}

impl Terms {
    fn of_this_run() -> Self {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .unwrap_or_else(|_| fastrand::u64(..).to_string());
        let identity = (
            boot,
            fs::read_link("/proc/self/ns/pid").ok(),
            rustix::process::getuid(),
        );
        let machine = format!(
            "{:.12}",
            format!("{:x}", Sha256::digest(format!("{identity:?}")))
        );
        Self {
            lease: LEASE_SECONDS,
            machine,
            pid: std::process::id(),
            renewals: 0,
        }
    }

    fn text(&self, mark: &Mark) -> String {
        mark::text(mark, &Role::Claim, &json!(self).to_string())
    }

    fn has_ended(&self, here: &Self) -> bool {
        let state = fs::read_to_string(format!("/proc/{}/stat", self.pid));
        self.machine == here.machine && !state.is_ok_and(|it| !it.contains(") Z "))
    }
}

pub struct Claim {
    id: String,
    renewer: JoinHandle<()>,
}

impl Cloud {
    pub fn is_claim(&self, group: &Group) -> bool {
        self.terms(group).is_some()
    }

    fn terms(&self, group: &Group) -> Option<Terms> {
        let marked = self.marked(group).filter(|it| it.role == Role::Claim)?;
        let is_on_this_cluster = marked.mark.cluster_id == self.mark.cluster_id
            || marked.mark.cluster_name == self.mark.cluster_name;
        serde_json::from_str(&marked.note)
            .ok()
            .filter(|_| is_on_this_cluster)
    }

    async fn claims(&self) -> Result<Vec<(Group, Terms)>> {
        let fields = ["id", "name", "description", "project_id", "updated_at"]
            .map(|it| format!("&fields={it}"));
        let groups = self
            .list::<Group>(&format!("project_id={}{}", self.project(), fields.concat()))
            .await?;
        Ok(groups
            .into_iter()
            .filter_map(|it| self.terms(&it).map(|terms| (it, terms)))
            .collect())
    }

    async fn delete_claim(&self, id: &str) -> Result<()> {
        let call = Service::Neutron.delete(Group::path_of(id)).unclaimed();
        self.api.call_if_there(&call).await.map(drop)
    }

    pub async fn claim(&self, holder: &str, show: Show) -> Result<Claim> {
        let terms = Terms::of_this_run();
        let text = terms.text(&self.mark);
        let name = format!("{}, claimed by {holder}", self.mark.cluster_name);
        let name = String::from_iter(name.chars().filter(|it| it.len_utf8() < 4).take(200));
        let call = Service::Neutron
            .post(
                Group::PATH,
                json!({Group::KEY: {"name": name, "description": text}}),
            )
            .unclaimed();
        let effect = async || {
            let mut claims = self.claims().await?.into_iter();
            Ok(claims
                .find(|(it, _)| it.mark_text() == text)
                .map(|(it, _)| json!({Group::KEY: {"id": it.id()}})))
        };
        for _ in 0..10 {
            self.outwait_others(&terms, show).await?;
            let began = SystemTime::now();
            let reply = self.api.once(&call, effect).await;
            let reply = reply.context("Nothing was changed. A run needs to make one security group, as its claim on the cluster")?;
            let id = reply[Group::KEY]["id"]
                .as_str()
                .unwrap_or_default()
                .to_owned();
            if matches!(&self.claims().await?[..], [(only, _)] if only.id() == id) {
                self.api.lease.set(Hold::Since(began));
                let (api, mark, renewed) = (self.api.clone(), self.mark.clone(), id.clone());
                let renewer =
                    tokio::spawn(async move { renew(&api, &renewed, &mark, terms, began).await });
                return Ok(Claim { id, renewer });
            }
            self.delete_claim(&id).await?;
            sleep(Duration::from_millis(fastrand::u64(200..3000))).await;
        }
        bail!(
            "Other runs keep claiming the cluster; nothing was changed. Run again when they have ended."
        )
    }

    /// Only a renewal tells a run that lives from one that died a moment ago.
    async fn outwait_others(&self, ours: &Terms, show: Show) -> Result<()> {
        let mut seen = BTreeMap::new();
        loop {
            let (mut must_wait, mut may_still_write) = (false, false);
            for (group, terms) in self.claims().await? {
                let name = group.head.name();
                let holder = name.split_once(" by ").map_or(&*name, |it| it.1);
                let age = group
                    .head
                    .updated_at
                    .map(|it| (self.api.identity.now() - it).num_seconds());
                let (renewals, since) = *seen
                    .entry(group.head.id.clone())
                    .or_insert((terms.renewals, SystemTime::now()));
                let watched = since.elapsed().unwrap_or_default().as_secs() as i64;
                if terms.renewals != renewals {
                    bail!(
                        "Nothing was changed: another run is changing the cluster ({holder}). Run again when it has ended."
                    );
                } else if terms.has_ended(ours) || group.mark_text() == ours.text(&self.mark) {
                    self.delete_claim(group.id()).await?;
                } else if age.unwrap_or_default().max(watched) > terms.lease.into() {
                    show(&format!(
                        "Taking over the claim of {holder}, which has expired..."
                    ))?;
                    self.delete_claim(group.id()).await?;
                    may_still_write = true;
                } else {
                    must_wait = true;
                    if watched == 0 {
                        show(&format!(
                            "The cluster is claimed by {holder}; watching whether that run still lives..."
                        ))?;
                    }
                }
            }
            match (may_still_write, must_wait) {
                (true, _) => sleep(TRUST).await,
                (_, true) => sleep(Duration::from_secs(2)).await,
                _ => return Ok(()),
            }
        }
    }

    pub async fn release(&self, claim: Claim) -> Result<()> {
        claim.renewer.abort();
        self.api.lease.set(Hold::Nothing);
        self.delete_claim(&claim.id).await
    }
}

async fn renew(api: &Api, id: &str, mark: &Mark, mut terms: Terms, mut renewed: SystemTime) {
    while renewed.elapsed().unwrap_or_default() < PATIENCE {
        sleep(
            RENEWAL
                .saturating_sub(renewed.elapsed().unwrap_or_default())
                .max(Duration::from_millis(500)),
        )
        .await;
        terms.renewals += 1;
        let body: Value = json!({Group::KEY: {"description": terms.text(mark)}});
        let (call, began) = (
            Service::Neutron.put(Group::path_of(id), body).unclaimed(),
            SystemTime::now(),
        );
        match timeout(TRUST, api.call_if_there(&call)).await {
            Ok(Ok(Some(_))) => {
                renewed = began;
                api.lease.set(Hold::Since(began));
            }
            Ok(Ok(None)) => break,
            _ => {}
        }
    }
    api.lease.set(Hold::Lost);
}

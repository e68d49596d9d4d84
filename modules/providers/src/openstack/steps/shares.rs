//! Shares, and the cluster's access to them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use muster_inventory::spec::{NewShare, STATE_LABEL, VolumeKey, share_name};
use muster_planner::observed::shares::{Access, Client};
use muster_planner::plan::ShareOp;
use serde_json::{Value, json};

use super::ports::without_nulls;
use crate::openstack::client::api::Call;
use crate::openstack::client::api::Service::{Cinder, Manila};
use crate::openstack::client::failure::{Class, Failure};
use crate::openstack::cloud::Cloud;
use crate::openstack::manila::{Rule, Share};
use crate::openstack::mark::{METADATA_KEY, Role};
use crate::openstack::record;
use crate::openstack::resources::{Resource, Volume};

const RULES_AT_ONCE: usize = 8;
const RULES_LIMIT: Duration = Duration::from_secs(900);

fn action(id: &str, body: Value) -> Call {
    Manila.post(format!("{}/action", Share::path_of(id)), body)
}

impl Cloud {
    pub(super) async fn execute_for_share(&self, op: &ShareOp) -> Result<()> {
        match op {
            ShareOp::Create { label, share } => self.create_share(label, share).await,
            ShareOp::Extend { share, size_gb } => self.extend_share(&share.0, *size_gb).await,
            ShareOp::SetAccess { share, rules } => self.set_access(&share.0, rules).await,
            ShareOp::Delete { share } => self.delete_share(&share.0).await,
            ShareOp::AdmitNodes { .. } => bail!("the step came without its rules"),
        }
    }

    /// Says on the state volume whether later runs must look at a share: one of the cluster's by its label, or another by its id.
    async fn record_share(&self, name: &str, is_involved: bool) -> Result<()> {
        let state = VolumeKey {
            host: None,
            label: STATE_LABEL.into(),
        };
        let Ok(volume) = self.id_of(&Role::Volume(state)) else {
            return Ok(());
        };
        let (path, entry) = (
            format!("{}/metadata", Volume::path_of(&volume)),
            record::share_entry(name),
        );
        let call = match is_involved {
            true => Cinder.post(path, json!({"metadata": {entry: "yes"}})),
            false => Cinder.delete(format!("{path}/{entry}")),
        };
        let _turn = self.metadata_turn.lock().await;
        self.api.call_if_there(&call).await.map(drop)
    }

    async fn settled_share(&self, id: &str) -> Result<Option<Share>> {
        self.shares.until(&self.api, id, |it| !it.is_busy()).await
    }

    /// Why the last thing done to a share failed, where Manila says.
    async fn manilas_word(&self, id: &str) -> String {
        let call = Manila.get(format!("/messages?resource_id={id}"));
        let reply = self.api.call(&call).await.unwrap_or_default();
        String::from_iter(
            reply["messages"][0]["user_message"]
                .as_str()
                .map(|it| format!(": {it}")),
        )
    }

    async fn create_share(&self, label: &str, new: &NewShare) -> Result<()> {
        self.record_share(label, true).await?;
        let networks = self
            .choices(
                new.share_network.is_some(),
                Manila.get("/share-networks"),
                "share_networks",
            )
            .await?;
        let mut networks = networks.iter().flatten();
        let network = networks.find(|(name, _)| Some(name) == new.share_network.as_ref());
        let fields = json!({
            "name": share_name(&self.mark.cluster_name, label),
            "size": new.size_gb,
            "share_proto": new.protocol.to_string().to_uppercase(),
            "share_type": new.kind,
            "share_network_id": network.map(|(_, id)| id).or(new.share_network.as_ref()),
        });
        let id = self
            .create::<Share>(Role::Share(label.into()), without_nulls(fields))
            .await?;
        let share = self
            .settled_share(&id)
            .await?
            .context("it was deleted meanwhile")?;
        if share.status != "available" {
            let why = self.manilas_word(&id).await;
            // It has held nothing, and would stand in the way of the next attempt.
            self.delete_share(&id).await?;
            bail!("Manila left the share in `{}`{why}", share.status);
        }
        Ok(())
    }

    async fn extend_share(&self, id: &str, size_gb: u32) -> Result<()> {
        self.own::<Share>(id).await?;
        let effect = async || {
            let share: Share = self.own(id).await?;
            Ok((share.size >= size_gb || share.status == "extending").then_some(Value::Null))
        };
        self.api
            .once(
                &action(id, json!({"extend": {"new_size": size_gb}})),
                effect,
            )
            .await?;
        let share = self
            .settled_share(id)
            .await?
            .context("it was deleted meanwhile")?;
        ensure!(
            share.size >= size_gb,
            "Manila left it at {} GB, in `{}`{}",
            share.size,
            share.status,
            self.manilas_word(id).await
        );
        Ok(())
    }

    /// Never with its snapshots: they are somebody's backup.
    pub(super) async fn delete_share(&self, id: &str) -> Result<()> {
        let Some(share) = self.begin_deletion(id, |it: &Share| &it.status).await? else {
            return Ok(());
        };
        if let Some(left) = self.settled_share(id).await? {
            bail!("Manila left it in `{}`", left.status);
        }
        match self.role(&share) {
            Some(Role::Share(label)) => self.record_share(&label, false).await,
            _ => Ok(()),
        }
    }

    /// New rules come before old ones go, unless they are for the same client, of which Manila takes only one.
    async fn set_access(&self, id: &str, wanted: &BTreeSet<Access>) -> Result<()> {
        let share: Share = self.show(id).await?.context("the share is gone")?;
        let own_label = match self.role(&share) {
            Some(Role::Share(label)) => Some(label),
            _ => None,
        };
        if !wanted.is_empty() {
            self.record_share(own_label.as_deref().unwrap_or(id), true)
                .await?;
        }
        let is_right = |rule: &Rule| {
            rule.is_in_force() && rule.access().is_some_and(|it| wanted.contains(&it))
        };
        let (right, wrong): (Vec<_>, Vec<_>) = self
            .settled_rules(id)
            .await?
            .into_iter()
            .partition(is_right);
        let clients = BTreeSet::from_iter(wanted.iter().map(|it| &it.client));
        let is_in_the_way =
            |rule: &Rule| rule.access().is_some_and(|it| clients.contains(&it.client));
        let (first, last): (Vec<_>, Vec<_>) = wrong.into_iter().partition(is_in_the_way);
        self.deny(id, &first).await?;
        let present = BTreeSet::from_iter(right.iter().filter_map(Rule::access));
        self.allow(id, &(wanted - &present)).await?;
        self.deny(id, &last).await?;
        match wanted.is_empty() && own_label.is_none() {
            true => self.record_share(id, false).await,
            false => Ok(()),
        }
    }

    /// The cluster's, once Manila has finished with them.
    async fn settled_rules(&self, id: &str) -> Result<Vec<Rule>> {
        let started = Instant::now();
        loop {
            let mut rules = self.rules_of(id).await?;
            rules.retain(|rule| self.owns_rule(rule));
            if !rules.iter().any(Rule::is_busy) {
                return Ok(rules);
            }
            ensure!(
                started.elapsed() < RULES_LIMIT,
                "Manila has not finished with them after {} minutes",
                RULES_LIMIT.as_secs() / 60
            );
            tokio::time::sleep(Duration::from_millis(500).max(started.elapsed() / 10)).await;
        }
    }

    async fn allow(&self, id: &str, rules: &BTreeSet<Access>) -> Result<()> {
        if rules.is_empty() {
            return Ok(());
        }
        let requests = stream::iter(rules).map(async |access| {
            let rule = json!({
                "access_type": match access.client {
                    Client::Addresses(_) => "ip",
                    Client::CephUser(_) => "cephx",
                },
                "access_to": access.client.to_string(),
                "access_level": if access.read_only { "ro" } else { "rw" },
                "metadata": {METADATA_KEY: self.mark_text(&Role::ShareAccess)},
            });
            let effect = async || {
                let found = self.rules_of(id).await?;
                Ok(found
                    .iter()
                    .any(|it| it.access().as_ref() == Some(access))
                    .then_some(Value::Null))
            };
            self.api
                .once(&action(id, json!({"allow_access": rule})), effect)
                .await
                .map(drop)
        });
        requests
            .buffer_unordered(RULES_AT_ONCE)
            .try_collect::<()>()
            .await?;
        let settled = self.settled_rules(id).await?;
        let in_force = BTreeSet::from_iter(
            settled
                .iter()
                .filter(|it| it.is_in_force())
                .filter_map(Rule::access),
        );
        match rules.difference(&in_force).next() {
            Some(access) => bail!(
                "Manila could not admit {}{}",
                access.client,
                self.manilas_word(id).await
            ),
            None => Ok(()),
        }
    }

    async fn deny(&self, id: &str, rules: &[Rule]) -> Result<()> {
        if rules.is_empty() {
            return Ok(());
        }
        let requests = stream::iter(rules).map(async |rule| {
            let call = action(id, json!({"deny_access": {"access_id": rule.id}}));
            // A second request that meets the end of the first leaves the share `syncing` for good.
            let effect = async || {
                let found = self.rules_of(id).await?;
                let stands = found.iter().any(|it| it.id == rule.id && !it.is_busy());
                Ok((!stands).then_some(Value::Null))
            };
            match self.api.once(&call, effect).await {
                Err(error) if Failure::is(&error, Class::NotFound) => Ok(()),
                outcome => outcome.map(drop),
            }
        });
        requests
            .buffer_unordered(RULES_AT_ONCE)
            .try_collect::<()>()
            .await?;
        let settled = self.settled_rules(id).await?;
        let left = settled
            .iter()
            .find(|it| rules.iter().any(|rule| rule.id == it.id));
        match left.and_then(Rule::access) {
            Some(access) => bail!(
                "Manila could not shut out {}{}",
                access.client,
                self.manilas_word(id).await
            ),
            None => Ok(()),
        }
    }
}

//! Manila's shares. It is asked only for a cluster that has to do with any, so that no other depends on it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use muster_inventory::fault::Faults;
use muster_inventory::spec::SHARES;
use muster_planner::observed::ShareId;
use muster_planner::observed::networking::{Kind, Leftover, Limits};
use muster_planner::observed::shares::{self, AccessRule, ShareType};
use osauth::ApiVersion;
use serde::Deserialize;
use serde_json::Value;
use tokio::try_join;

use super::Survey;
use super::limits::unless_hidden;
use crate::openstack::client::api::Service::Manila;
use crate::openstack::cloud::Cloud;
use crate::openstack::manila::{Rule, Share};
use crate::openstack::mark::{self, METADATA_KEY, Marked, Role};
use crate::openstack::record;
use crate::openstack::resources::Resource;

/// The first that shows the limit on one share's size.
const SIZE_QUOTA: ApiVersion = ApiVersion(2, 62);

impl Survey<'_> {
    /// Adds to `busy` those that Manila is working on.
    pub(super) async fn shares(&mut self, busy: &mut Vec<String>) -> Result<Vec<shares::Share>> {
        let (cloud, lookups) = (self.cloud, &self.cloud.lookups);
        let own_volumes = self.volumes.iter().filter(|it| cloud.role(*it).is_some());
        let recorded = BTreeSet::from_iter(own_volumes.flat_map(|it| record::shares(&it.metadata)));
        let may_delete = lookups.deletes_shares && cloud.api.offers(Manila);
        if cloud.is_control || !(lookups.has_shares || may_delete || !recorded.is_empty()) {
            return Ok(Vec::new());
        }
        if !cloud.api.offers(Manila) {
            let problem = "the cloud has no Manila; remove it, and use a file server or nfs_shares";
            ensure!(!lookups.needs_shares, Faults::one(SHARES, problem));
            return Ok(Vec::new());
        }
        let all: Vec<Share> = cloud
            .list("")
            .await
            .context("cannot list the project's shares")?;
        let is_involved = |share: &Share| {
            let mut names = [&share.id].into_iter().chain(&share.name);
            cloud.role(share).is_some()
                || recorded.contains(&*share.id)
                || names.any(|it| lookups.existing_shares.contains(it))
        };
        let details = try_join_all(all.iter().map(async |share| {
            match is_involved(share) && share.status != "deleting" {
                true => try_join!(cloud.sources_of(&share.id), cloud.rules_of(&share.id)),
                false => Ok(Default::default()),
            }
        }));
        let mut found = Vec::new();
        for (share, (sources, rules)) in all.iter().zip(details.await?) {
            mark::check_readable(share.mark_text(), &cloud.mark)?;
            let (is_own, name) = (
                cloud.role(share).is_some(),
                share.name.clone().unwrap_or(share.id.clone()),
            );
            if (is_own && share.is_busy())
                || rules.iter().any(|it| cloud.owns_rule(it) && it.is_busy())
            {
                busy.push(name.clone());
            }
            if is_own && share.status == "error" && sources.is_empty() {
                let frees = vec![("shares", 1), ("share_gigabytes", share.size.into())];
                self.leftovers.push(Leftover {
                    frees,
                    ..self.leftover(Kind::Share, share, &name, "never served")
                });
            } else {
                found.push(observed(cloud, share, name, sources, &rules));
            }
        }
        found.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(found)
    }
}

fn observed(
    cloud: &Cloud,
    share: &Share,
    name: String,
    sources: Vec<String>,
    rules: &[Rule],
) -> shares::Share {
    let owner = match cloud.marked(share) {
        Some(Marked {
            mark,
            role: Role::Share(label),
            ..
        }) => Some((mark, label)),
        _ => None,
    };
    let mut rules = Vec::from_iter(rules.iter().filter_map(|rule| {
        Some(AccessRule {
            access: rule.access()?,
            owned_by_cluster: cloud.owns_rule(rule),
            is_in_force: rule.is_in_force(),
            key: rule.access_key.clone(),
        })
    }));
    rules.sort_by(|a, b| a.access.cmp(&b.access));
    // Any member of the project may have written these, so only the name of Ceph's file system is taken.
    let options = share
        .metadata
        .get("__mount_options")
        .into_iter()
        .flat_map(|it| it.split(','));
    shares::Share {
        id: ShareId(share.id.clone()),
        size_gb: share.size,
        protocol: serde_json::from_value(share.share_proto.to_lowercase().into()).ok(),
        kind: share.share_type_name.clone(),
        problem: Some(share.status.clone()).filter(|it| it.contains("error")),
        mount_options: options
            .filter(|it| it.starts_with("fs="))
            .map(String::from)
            .collect(),
        name,
        owner,
        sources,
        rules,
    }
}

impl Cloud {
    pub(super) async fn add_share_limits(&self, limits: &mut Limits) -> Result<()> {
        if !self.lookups.needs_shares || self.is_control {
            return Ok(());
        }
        let quotas = Manila.get(format!("/quota-sets/{}/detail", self.project()));
        let free = async {
            match self
                .free(quotas.clone().at(SIZE_QUOTA), "quota_set")
                .await?
            {
                refused if refused.is_empty() => self.free(quotas.clone(), "quota_set").await,
                free => Ok(free),
            }
        };
        let (free, networks, types) = try_join!(
            free,
            self.choices(true, Manila.get("/share-networks"), "share_networks"),
            async {
                unless_hidden(
                    self.api
                        .list::<Value>(&Manila.get("/types"), "share_types")
                        .await,
                )
            },
        )?;
        for (quota, amount) in free {
            match &*quota {
                "shares" => drop(limits.free.insert(quota, amount)),
                "gigabytes" => drop(limits.free.insert("share_gigabytes".into(), amount)),
                "per_share_gigabytes" => limits.largest_share = Some(amount),
                _ => {}
            }
        }
        limits.share_networks = networks;
        limits.share_types = types.map(|all| all.iter().filter_map(share_type).collect());
        Ok(())
    }
}

fn share_type(listed: &Value) -> Option<ShareType> {
    let has_servers = listed["extra_specs"]["driver_handles_share_servers"].as_str()?;
    Some(ShareType {
        name: listed["name"].as_str()?.into(),
        id: listed["id"].as_str()?.into(),
        is_default: listed["is_default"] == true,
        // An admin may have written `True` or `<is> true`.
        needs_share_network: has_servers.to_lowercase().ends_with("true"),
    })
}

#[derive(Deserialize)]
struct ExportLocation {
    path: String,
    #[serde(default)]
    preferred: bool,
    /// Only an admin is shown those.
    #[serde(default)]
    is_admin_only: bool,
}

impl Cloud {
    pub fn owns_rule(&self, rule: &Rule) -> bool {
        rule.metadata.get(METADATA_KEY) == Some(&self.mark_text(&Role::ShareAccess))
    }

    pub async fn rules_of(&self, share: &str) -> Result<Vec<Rule>> {
        let call = Manila.get(format!("/share-access-rules?share_id={share}"));
        self.api.list(&call, "access_list").await
    }

    /// The preferred ones come first.
    pub async fn sources_of(&self, share: &str) -> Result<Vec<String>> {
        let call = Manila.get(format!("{}/export_locations", Share::path_of(share)));
        let mut locations: Vec<ExportLocation> = self.api.list(&call, "export_locations").await?;
        locations.retain(|it| !it.is_admin_only);
        locations.sort_by_key(|it| (!it.preferred, it.path.clone()));
        Ok(locations.into_iter().map(|it| it.path).collect())
    }
}

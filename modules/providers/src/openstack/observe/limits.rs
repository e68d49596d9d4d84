//! Quotas, and the choices that only a plan with changes needs to know.

use anyhow::Result;
use muster_planner::observed::Observed;
use muster_planner::observed::networking::{Feature, Limits};
use serde_json::Value;
use tokio::try_join;

use super::{EXTEND_ATTACHED, lacks};
use crate::openstack::client::api::{Call, Service};
use crate::openstack::client::failure::{Class, Failure};
use crate::openstack::cloud::Cloud;

impl Cloud {
    pub async fn add_limits(&self, observed: &mut Observed) -> Result<()> {
        let (project, lookups) = (self.project(), &self.lookups);
        let (
            nova,
            neutron,
            cinder,
            zones,
            volume_types,
            server_groups,
            cinder_version,
            volume_zones,
        ) = try_join!(
            self.free(
                Service::Nova.get(format!("/os-quota-sets/{project}/detail")),
                "quota_set"
            ),
            self.free(
                Service::Neutron.get(format!("/quotas/{project}/details")),
                "quota"
            ),
            self.free(
                Service::Cinder.get(format!("/os-quota-sets/{project}?usage=true")),
                "quota_set"
            ),
            self.choices(
                lookups.zones,
                Service::Nova.get("/os-availability-zone"),
                "availabilityZoneInfo"
            ),
            self.choices(
                lookups.volume_types,
                Service::Cinder.get("/types"),
                "volume_types"
            ),
            self.choices(
                lookups.server_groups,
                Service::Nova.get("/os-server-groups"),
                "server_groups"
            ),
            self.api.newest_version(Service::Cinder),
            self.volume_zones(),
        )?;
        let mut free = std::collections::BTreeMap::from_iter([nova, neutron, cinder].concat());
        // A dead run's claim goes before this run makes its own.
        if let Some(groups) = free.get_mut("security_group") {
            *groups += i64::from(observed.is_claimed);
        }
        if let Some(networking) = observed.networking_mut() {
            let extending = (
                Feature::ExtendAttached,
                EXTEND_ATTACHED,
                "extending an attached volume",
            );
            networking
                .lacks
                .extend(lacks("Cinder", cinder_version, &[extending]));
            networking.zones = volume_zones;
            let mut limits = Limits {
                free,
                zones,
                volume_types,
                server_groups,
                ..Limits::default()
            };
            self.add_share_limits(&mut limits).await?;
            networking.limits = Some(limits);
        }
        Ok(())
    }

    pub(super) async fn free(&self, call: Call, key: &str) -> Result<Vec<(String, i64)>> {
        let reply = unless_hidden(self.api.call(&call).await)?.unwrap_or_default();
        let quotas = reply[key]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(name, quota)| {
                let taken: i64 = ["in_use", "used", "reserved"]
                    .iter()
                    .filter_map(|it| quota[it].as_i64())
                    .sum();
                Some((
                    name.clone(),
                    quota["limit"].as_i64().filter(|it| *it >= 0)? - taken,
                ))
            });
        Ok(quotas.collect())
    }

    pub async fn choices(
        &self,
        is_wanted: bool,
        call: Call,
        key: &str,
    ) -> Result<Option<Vec<(String, String)>>> {
        if !is_wanted {
            return Ok(None);
        }
        let named = |entry: Value| {
            let name = entry["name"].as_str().or(entry["zoneName"].as_str())?;
            Some((
                name.to_owned(),
                entry["id"].as_str().unwrap_or(name).to_owned(),
            ))
        };
        let listed = unless_hidden(self.api.list(&call, key).await)?;
        Ok(listed.map(|all| all.into_iter().filter_map(named).collect()))
    }
}

/// What a cloud's policy hides goes unchecked; the cloud still enforces it.
pub(super) fn unless_hidden<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if Failure::is(&error, Class::NotFound) || Failure::is(&error, Class::Final) => {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

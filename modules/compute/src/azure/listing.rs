//! A cluster's servers, and what state each is in.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::try_join_all;
use reqwest::StatusCode;
use serde_json::Value;

use super::errors::has_status;
use super::manager::Call;
use super::{Azure, SERVERS, items, text};
use crate::{Caller, Server, State};

const MACHINES: &str = "providers/Microsoft.Compute/virtualMachines";

impl Azure {
    pub(super) async fn list_servers(&self) -> Result<Vec<Server>> {
        let settings = &self.settings;
        let mut all = self.machines_in(&settings.resource_group).await?;
        // An admin with rights on one group alone is refused, and not told that the other is not there.
        let may_be_refused =
            settings.caller == Caller::DeployHost && settings.existing_resource_group.is_some();
        match self
            .machines_in(&format!("{}--pool", settings.prefix))
            .await
        {
            Err(error) if may_be_refused && has_status(&error, StatusCode::FORBIDDEN) => {}
            found => all.extend(found?),
        }
        all.retain(|it| text(it, "/tags/muster_id") == settings.cluster_id);
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let views = self.views().await?;
        let servers = try_join_all(all.iter().map(|it| self.with_state(it, &views)));
        Ok(servers.await?.into_iter().flatten().collect())
    }

    async fn machines_in(&self, group: &str) -> Result<Vec<Value>> {
        let target = format!("{}/{MACHINES}?{SERVERS}", self.group(group).await?);
        self.manager.list(Call::get(target)).await
    }

    /// By id in lower case. Only the whole subscription's list has power states, and it has no tags.
    async fn views(&self) -> Result<BTreeMap<String, Value>> {
        let subscription = self.subscription().await?;
        let mut call = Call::get(format!(
            "{subscription}/{MACHINES}?{SERVERS}&statusOnly=true"
        ));
        call.is_optional = true;
        let all = match self.manager.list(call).await {
            Err(error) if has_status(&error, StatusCode::FORBIDDEN) => Vec::new(),
            all => all?,
        };
        let view = |it: &Value| {
            (
                text(it, "/id").to_lowercase(),
                it["properties"]["instanceView"].clone(),
            )
        };
        Ok(all.iter().map(view).collect())
    }

    async fn with_state(
        &self,
        machine: &Value,
        views: &BTreeMap<String, Value>,
    ) -> Result<Option<Server>> {
        let id = text(machine, "/id");
        let view = views.get(&id.to_lowercase()).unwrap_or(&Value::Null);
        // The list leaves a power state out now and then.
        let state = match state(machine, view) {
            Some(state) => state,
            None => match self
                .manager
                .find(&format!("{id}/instanceView?{SERVERS}"))
                .await?
            {
                Some(view) => state(machine, &view).unwrap_or(State::Starting),
                None => return Ok(None),
            },
        };
        // Azure tells no time of a start. That of a rebuilt server is its last operation's.
        let is_lasting = machine["tags"]["muster_pool"].is_null();
        let last = (items(view, "/statuses").iter().filter(|_| is_lasting))
            .find_map(|it| text(it, "/time").parse().ok());
        let tags = machine["tags"].as_object().into_iter().flatten();
        Ok(Some(Server {
            id: text(machine, "/properties/vmId").into(),
            name: text(machine, "/name").into(),
            link: id.into(),
            flavor: text(machine, "/properties/hardwareProfile/vmSize").into(),
            state,
            started: last.or(text(machine, "/properties/timeCreated").parse().ok()),
            tags: (tags.map(|(name, value)| (name.clone(), text(value, "").into()))).collect(),
        }))
    }
}

/// What follows `KIND/` in the code of that status, and its message.
pub fn status<'a>(view: &'a Value, kind: &str) -> Option<(&'a str, &'a str)> {
    items(view, "/statuses").iter().find_map(|it| {
        let rest = text(it, "/code").strip_prefix(kind)?.strip_prefix('/')?;
        Some((rest, text(it, "/message")))
    })
}

fn state(machine: &Value, view: &Value) -> Option<State> {
    let power = status(view, "PowerState").map(|it| it.0);
    Some(
        match (text(machine, "/properties/provisioningState"), power) {
            ("Deleting", _) => State::Deleting,
            // It is also stopped for a moment while it is made.
            ("Creating", _) => State::Starting,
            // `Failed` is about the last operation, which may have been a mere change of tags.
            (_, Some("running")) => State::Running,
            (_, Some("starting")) => State::Starting,
            ("Failed", _) => {
                let (code, message) = status(view, "ProvisioningState")?;
                State::Failed(format!("{}: {message}", code.trim_start_matches("failed/")))
            }
            (_, Some("stopping" | "stopped" | "deallocating" | "deallocated")) => State::Stopped,
            _ => return None,
        },
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_state_needs_both_of_azures() {
        let failed = "ProvisioningState/failed/AllocationFailed";
        for (provisioning, code, expected) in [
            ("Creating", "PowerState/stopped", Some(State::Starting)),
            ("Updating", "PowerState/deallocating", Some(State::Stopped)),
            ("Deleting", "PowerState/running", Some(State::Deleting)),
            ("Failed", "PowerState/running", Some(State::Running)),
            (
                "Failed",
                failed,
                Some(State::Failed("AllocationFailed: why".into())),
            ),
            ("Succeeded", "ProvisioningState/succeeded", None),
        ] {
            let machine = json!({"properties": {"provisioningState": provisioning}});
            let view = json!({"statuses": [{"code": code, "message": "why"}]});
            assert_eq!(state(&machine, &view), expected);
        }
    }
}

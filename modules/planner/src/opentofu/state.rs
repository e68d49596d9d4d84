//! OpenTofu's state and plans, as it prints them.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use muster_inventory::fault::Faults;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::duties::Duties;
use crate::plan::Scope;

/// Each resource's instances, by key. Those without `for_each` have the key "".
#[derive(Clone, Debug, Default)]
pub struct State {
    resources: BTreeMap<String, BTreeMap<String, Value>>,
    /// It rises with each write.
    pub serial: Option<u64>,
    /// The hosts that the cloud was asked about just now. Only of those is it known whether they run.
    pub refreshed: Option<Scope>,
    /// By the key that the input gave each.
    pub images: BTreeMap<String, Option<String>>,
    /// Parsed at the first use, since a pool makes them long. `None` when they cannot be read.
    pub(super) duties: OnceCell<Option<Duties>>,
}

pub(super) fn of_newer_muster() -> Faults {
    Faults::one(
        "OpenTofu's state",
        "a newer Muster wrote it; use that version",
    )
}

impl State {
    /// From `state pull`, which prints nothing where there is no state.
    pub fn stored(text: &str) -> serde_json::Result<Self> {
        let mut state = Self::default();
        if !text.trim().is_empty() {
            let stored: Value = serde_json::from_str(text)?;
            state.serial = stored["serial"].as_u64();
            for resource in list(&stored["resources"]) {
                for instance in list(&resource["instances"]).filter(|it| it["deposed"].is_null()) {
                    state.add(resource, &instance["index_key"], &instance["attributes"]);
                }
            }
        }
        Ok(state)
    }

    fn add(&mut self, resource: &Value, index: &Value, values: &Value) {
        let module = text(resource, "/module").map(|it| format!("{it}."));
        let prefix = module.unwrap_or_default()
            + if resource["mode"] == "data" {
                "data."
            } else {
                ""
            };
        let [kind, name] = ["/type", "/name"].map(|it| text(resource, it).unwrap_or_default());
        let instances = self
            .resources
            .entry(format!("{prefix}{kind}.{name}"))
            .or_default();
        instances.insert(
            index.as_str().unwrap_or_default().to_owned(),
            values.clone(),
        );
    }

    pub fn all(&self, resource: &str) -> impl Iterator<Item = (&str, &Value)> {
        self.resources
            .get(resource)
            .into_iter()
            .flatten()
            .map(|(key, values)| (&**key, values))
    }

    pub fn get(&self, resource: &str, key: &str) -> Option<&Value> {
        self.resources.get(resource)?.get(key)
    }

    /// Those that are in the cloud.
    pub fn made(&self) -> impl Iterator<Item = &Value> {
        let is_made =
            |name: &str| !name.starts_with("data.") && !name.starts_with("terraform_data.");
        self.resources
            .iter()
            .filter(move |(name, _)| is_made(name))
            .flat_map(|(_, it)| it.values())
    }

    /// What a `terraform_data` keeps as JSON text. A stored state has it beside its type.
    pub fn record<T: DeserializeOwned>(&self, resource: &str) -> Option<T> {
        let input = &self.get(resource, "")?["input"];
        serde_json::from_str(input.as_str().or(input["value"].as_str())?).ok()
    }
}

/// What `show -json` says of a saved plan.
pub struct Planned {
    pub before: State,
    pub changes: Vec<ResourceChange>,
    pub account: String,
    /// The ids of what bears the cluster's name in the cloud.
    pub found: Vec<String>,
}

#[derive(Deserialize)]
pub struct ResourceChange {
    pub address: String,
    mode: String,
    #[serde(default)]
    index: Value,
    pub change: Delta,
    #[serde(default)]
    pub action_reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Delta {
    pub actions: Vec<String>,
    pub before: Value,
    pub after: Value,
    pub after_unknown: Value,
    pub before_sensitive: Value,
    pub after_sensitive: Value,
    pub replace_paths: Vec<Vec<Value>>,
}

impl ResourceChange {
    /// Its address without the key.
    pub fn resource(&self) -> &str {
        self.address.split('[').next().unwrap_or_default()
    }

    pub fn key(&self) -> &str {
        self.index.as_str().unwrap_or_default()
    }
}

impl Planned {
    pub fn read(json: &str) -> serde_json::Result<Self> {
        let mut plan: Value = serde_json::from_str(json)?;
        let mut changes =
            Option::<Vec<ResourceChange>>::deserialize(plan["resource_changes"].take())?
                .unwrap_or_default();
        changes.retain(|it| it.mode == "managed");
        let output = &plan["output_changes"]["muster"]["after"];
        let mut before = State {
            refreshed: Some(Scope::Everything),
            images: Deserialize::deserialize(&output["images"]).unwrap_or_default(),
            ..State::default()
        };
        for resource in list(&plan["prior_state"]["values"]["root_module"]["resources"]) {
            before.add(resource, &resource["index"], &resource["values"]);
        }
        Ok(Self {
            before,
            changes,
            account: text(output, "/account").unwrap_or_default().to_owned(),
            found: Deserialize::deserialize(&output["found"]).unwrap_or_default(),
        })
    }
}

pub(crate) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Providers write "" for what is not set.
pub(crate) fn text<'a>(values: &'a Value, pointer: &str) -> Option<&'a str> {
    values
        .pointer(pointer)?
        .as_str()
        .filter(|it| !it.is_empty())
}

/// Clouds write the same link in several ways, which all end alike.
pub(crate) fn last_part(link: &str) -> String {
    link.rsplit('/').next().unwrap_or_default().to_lowercase()
}

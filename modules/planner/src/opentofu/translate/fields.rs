//! The attributes of a resource's change, as a plan shows them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::opentofu::names::OWN_TAG;
use crate::opentofu::state::{Delta, list};
use crate::plan::{Effect, Field};

const UNKNOWN: &str = "(known after apply)";
const HIDDEN: &str = "(sensitive)";
/// They say again what another attribute says.
const ECHOES: [&str; 4] = [
    "tags_all",
    "effective_labels",
    "terraform_labels",
    "current_status",
];
const NAMES: [(&[&str], &str); 7] = [
    (&["instance_type", "machine_type"], "flavor"),
    (&["availability_zone", "zone"], "node_availability_zone"),
    (
        &["primary_network_interface", "network_interface_ids"],
        PORT,
    ),
    (&["subnet_id", "subnetwork"], "subnet"),
    (&["desired_status"], "state"),
    (&["disk_size_gb"], "size"),
    (&["tags", "metadata"], "metadata"),
];
pub(crate) const PORT: &str = "its port (node_interfaces, node_public or node_availability_zone)";

/// The top-level attributes that differ, and whose new value is known.
pub(crate) fn changed(delta: &Delta) -> impl Iterator<Item = &str> {
    let names = delta.after.as_object().into_iter().flat_map(|it| it.keys());
    let differs = |name: &&String| !is_same(&delta.before[name], &delta.after[name]);
    names
        .filter(differs)
        .map(String::as_str)
        .filter(|it| !ECHOES.contains(it))
}

/// Providers write nothing in several ways, and a plan leaves out what is not yet known.
fn is_same(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| is_same(a, b))
        }
        _ => before == after || (is_nothing(before) && is_nothing(after)),
    }
}

fn is_nothing(value: &Value) -> bool {
    value.is_null()
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|it| it.is_empty())
}

fn has_true(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(has_true),
        Value::Object(entries) => entries.values().any(has_true),
        other => other == true,
    }
}

fn shown(value: &Value, sensitive: &Value, unknown: &Value) -> Option<String> {
    match value {
        _ if has_true(sensitive) => Some(HIDDEN.into()),
        _ if unknown == true || (has_true(unknown) && value.is_array()) => Some(UNKNOWN.into()),
        _ if is_nothing(value) => None,
        other => Some(plain(other)),
    }
}

/// Without JSON's quotes, which a plan would escape.
fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(plain)).join(", "),
        Value::Object(entries) => {
            let set = entries.iter().filter(|(_, it)| !is_nothing(it));
            let set = Vec::from_iter(set.map(|(name, it)| format!("{name} = {}", plain(it))));
            format!("{{{}}}", set.join("; "))
        }
        other => other.to_string(),
    }
}

/// One field, or one for each entry of a map that differs.
pub(crate) fn of(delta: &Delta, attribute: &str) -> Vec<Field> {
    let name = NAMES
        .iter()
        .find(|(theirs, _)| theirs.contains(&attribute))
        .map_or(attribute, |it| it.1);
    let [before, after, was_secret, is_secret, unknown] = [
        &delta.before,
        &delta.after,
        &delta.before_sensitive,
        &delta.after_sensitive,
        &delta.after_unknown,
    ]
    .map(|it| &it[attribute]);
    let inside = |marks: &Value, key: &str| {
        if marks == true {
            marks.clone()
        } else {
            marks[key].clone()
        }
    };
    if !before.is_object() && !after.is_object() {
        let name = if name == "metadata" { attribute } else { name };
        return vec![Field::new(
            name,
            shown(before, was_secret, &Value::Null),
            shown(after, is_secret, unknown),
        )];
    }
    let keys = BTreeSet::from_iter(
        [before, after]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|it| it.keys()),
    );
    let differing = keys
        .into_iter()
        .filter(|key| before[key] != after[key] && *key != "user-data");
    let (own, theirs): (Vec<_>, Vec<_>) = differing.partition(|key| key.starts_with(OWN_TAG));
    let keys = if theirs.is_empty() && changed(delta).count() == 1 {
        own
    } else {
        theirs
    };
    let field = |key: &String| {
        let from = shown(&before[key], &inside(was_secret, key), &Value::Null);
        Field::new(
            &format!("{name}.{key}"),
            from,
            shown(&after[key], &inside(is_secret, key), &inside(unknown, key)),
        )
    };
    keys.into_iter().map(field).collect()
}

pub(crate) fn forcing(delta: &Delta) -> Vec<Field> {
    let attributes = BTreeSet::from_iter(
        delta
            .replace_paths
            .iter()
            .filter_map(|path| path.first()?.as_str()),
    );
    let fields = attributes.into_iter().flat_map(|it| of(delta, it));
    let bare = |field: Field| match field.name == PORT {
        true => Field::added(PORT, UNKNOWN),
        false => field,
    };
    fields
        .map(|it| bare(it).with(Effect::ForcesReplacement))
        .collect()
}

/// The rules of Azure's one group that come and go, each as `GROUP/RULE` and whether it comes.
pub(crate) fn rules(delta: &Delta) -> Vec<(&str, bool)> {
    let [before, after] = [&delta.before, &delta.after].map(|group| {
        BTreeSet::from_iter(
            list(&group["security_rule"])
                .filter_map(|rule| rule["description"].as_str())
                .filter(|it| it.contains('/')),
        )
    });
    before
        .symmetric_difference(&after)
        .map(|it| (*it, after.contains(it)))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_block_is_shown_without_json() {
        let block = json!({"email": "a@b", "note": null, "scopes": ["read", "write"]});
        let delta = Delta {
            before: json!({"service_account": [block]}),
            after: json!({"service_account": []}),
            ..Delta::default()
        };
        let shown = "{email = a@b; scopes = read, write}";
        assert_eq!(
            of(&delta, "service_account"),
            [Field::removed("service_account", shown)]
        );
    }
}

//! The roles' docs and the inventory's JSON Schema, derived from the types.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::vars::{ClusterVars, NodeVars};
use muster_protocol::docs;
use serde_json::{Map, Value, json};

use crate::catalog::SERVICES;

/// By role: its description, and its variables. One that several roles read is listed under the role of its prefix.
pub fn roles() -> Value {
    let mut roles = BTreeMap::<&str, (Vec<String>, Map<String, Value>)>::new();
    for service in SERVICES.iter() {
        let (description, options) = roles.entry(service.role).or_default();
        let own = docs::paragraphs_of(&(service.schema)());
        // A role's other parts say less of themselves.
        if own.len() > description.len() {
            *description = own;
        }
        options.extend((service.options)().as_object().cloned().unwrap_or_default());
    }
    let names = Vec::from_iter(roles.keys().copied());
    let all = Map::from_iter(roles.values().flat_map(|(_, options)| options.clone()));
    let owner = |variable: &str| {
        let by_prefix = names.iter().filter(|role| variable.starts_with(**role));
        by_prefix.max_by_key(|role| role.len()).copied()
    };
    let described = roles.iter().map(|(role, (description, read))| {
        let is_own =
            |name: &str| owner(name).map_or(read.contains_key(name), |owner| owner == *role);
        let options = Map::from_iter(all.clone().into_iter().filter(|(name, _)| is_own(name)));
        (
            role.to_string(),
            json!({"description": description, "options": options}),
        )
    });
    described.collect()
}

fn schemas() -> impl Iterator<Item = Value> {
    let services = SERVICES.iter().map(|service| (service.schema)());
    [
        docs::schema_of::<ClusterVars>(),
        docs::schema_of::<NodeVars>(),
    ]
    .into_iter()
    .chain(services)
}

fn variables() -> Map<String, Value> {
    schemas()
        .flat_map(|schema| {
            schema["properties"]
                .as_object()
                .cloned()
                .unwrap_or_default()
        })
        .collect()
}

/// Muster's variables that can hold no secret.
pub fn public_variables() -> BTreeSet<String> {
    fn has_secret(schema: &Value) -> bool {
        match schema {
            Value::Object(keywords) => {
                keywords.contains_key("writeOnly") || keywords.values().any(has_secret)
            }
            Value::Array(items) => items.iter().any(has_secret),
            _ => false,
        }
    }
    // Their types are plain mappings, in which people put passwords.
    let is_free_form = |name: &str| ["tf_backend", "node_user_data"].contains(&name);
    let public = variables()
        .into_iter()
        .filter(|(name, schema)| !has_secret(schema) && !is_free_form(name));
    public.map(|(name, _)| name).collect()
}

/// For editors. It fits a file of variables, and an inventory in YAML.
pub fn json_schema() -> Value {
    let mut properties = variables();
    properties.values_mut().for_each(loosen);
    let (variables, group) = (
        json!({"$ref": "#/$defs/variables"}),
        json!({"$ref": "#/$defs/group"}),
    );
    let each = |schema: &Value| json!({"type": ["object", "null"], "additionalProperties": schema});
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A Muster inventory, or a file of its variables",
        "properties": Map::from_iter(properties.keys().map(|name| {
            (name.clone(), json!({"$ref": format!("#/$defs/variables/properties/{name}")}))
        })),
        "additionalProperties": group,
        "$defs": {
            "group": {"properties": {"vars": variables, "hosts": each(&variables), "children": each(&group)}},
            "variables": {"properties": properties},
        },
    })
}

/// Muster takes more than the types say: any value may be a template or in quotes, and a list of one may be bare.
fn loosen(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    let aliases = keywords
        .get("properties")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
        .flat_map(|(_, field)| {
            let names = field["x-aliases"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            names.map(|alias| {
                (
                    alias.to_owned(),
                    json!({"description": field["description"]}),
                )
            })
        });
    let aliases = Map::from_iter(aliases);
    if let Some(Value::Object(fields)) = keywords.get_mut("properties") {
        fields.values_mut().for_each(loosen);
        fields.extend(aliases.clone());
        keywords.insert("additionalProperties".into(), false.into());
    } else if let Some(inner) = keywords.get_mut("additionalProperties") {
        loosen(inner);
    }
    keywords.get_mut("items").into_iter().for_each(loosen);
    let others = other_spellings(keywords);
    keywords.retain(|keyword, _| {
        !keyword.starts_with("x-")
            && keyword != "format"
            && (aliases.is_empty() || keyword != "required")
    });
    let about = Map::from_iter(
        ["description", "default"]
            .into_iter()
            .filter_map(|keyword| Some((keyword.to_owned(), keywords.shift_remove(keyword)?))),
    );
    let bare = keywords
        .get("items")
        .filter(|item| item.to_string().contains("\"properties\""))
        .map(|_| json!({"type": "object"}));
    let choices = Vec::from_iter([schema.take(), others].into_iter().chain(bare));
    *schema = Value::Object(about);
    schema["anyOf"] = choices.into();
}

/// What Muster's reader takes for a value of this schema, beside the value itself.
fn other_spellings(keywords: &Map<String, Value>) -> Value {
    let has_type = |kind: &str| {
        keywords
            .get("type")
            .is_some_and(|it| it.to_string().contains(kind))
    };
    let own = match () {
        _ if keywords.contains_key("x-unit") => r"|^\s*\d",
        _ if has_type("integer") || has_type("number") => r"|^\s*-?[\d.]+\s*$",
        _ if has_type("boolean") => "|^([Yy]es|[Nn]o|[Tt]rue|[Ff]alse|[Oo]n|[Oo]ff)$",
        _ if has_type("array") => "|.",
        _ => "",
    };
    let is_text = (has_type("string") && !keywords.contains_key("enum")) || has_type("array");
    let kinds = ["string", "null"]
        .into_iter()
        .chain(is_text.then_some("number"));
    json!({"type": Vec::from_iter(kinds), "pattern": format!(r"^$|\{{[{{%]{own}")})
}

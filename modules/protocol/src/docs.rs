//! Ansible's documentation format, derived from the argument and output types.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

pub use crate::schema::schema_of;
use crate::schema::{Schema, Shape};

pub(crate) fn module<Args: JsonSchema, Output: JsonSchema>(name: &str, examples: &str) -> Value {
    let args = schema_of::<Args>();
    let mut description = paragraphs(Schema(&args));
    let summary = description.first().cloned().unwrap_or_default();
    if description.len() > 1 {
        description.remove(0);
    }
    json!({
        "module": name,
        "short_description": summary.trim_end_matches('.'),
        "description": description,
        "options": options::<Args>(),
        "examples": examples.trim_start(),
        "returns": fields(Schema(&schema_of::<Output>()), returned),
    })
}

/// The fields of a struct, as the `options` of a module or role.
pub fn options<T: JsonSchema>() -> Value {
    fields(Schema(&schema_of::<T>()), option)
}

fn fields(schema: Schema, describe: fn(Schema, bool) -> Map<String, Value>) -> Value {
    let Shape::Struct(fields) = schema.shape() else {
        return json!({});
    };
    let entries = fields.iter().map(|(name, field)| {
        let entry = describe(Schema(field), schema.requires(name));
        (name.clone(), Value::Object(entry))
    });
    entries.collect()
}

fn option(field: Schema, required: bool) -> Map<String, Value> {
    let mut entry = described(field);
    let element = match field.shape() {
        Shape::List(item) => item,
        _ => field,
    };
    if required {
        entry.insert("required".into(), true.into());
    }
    if let Some(default) = field.get("default").filter(|default| !default.is_null()) {
        entry.insert("default".into(), default.clone());
    }
    if let Some(aliases) = field.get("x-aliases") {
        entry.insert("aliases".into(), aliases.clone());
    }
    let holds_secrets = matches!(field.shape(), Shape::Map(value) if value.flag("writeOnly"));
    if element.flag("writeOnly") || holds_secrets {
        entry.insert("no_log".into(), true.into());
    }
    match element.shape() {
        Shape::Choice(choices) => entry.insert("choices".into(), choices.into()),
        Shape::Struct(_) => entry.insert("suboptions".into(), fields(element, option)),
        _ => None,
    };
    entry
}

fn returned(field: Schema, _required: bool) -> Map<String, Value> {
    let mut entry = described(field);
    entry.insert("returned".into(), "success".into());
    entry
}

fn described(field: Schema) -> Map<String, Value> {
    let mut entry = Map::new();
    let mut description = paragraphs(field);
    description.extend(field.unit().map(|unit| format!("Give {}.", unit.wanted())));
    entry.insert("description".into(), description.into());
    entry.insert("type".into(), type_name(field).into());
    if let Shape::List(item) = field.shape() {
        entry.insert("elements".into(), type_name(item).into());
    }
    entry
}

fn type_name(schema: Schema) -> &'static str {
    match schema.shape() {
        Shape::Any => "raw",
        Shape::Bool => "bool",
        Shape::Integer if schema.unit().is_some() => "raw",
        Shape::Integer => "int",
        Shape::Number => "float",
        Shape::Text | Shape::Choice(_) => "str",
        Shape::List(_) => "list",
        Shape::Map(_) | Shape::Struct(_) => "dict",
    }
}

pub fn paragraphs_of(schema: &Value) -> Vec<String> {
    paragraphs(Schema(schema))
}

fn paragraphs(schema: Schema) -> Vec<String> {
    let text = schema.get("description").and_then(Value::as_str);
    text.into_iter()
        .flat_map(|text| text.split("\n\n"))
        .map(|paragraph| paragraph.replace('\n', " "))
        .collect()
}

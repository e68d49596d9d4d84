//! A reading of the JSON schema that `schemars` derives, shared by argument checking and docs.

use std::sync::LazyLock;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::units::Unit;

pub fn schema_of<T: JsonSchema>() -> Value {
    SchemaSettings::default()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

#[derive(Clone, Copy)]
pub(crate) struct Schema<'a>(pub &'a Value);

pub(crate) enum Shape<'a> {
    Any,
    Bool,
    Integer,
    Number,
    Text,
    Choice(Vec<&'a str>),
    List(Schema<'a>),
    Map(Schema<'a>),
    Struct(&'a Map<String, Value>),
}

static ANY: Value = Value::Bool(true);
static NO_FIELDS: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);

impl<'a> Schema<'a> {
    /// A keyword of this schema, or of the one that an `Option` wraps.
    pub fn get(self, keyword: &str) -> Option<&'a Value> {
        self.0
            .get(keyword)
            .or_else(|| self.0.get("anyOf")?.get(0)?.get(keyword))
    }

    pub fn unit(self) -> Option<Unit> {
        Unit::named(self.get("x-unit")?.as_str()?)
    }

    pub fn flag(self, keyword: &str) -> bool {
        self.get(keyword) == Some(&Value::Bool(true))
    }

    pub fn names(self, keyword: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let list = self.get(keyword).and_then(Value::as_array);
        list.into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn requires(self, key: &str) -> bool {
        self.names("required").any(|name| name == key)
    }

    pub fn shape(self) -> Shape<'a> {
        let choices = self.choices();
        if !choices.is_empty() {
            return Shape::Choice(choices);
        }
        let kind = self.get("type").and_then(Value::as_str);
        let kind = kind.or_else(|| self.names("type").find(|kind| *kind != "null"));
        let inner = |keyword| Schema(self.get(keyword).unwrap_or(&ANY));
        match kind {
            Some("boolean") => Shape::Bool,
            Some("integer") => Shape::Integer,
            Some("number") => Shape::Number,
            Some("string") => Shape::Text,
            Some("array") => Shape::List(inner("items")),
            Some("object") => match self.get("properties").and_then(Value::as_object) {
                Some(fields) => Shape::Struct(fields),
                // A struct with no fields has no `properties`, and must not take any key as a map does.
                None if !self.is_open() => Shape::Struct(&NO_FIELDS),
                None => Shape::Map(inner("additionalProperties")),
            },
            _ => Shape::Any,
        }
    }

    fn is_open(self) -> bool {
        let keywords = ["additionalProperties", "patternProperties", "oneOf"];
        keywords
            .iter()
            .any(|keyword| self.get(keyword).is_some_and(|it| it != false))
    }

    fn choices(self) -> Vec<&'a str> {
        let variants = self.get("oneOf").and_then(Value::as_array);
        let documented = variants.into_iter().flatten().map(Schema);
        self.names("enum")
            .chain(self.get("const").and_then(Value::as_str))
            .chain(documented.flat_map(Schema::choices))
            .collect()
    }
}

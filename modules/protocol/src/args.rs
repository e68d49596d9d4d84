//! From what Ansible really sends to typed values.
//!
//! Ansible converts nothing for a binary module: a boolean may arrive as `"yes"`, a number as `"6"`
//! and null as `""`. The value is first brought into the shape of the type's schema, which finds
//! every fault at once, and only then deserialised. No fault quotes a value, as it may be a secret.
//!
//! A field can ask for more through `#[schemars(extend(...))]`:
//! `"x-aliases" = [..]` gives it other names, `"x-keep-empty" = true` makes `""` a value,
//! `"x-commas" = true` lets a list be written as `a,b`, and `"x-unit" = "MiB"` lets a number be written as `8G`.

use std::fmt;
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::schema::{Schema, Shape, schema_of};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Such as `users[2].uid`.
    pub path: String,
    pub problem: String,
}

impl Fault {
    /// The top-level key that holds the fault.
    pub fn key(&self) -> &str {
        self.path.split(['.', '[']).next().unwrap_or_default()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.problem)
    }
}

/// Reads values of one type; keep it when there are many.
pub struct Reader<T> {
    schema: Value,
    target: PhantomData<T>,
}

impl<T: DeserializeOwned + JsonSchema> Default for Reader<T> {
    fn default() -> Self {
        Self {
            schema: schema_of::<T>(),
            target: PhantomData,
        }
    }
}

/// What could be read, beside what could not.
pub struct Reading<T> {
    /// Lacks the top-level keys that have a fault; `None` when the type cannot do without them.
    pub value: Option<T>,
    pub faults: Vec<Fault>,
    pub(crate) secrets: Vec<String>,
}

impl<T: DeserializeOwned + JsonSchema> Reader<T> {
    /// The type's top-level keys.
    pub fn keys(&self) -> Vec<&str> {
        match Schema(&self.schema).shape() {
            Shape::Struct(fields) => fields.keys().map(String::as_str).collect(),
            _ => Vec::new(),
        }
    }

    pub fn read(&self, given: Map<String, Value>) -> Reading<T> {
        let mut walk = Walk::default();
        let mut fitted = walk.fit(Schema(&self.schema), Value::Object(given), "");
        if let Some(keys) = fitted.as_object_mut() {
            for key in &walk.unusable {
                keys.shift_remove(key);
            }
        }
        let value = walk.deserialize(fitted);
        Reading {
            value,
            faults: walk.faults,
            secrets: walk.secrets,
        }
    }
}

/// The valid name that `given` most likely stands for.
pub fn nearest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |name: &str| {
        strsim::normalized_damerau_levenshtein(given, name) + strsim::jaro_winkler(given, name)
    };
    valid
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Serde names no path inside a flattened struct. The key at fault is one that has the problem by itself.
fn flattened_key<T: DeserializeOwned>(fitted: &Value, problem: &str) -> Option<String> {
    let has_problem =
        |keys| T::deserialize(Value::Object(keys)).is_err_and(|it| it.to_string() == problem);
    let mut keys = fitted
        .as_object()
        .filter(|_| !has_problem(Map::new()))?
        .iter();
    keys.find(|(key, value)| has_problem(Map::from_iter([((*key).clone(), (*value).clone())])))
        .map(|(key, _)| key.clone())
}

#[derive(Default)]
struct Walk {
    faults: Vec<Fault>,
    secrets: Vec<String>,
    /// The top-level keys that hold a fault, by their own names and not their aliases.
    unusable: Vec<String>,
}

impl Walk {
    fn fault(&mut self, path: &str, problem: impl Into<String>) -> Value {
        self.faults.push(Fault {
            path: path.to_owned(),
            problem: problem.into(),
        });
        Value::Null
    }

    /// Serde stops at its first error, so each round drops the key that failed and tries again.
    fn deserialize<T: DeserializeOwned>(&mut self, mut fitted: Value) -> Option<T> {
        loop {
            let error = match serde_path_to_error::deserialize(&fitted) {
                Ok(value) => return Some(value),
                Err(error) => error,
            };
            let problem = error.inner().to_string();
            let (key, path) = match error.path().iter().next() {
                Some(first) => (first.to_string(), error.path().to_string()),
                None => match flattened_key::<T>(&fitted, &problem) {
                    Some(key) => (key.clone(), key),
                    None => {
                        if self.faults.is_empty() {
                            self.fault("arguments", problem);
                        }
                        return None;
                    }
                },
            };
            self.fault(&path, problem);
            fitted.as_object_mut()?.shift_remove(&key)?;
        }
    }

    fn fit(&mut self, schema: Schema, given: Value, path: &str) -> Value {
        let shape = schema.shape();
        let given = parsed_if_json(&shape, given);
        let fitted = match (shape, given) {
            (Shape::Any, given) => Ok(given),
            (Shape::Bool, given) => boolean(&given),
            (Shape::Integer, given) => integer(schema, &given),
            (Shape::Number, given) => number(&given),
            (Shape::Text, given) => text(given).and_then(|text| formatted(schema, text)),
            (Shape::Choice(choices), given) => choice(&choices, &given),
            (Shape::List(item), given) => Ok(as_list(schema, given)
                .into_iter()
                .enumerate()
                .map(|(index, value)| self.fit(item, value, &format!("{path}[{index}]")))
                .collect()),
            (Shape::Map(item), Value::Object(given)) => Ok(given
                .into_iter()
                .map(|(key, value)| {
                    let value = self.fit(item, value, &join(path, &key));
                    (key, value)
                })
                .collect()),
            (Shape::Struct(fields), Value::Object(given)) => {
                Ok(self.fit_struct(schema, fields, given, path))
            }
            (Shape::Map(_) | Shape::Struct(_), given) => Err(expected("a mapping", &given)),
        };
        if let (true, Ok(Value::String(secret))) = (schema.flag("writeOnly"), &fitted) {
            self.secrets.push(secret.clone());
        }
        fitted.unwrap_or_else(|problem| self.fault(path, problem))
    }

    fn fit_struct(
        &mut self,
        schema: Schema,
        fields: &Map<String, Value>,
        given: Map<String, Value>,
        path: &str,
    ) -> Value {
        let mut fitted = Map::new();
        for (key, value) in given {
            let by_alias = || {
                let mut fields = fields.iter();
                fields.find(|(_, field)| Schema(field).names("x-aliases").any(|alias| alias == key))
            };
            let at = join(path, &key);
            let Some((name, field)) = fields.get_key_value(&key).or_else(by_alias) else {
                let advice = match nearest(&key, fields.keys().map(String::as_str)) {
                    Some(hint) => format!("the nearest valid one is `{hint}`"),
                    None => "none is taken here, so remove it".into(),
                };
                self.fault(&at, format!("unknown key; {advice}"));
                continue;
            };
            let field = Schema(field);
            if value.is_null() || (value == "" && !field.flag("x-keep-empty")) {
                continue;
            }
            let earlier_faults = self.faults.len();
            let value = self.fit(field, value, &at);
            if fitted.insert(name.clone(), value).is_some() {
                self.fault(&at, format!("`{name}` is given under two names; keep one"));
            }
            if path.is_empty() && self.faults.len() > earlier_faults {
                self.unusable.push(name.clone());
            }
        }
        for name in schema.names("required") {
            if !fitted.contains_key(name) {
                self.fault(&join(path, name), "is needed; set it");
            }
        }
        Value::Object(fitted)
    }
}

type Fitted = Result<Value, String>;

fn join(path: &str, key: &str) -> String {
    match path {
        "" => key.to_owned(),
        _ => format!("{path}.{key}"),
    }
}

fn expected(wanted: &str, given: &Value) -> String {
    let kind = match given {
        Value::Null => "nothing",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    };
    format!("expected {wanted}, got {kind}")
}

/// A scalar as the user would have typed it.
fn spelling(given: &Value) -> Option<String> {
    match given {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Bool(_) | Value::Number(_) => Some(given.to_string()),
        _ => None,
    }
}

fn boolean(given: &Value) -> Fitted {
    match spelling(given).unwrap_or_default().to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "t" | "1" => Ok(true.into()),
        "false" | "no" | "off" | "n" | "f" | "0" => Ok(false.into()),
        _ => Err(expected("true or false", given)),
    }
}

fn integer(schema: Schema, given: &Value) -> Fitted {
    let spelling = spelling(given).unwrap_or_default();
    let whole = spelling.strip_suffix(".0").unwrap_or(&spelling);
    let value: i64 = match (whole.parse(), schema.unit()) {
        (Ok(value), _) => value,
        (_, Some(unit)) => {
            (unit.count(&spelling)).ok_or_else(|| format!("expected {}", unit.wanted()))?
        }
        (_, None) => return Err(expected("a whole number", given)),
    };
    let (least, most) = match schema.get("format").and_then(Value::as_str) {
        Some("uint32") => (0, u32::MAX.into()),
        Some("int32") => (i32::MIN.into(), i32::MAX.into()),
        _ => (i64::MIN, i64::MAX),
    };
    let bound = |keyword| schema.get(keyword).and_then(Value::as_i64);
    let least = bound("minimum").unwrap_or(least);
    let most = bound("maximum").unwrap_or(most);
    match value {
        _ if value < least => Err(format!("must be at least {least}")),
        _ if value > most => Err(format!("must be at most {most}")),
        _ => Ok(value.into()),
    }
}

fn number(given: &Value) -> Fitted {
    let parsed = spelling(given).and_then(|text| text.parse().ok());
    let finite = parsed.and_then(serde_json::Number::from_f64);
    finite
        .map(Value::Number)
        .ok_or_else(|| expected("a number", given))
}

fn text(given: Value) -> Fitted {
    match given {
        Value::String(_) => Ok(given),
        Value::Number(number) => Ok(number.to_string().into()),
        Value::Bool(_) => Err(format!("{}; put it in quotes", expected("text", &given))),
        _ => Err(expected("text", &given)),
    }
}

/// Serde would find a bad address too, but only the first of a list's.
fn formatted(schema: Schema, text: Value) -> Fitted {
    let address = text.as_str().unwrap_or_default().trim();
    let (is_valid, wanted) = match schema.get("format").and_then(Value::as_str) {
        Some("ip") => (
            address.parse::<IpAddr>().is_ok(),
            "an IP address, such as 192.0.2.7",
        ),
        Some("ipv4") => (
            address.parse::<Ipv4Addr>().is_ok(),
            "an IPv4 address, such as 192.0.2.7",
        ),
        Some("ipv6") => (
            address.parse::<Ipv6Addr>().is_ok(),
            "an IPv6 address, such as 2001:db8::7",
        ),
        _ => return Ok(text),
    };
    is_valid
        .then(|| address.into())
        .ok_or_else(|| format!("expected {wanted}"))
}

/// `-e key=value` and an INI inventory hand a list or a mapping over as text.
fn parsed_if_json(shape: &Shape, given: Value) -> Value {
    let opening = match shape {
        Shape::List(_) => '[',
        Shape::Map(_) | Shape::Struct(_) => '{',
        _ => return given,
    };
    let text = given
        .as_str()
        .filter(|text| text.trim_start().starts_with(opening));
    text.and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or(given)
}

fn choice(choices: &[&str], given: &Value) -> Fitted {
    let spelling = spelling(given).unwrap_or_default();
    let mut known = choices.iter();
    known
        .find(|choice| choice.eq_ignore_ascii_case(&spelling))
        .map(|choice| Value::from(*choice))
        .ok_or_else(|| format!("must be one of: {}", choices.join(", ")))
}

fn as_list(schema: Schema, given: Value) -> Vec<Value> {
    match given {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        Value::String(text) if schema.flag("x-commas") => text
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(Value::from)
            .collect(),
        one => vec![one],
    }
}

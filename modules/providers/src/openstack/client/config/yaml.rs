//! `clouds.yaml` and its kin, with every value as it is written.
//!
//! The `openstack` client reads YAML 1.1, and then turns numbers back into text: it sends `007123`
//! as `3667`. Nobody can tell which of the two the cloud wants, so such a value is refused.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use regex_lite::Regex;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_saphyr::{NonFiniteFloatPolicy, Spanned};

use super::shape::Shape;
use crate::saved_text;

/// How the keys end whose values are text, whatever they look like.
const TEXT_KEYS: [&str; 6] = ["name", "id", "password", "secret", "token", "regions"];
/// The integers, floats and booleans of YAML 1.1.
const NOT_TEXT: &str = r"(?x)^(
    [-+]?(0b[01_]+ | 0[0-7_]* | [1-9][0-9_]* | 0x[0-9a-fA-F_]+)
    | ([-+]?[0-9][0-9_]*\.[0-9_]* | \.[0-9][0-9_]*)([eE][-+][0-9]+)?
    | yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF
)$";

#[derive(Default)]
pub struct Document {
    pub path: PathBuf,
    /// Its scalars are all text, or null.
    pub value: Value,
    /// The keys that lead to each value that the client would change, and its line.
    ambiguous: Vec<(Vec<String>, u64)>,
}

impl Document {
    /// No error quotes the file, since that could show a password.
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display();
        let text = saved_text::read(path).with_context(|| format!("cannot read {shown}"))?;
        let invalid = |error: serde_saphyr::Error| {
            let line = error.location().map_or(1, |at| at.line());
            anyhow!("{shown} is not valid YAML; mend line {line}")
        };
        let options =
            serde_saphyr::options! { non_finite_float_policy: NonFiniteFloatPolicy::AsString };
        let shape: Shape = serde_saphyr::from_str_with_options(&text, options).map_err(invalid)?;
        let mut ambiguous = Vec::new();
        let as_written = AsWritten {
            shape: &shape,
            keys: Vec::new(),
            not_text: &Regex::new(NOT_TEXT)?,
            ambiguous: &mut ambiguous,
        };
        let value = match shape {
            Shape::Null => Value::Null,
            _ => serde_saphyr::with_deserializer_from_str(&text, |it| as_written.deserialize(it))
                .map_err(invalid)?,
        };
        Ok(Self {
            path: path.to_owned(),
            value,
            ambiguous,
        })
    }

    /// What is in the file's other entries does not matter.
    pub fn entry(&self, section: &str, name: &str) -> Result<&Value> {
        for (keys, line) in &self.ambiguous {
            if let [its_section, its_name, .., key] = &keys[..]
                && (its_section.as_str(), its_name.as_str()) == (section, name)
                && TEXT_KEYS.iter().any(|end| key.ends_with(end))
            {
                bail!(
                    "{}, line {line}: YAML reads this {key} as a number or as true or false, which \
                     changes it; put it in quotes",
                    self.path.display()
                );
            }
        }
        Ok(&self.value[section][name])
    }
}

/// A second reading, which takes the document's shape from the first.
struct AsWritten<'a> {
    shape: &'a Shape,
    keys: Vec<String>,
    not_text: &'a Regex,
    ambiguous: &'a mut Vec<(Vec<String>, u64)>,
}

impl AsWritten<'_> {
    fn inner<'a>(&'a mut self, shape: &'a Shape, key: Option<&String>) -> AsWritten<'a> {
        AsWritten {
            shape,
            keys: self.keys.iter().chain(key).cloned().collect(),
            not_text: self.not_text,
            ambiguous: self.ambiguous,
        }
    }
}

/// Whether Python prints the number as it is written.
fn survives(written: &str) -> bool {
    let is_integer = written.bytes().all(|it| it.is_ascii_digit());
    match is_integer {
        true => written == "0" || !written.starts_with('0'),
        false => written
            .parse::<f64>()
            .is_ok_and(|it| format!("{it:?}") == written),
    }
}

impl<'de> DeserializeSeed<'de> for AsWritten<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        match self.shape {
            Shape::Mapping(_) => from.deserialize_map(self),
            Shape::List(_) => from.deserialize_seq(self),
            Shape::Null => IgnoredAny::deserialize(from).map(|_| Value::Null),
            scalar => {
                let Spanned { value, defined, .. } = Spanned::<String>::deserialize(from)?;
                if matches!(scalar, Shape::NotText)
                    && self.not_text.is_match(&value)
                    && !survives(&value)
                {
                    self.ambiguous.push((self.keys, defined.line()));
                }
                Ok(value.into())
            }
        }
    }
}

impl<'de> Visitor<'de> for AsWritten<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a mapping or a list")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Value, A::Error> {
        let (outer, mut mapping) = (self.shape, Map::new());
        while let Some(key) = entries.next_key::<String>()? {
            let value = entries.next_value_seed(self.inner(outer.at(&key), Some(&key)))?;
            mapping.insert(key, value);
        }
        Ok(mapping.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Value, A::Error> {
        let (outer, mut list) = (self.shape, Vec::new());
        while let Some(item) = items.next_element_seed(self.inner(outer.item(list.len()), None))? {
            list.push(item);
        }
        Ok(list.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Result<Document> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        Document::read(file.path())
    }

    fn password(written: &str) -> Result<Value> {
        let text = format!(
            "clouds:\n  other: {{password: 010}}\n  mine:\n    verify: no\n    auth:\n      password: {written}\n"
        );
        Ok(read(text)?.entry("clouds", "mine")?["auth"]["password"].clone())
    }

    /// The client, by way of PyYAML and `str`, sends each of these as it is written.
    #[test]
    fn a_password_that_looks_like_a_number_is_sent_as_written() {
        let long = "123456789012345678901234567890";
        for written in [
            "7123", "0", "007189", "1e5", "12e345", "0o17", "1.5", "y", "N", "tRue", long,
        ] {
            assert_eq!(password(written).unwrap(), written);
        }
        for written in ["'007123'", "\"007123\"", "!!str 007123"] {
            assert_eq!(password(written).unwrap(), "007123");
        }
        assert_eq!(password("").unwrap(), Value::Null);
    }

    #[test]
    fn one_that_the_client_would_change_is_refused_by_its_line() {
        for written in [
            "007123", "0x1F", "1_000", "+15", "1.10", "1.5e+3", "yes", "Off",
        ] {
            let said = password(written).unwrap_err().to_string();
            let (_, said) = said.split_once(", ").unwrap();
            assert!(
                said.starts_with("line 6: ") && said.contains("quotes"),
                "{said}"
            );
            assert!(!said.contains(written), "{said}");
        }
    }

    #[test]
    fn anchors_lists_and_windows_line_ends_are_read() {
        let text = "\u{feff}base: &base {username: 0089, password: a}\r\nclouds:\r\n  2024:\r\n    \
                    regions: [1, {name: b}]\r\n    auth: {<<: *base, password: 1e3}\r\n";
        let expected = serde_json::json!({
            "regions": ["1", {"name": "b"}],
            "auth": {"username": "0089", "password": "1e3"},
        });
        assert_eq!(
            read(text).unwrap().entry("clouds", "2024").unwrap(),
            &expected
        );
        assert!(read("# Nothing yet.\n").unwrap().value.is_null());
        let latin1 = format!("{:#}", read(b"a: Zo\xeb").err().unwrap());
        assert!(latin1.ends_with("not text in UTF-8; save it as that"));
    }
}

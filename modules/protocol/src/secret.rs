use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// Text that has no `Display`. As an argument, it is also masked wherever it turns up in a message.
#[derive(Clone, PartialEq, Eq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "writeOnly": true})
    }
}

const MASK: &str = "********";

/// Masking `!` or `*`, which stand for "no password", would garble messages and hide nothing.
const SHORTEST_SECRET: usize = 4;

/// Every place is found before any is masked, since one secret may hold or overlap another.
pub(crate) fn mask(text: &str, secrets: &[String]) -> String {
    let mut hidden = vec![false; text.len()];
    for form in secrets.iter().flat_map(|secret| forms(secret)) {
        for (start, _) in text.match_indices(&form) {
            hidden[start..start + form.len()].fill(true);
        }
    }
    let mut masked = String::new();
    for (index, character) in text.char_indices() {
        if !hidden[index] {
            masked.push(character);
        } else if index == 0 || !hidden[index - 1] {
            masked.push_str(MASK);
        }
    }
    masked
}

/// A message may quote one line of a secret, or the secret with its punctuation escaped.
fn forms(secret: &str) -> BTreeSet<String> {
    let pieces = secret.lines().chain([secret]).map(str::trim);
    let worth_masking = pieces.filter(|piece| piece.len() >= SHORTEST_SECRET);
    let forms = worth_masking.flat_map(|piece| {
        let quoted = format!("{piece:?}");
        [piece.to_owned(), quoted[1..quoted.len() - 1].to_owned()]
    });
    forms.collect()
}

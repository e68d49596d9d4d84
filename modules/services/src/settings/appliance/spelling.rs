//! The YAML to paste in place of a variable of the appliance.

use serde_json::{Map, Value, json};

use super::value::{is_empty, text};

/// A value in Muster's words.
#[derive(Default)]
pub struct Spelling {
    pub variables: Map<String, Value>,
    /// Where they go, or what else they need, as it follows "replace it with this".
    pub remark: &'static str,
    /// The parts of the value that have no counterpart.
    pub left_out: Vec<String>,
}

impl Spelling {
    pub fn set(&mut self, variable: &str, value: Value) -> Option<()> {
        if !is_empty(&value) {
            self.variables.insert(variable.to_owned(), value);
        }
        Some(())
    }

    pub fn leave_out_all_but(&mut self, entry: &Value, name: &str, carried: &[&str]) {
        let keys = entry.as_object().into_iter().flatten();
        let lost = keys.filter(|(key, value)| !carried.contains(&key.as_str()) && !is_empty(value));
        self.left_out
            .extend(lost.map(|(key, _)| format!("the {key} of {name}")));
    }
}

/// `spell` returns `None` for a value of a shape that the appliance does not take either.
pub fn respell(
    place: &str,
    value: Option<&Value>,
    spell: impl Fn(&Value, &mut Spelling) -> Option<()>,
) -> Option<String> {
    let mut spelling = Spelling::default();
    let in_words = format!("remove it, and give its value as {place}");
    if value.and_then(|it| spell(it, &mut spelling)).is_none() {
        return Some(in_words);
    }
    let (remark, left_out) = (spelling.remark, spelling.left_out.join(", "));
    let loss = match left_out.is_empty() {
        true => String::new(),
        false => format!("there is no counterpart of {left_out}, so "),
    };
    if spelling.variables.is_empty() {
        return (!loss.is_empty()).then(|| format!("{loss}remove it"));
    }
    let pasted = without_secrets("", Value::Object(spelling.variables));
    Some(match serde_saphyr::to_string(&pasted) {
        Ok(yaml) => format!("{loss}replace it with this{remark}:\n{}", yaml.trim_end()),
        Err(_) => in_words,
    })
}

/// A password, or a text that holds one, gives way to a variable of the vault.
fn without_secrets(key: &str, value: Value) -> Value {
    let names_a_secret = |name: &str| {
        let name = name.to_lowercase();
        let endings = ["pass", "passwd", "password", "secret", "token", "key"];
        endings.iter().any(|ending| name.ends_with(ending))
    };
    let holds_a_secret = |text: &str| {
        let has_account = (text.split_once("://")).is_some_and(|(_, rest)| rest.contains('@'));
        has_account || text.rsplit('=').skip(1).any(names_a_secret)
    };
    match value {
        Value::Object(entries) => (entries.into_iter())
            .map(|(key, value)| (key.clone(), without_secrets(&key, value)))
            .collect(),
        Value::Array(items) => (items.into_iter())
            .map(|item| without_secrets(key, item))
            .collect(),
        _ if text(&value).is_some_and(|text| names_a_secret(key) || holds_a_secret(&text)) => {
            json!(format!("{{{{ vault_{} }}}}", key.to_lowercase()))
        }
        _ => value,
    }
}

//! The settings of one file or line, in Slurm's spelling.

use std::collections::BTreeSet;

use muster_protocol::faults::Faults;
use muster_slurm::layout::setting;
use serde_json::{Map, Value};

/// Slurm takes these once on each line, where other lists have commas.
const REPEATED: [&str; 4] = ["Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld"];

/// In order. Slurm ignores the case of a name.
#[derive(Clone, Default)]
pub struct Settings(Vec<(String, Value)>);

impl Settings {
    pub fn of(defaults: Value) -> Self {
        Self::default().with(defaults.as_object().into_iter().flatten())
    }

    pub fn with<'a>(mut self, theirs: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Self {
        for (name, value) in theirs {
            self.set(name, value.clone());
        }
        self
    }

    /// A null, an empty list or the text `omit` takes a setting away.
    pub fn set(&mut self, name: &str, value: Value) {
        let place = (self.0.iter()).position(|(own, _)| own.eq_ignore_ascii_case(name));
        match (place, is_unset(&value)) {
            (Some(place), true) => drop(self.0.remove(place)),
            (Some(place), false) => self.0[place].1 = value,
            (None, false) => self.0.push((name.to_owned(), value)),
            (None, true) => {}
        }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let found = (self.0.iter()).find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// A list's members, or the one value. A comma inside brackets belongs to a host range.
    pub fn members(&self, name: &str) -> Vec<String> {
        let mut depth = 0;
        let mut ends_member = |c| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            c == ',' && depth == 0
        };
        let texts = self.items(name).into_iter();
        let members = texts.flat_map(|text| {
            Vec::from_iter(text.split(&mut ends_member).map(|it| it.trim().to_owned()))
        });
        members.filter(|it| !it.is_empty()).collect()
    }

    /// As the site listed them, with no text split at its commas.
    pub fn items(&self, name: &str) -> Vec<String> {
        let text = |value: &Value| {
            value
                .as_str()
                .map_or(value.to_string(), |it| it.trim().into())
        };
        match self.get(name) {
            Some(Value::Array(items)) => items.iter().map(text).collect(),
            other => other.map(text).into_iter().collect(),
        }
    }

    /// Whether the value has this text, in any case.
    pub fn mentions(&self, name: &str, text: &str) -> bool {
        let items = self.items(name);
        items.iter().any(|it| it.to_lowercase().contains(text))
    }

    /// A value that `check` refuses is left out.
    pub fn join(&self, separator: &str) -> String {
        let spelt = self.0.iter().flat_map(|(name, value)| {
            let is_repeated = REPEATED.iter().any(|it| it.eq_ignore_ascii_case(name));
            let values = match value {
                Value::Array(items) if is_repeated => items,
                one => std::slice::from_ref(one),
            };
            values.iter().filter_map(|value| setting(name, value).ok())
        });
        spelt.collect::<Vec<_>>().join(separator) + "\n"
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null()
        || *value == ""
        || *value == "omit"
        || value.as_array().is_some_and(Vec::is_empty)
}

pub fn check(variable: &str, theirs: &Map<String, Value>, faults: &mut Faults) {
    let mut seen = BTreeSet::new();
    for (name, value) in theirs {
        let at = format!("{variable}.{name}");
        if !seen.insert(name.to_lowercase()) {
            faults.add(at, "it is given twice, since Slurm ignores case; keep one");
        } else if is_unset(value) {
            continue;
        } else if ["nodename", "partitionname"].contains(&&*name.to_lowercase()) {
            faults.add(
                at,
                "these lines come from the inventory; use groups and cluster_partitions",
            );
        } else if let Err(problem) = setting(name, value) {
            faults.add(at, problem);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_users_settings_replace_add_and_remove_in_any_case() {
        let theirs = json!({"b": 5, "C": null, "D": "omit", "E": ["x", "y"], "F": null});
        let settings = Settings::of(json!({"A": 1, "B": 2, "C": 3, "D": 4}));
        assert_eq!(
            settings.with(theirs.as_object().unwrap()).join(" "),
            "A=1 B=5 E=x,y\n"
        );
    }

    #[test]
    fn each_prolog_has_a_line() {
        let settings = Settings::of(json!({"prolog": ["/a", "/b"]}));
        assert_eq!(settings.join("\n"), "prolog=/a\nprolog=/b\n");
    }

    #[test]
    fn a_host_range_is_one_member() {
        let settings = Settings::of(json!({"A": ["n[1,3], m", "k"]}));
        assert_eq!(settings.members("a"), ["n[1,3]", "m", "k"]);
    }
}

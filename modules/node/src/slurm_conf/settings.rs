//! Muster's settings, with the user's laid over them.

use muster_slurm::layout::setting;
use serde_json::{Map, Value};

use crate::faults::Faults;

/// In order. Slurm ignores the case of a name.
#[derive(Clone)]
pub struct Settings(Vec<(String, Value)>);

impl Settings {
    pub fn of(defaults: Value) -> Self {
        let pairs = defaults.as_object().into_iter().flatten();
        Self(Vec::new()).with(pairs)
    }

    /// A null, or the text `omit`, takes a setting away.
    pub fn with<'a>(mut self, theirs: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Self {
        for (name, value) in theirs {
            let place = self
                .0
                .iter()
                .position(|(own, _)| own.eq_ignore_ascii_case(name));
            match (place, is_unset(value)) {
                (Some(place), true) => drop(self.0.remove(place)),
                (Some(place), false) => self.0[place].1 = value.clone(),
                (None, false) => self.0.push((name.clone(), value.clone())),
                (None, true) => {}
            }
        }
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
    }

    /// A value that `check` refuses is left out.
    pub fn join(&self, separator: &str) -> String {
        let spelt = self
            .0
            .iter()
            .filter_map(|(name, value)| setting(name, value).ok());
        spelt.collect::<Vec<_>>().join(separator) + "\n"
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || *value == "" || *value == "omit"
}

pub fn check(variable: &str, theirs: &Map<String, Value>, faults: &mut Faults) {
    for (name, value) in theirs.iter().filter(|(_, value)| !is_unset(value)) {
        let at = format!("{variable}.{name}");
        if ["nodename", "partitionname"].contains(&&*name.to_lowercase()) {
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
}

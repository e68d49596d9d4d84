//! From the settings of an account or a QoS that are wanted, that Slurm shows and that Muster last gave, to what changes.

use std::collections::BTreeMap;

use muster_requests::keys::{Key, Keys, Kind, Settings, amounts, key};
use serde::{Deserialize, Serialize};

pub const PARENT: &str = "Parent";
pub const SHARE: &str = "Fairshare";
pub const QOS: &str = "QOS";
pub const DEFAULT_QOS: &str = "DefaultQOS";

/// What an account has beside its `params`.
const OF_THE_TREE: [Key; 4] = [
    key(&[PARENT], Kind::Names).unset_by("root", "root"),
    key(&[SHARE], Kind::Count).unset_by("1", "1"),
    key(&[QOS], Kind::Names).unset_by("", ""),
    key(&[DEFAULT_QOS], Kind::Names),
];

pub fn of_account() -> Vec<&'static Key> {
    OF_THE_TREE.iter().chain(Keys::Account.all()).collect()
}

/// The description comes last, since an admin's may hold anything.
pub fn of_qos() -> Vec<&'static Key> {
    let mut keys = Vec::from_iter(Keys::Qos.all());
    keys.sort_by_key(|key| key.kind == Kind::Text);
    keys
}

/// Slurm shows a value in a spelling of its own, so that is remembered with what was given.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct Given {
    pub given: String,
    pub shown: String,
}

pub type Applied = BTreeMap<String, Given>;

#[derive(Debug, PartialEq)]
pub struct Edit {
    pub name: String,
    /// Each as `sacctmgr` takes it.
    pub words: Vec<String>,
    /// Each as a plan says it.
    pub phrases: Vec<String>,
}

/// A key that Muster has never set stays as an admin has set it.
pub fn edit(
    name: &str,
    keys: &[&Key],
    wanted: &Settings,
    found: &Settings,
    earlier: Option<&Applied>,
) -> Option<Edit> {
    let (mut words, mut phrases) = (Vec::new(), Vec::new());
    for key in keys {
        let (setting, shown) = (key.name(), found.get(key.name()).map_or("", String::as_str));
        let earlier = earlier.and_then(|it| it.get(setting));
        let is_unset = shown.is_empty() || shown == key.shown_unset;
        let value = match wanted.get(setting) {
            Some(value) if value.eq_ignore_ascii_case(shown) => continue,
            Some(value) if earlier.is_some_and(|it| it.given == *value && it.shown == shown) => {
                continue;
            }
            None if earlier.is_none() || is_unset => continue,
            value => value.map(String::as_str),
        };
        phrases.push(match value {
            Some(value) if is_unset => format!("{setting}={value}"),
            Some(value) => format!("{setting}={value} (was {shown})"),
            None => format!("no {setting} (was {shown})"),
        });
        words.push(match key.kind {
            // Slurm keeps each resource that the list does not name.
            Kind::Resources => {
                let is_kept =
                    |name: &str| amounts(value.unwrap_or_default()).any(|(it, _)| it == name);
                let dropped = amounts(shown).filter(|(name, _)| !is_kept(name));
                let all = value
                    .map(String::from)
                    .into_iter()
                    .chain(dropped.map(|(name, _)| format!("{name}=-1")));
                format!("{setting}={}", Vec::from_iter(all).join(","))
            }
            _ => format!("{setting}={}", value.unwrap_or(key.unset)),
        });
    }
    (!words.is_empty()).then(|| Edit {
        name: name.to_owned(),
        words,
        phrases,
    })
}

pub fn applied(wanted: &Settings, found: Option<&Settings>) -> Applied {
    let shown = |key| {
        found
            .and_then(|it| it.get(key))
            .cloned()
            .unwrap_or_default()
    };
    let given = wanted.iter().map(|(key, value)| {
        (
            key.clone(),
            Given {
                given: value.clone(),
                shown: shown(key),
            },
        )
    });
    given.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(text: &str) -> Settings {
        let pairs = text.split(' ').filter_map(|it| it.split_once('='));
        pairs
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    }

    /// Muster last gave a `GrpTRES`, which Slurm shows otherwise.
    fn words(wanted: &str, found: &str) -> String {
        let earlier = applied(
            &settings("GrpTRES=cpu=4,mem=8192"),
            Some(&settings("GrpTRES=cpu=4,mem=8G")),
        );
        let edit = edit(
            "a",
            &of_account(),
            &settings(wanted),
            &settings(found),
            Some(&earlier),
        );
        edit.map(|it| it.words.join(" ")).unwrap_or_default()
    }

    #[test]
    fn slurms_own_spelling_is_no_change_and_another_value_is() {
        assert_eq!(words("GrpTRES=cpu=4,mem=8192", "GrpTRES=cpu=4,mem=8G"), "");
        assert_eq!(
            words("GrpTRES=cpu=4,mem=8192", "GrpTRES=cpu=4,mem=9G"),
            "GrpTRES=cpu=4,mem=8192"
        );
    }

    #[test]
    fn what_leaves_the_inventory_is_taken_back_and_an_admins_key_stays() {
        assert_eq!(
            words("GrpTRES=cpu=4", "GrpTRES=cpu=4,mem=8G"),
            "GrpTRES=cpu=4,mem=-1"
        );
        assert_eq!(
            words("", "GrpTRES=cpu=4,mem=8G MaxJobs=3"),
            "GrpTRES=cpu=-1,mem=-1"
        );
    }
}

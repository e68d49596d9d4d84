//! Slurm's own keys of an account, a QoS and a reservation, and the values that each takes.

use std::collections::{BTreeMap, BTreeSet};

use muster_protocol::args::nearest;
use muster_protocol::faults::Faults;
use serde_json::{Map, Value};

use crate::text::is_plain;

/// Values as `sacctmgr` and `scontrol` take them, under each key's first name.
pub type Settings = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Count,
    Factor,
    Time,
    /// Such as `14:00` or `2030-01-31T09:00`, which Slurm judges.
    Moment,
    /// Such as `cpu=64,mem=256G,gres/gpu=2`.
    Resources,
    /// A list of these words.
    Among(&'static [&'static str]),
    /// A list of names, which Slurm judges.
    Names,
    Text,
}

pub struct Key {
    /// Slurm takes the first one both for setting and for showing.
    pub names: &'static [&'static str],
    pub kind: Kind,
    /// The value that takes a setting back.
    pub unset: &'static str,
    /// What `sacctmgr` shows then.
    pub shown_unset: &'static str,
}

pub const fn key(names: &'static [&'static str], kind: Kind) -> Key {
    Key {
        names,
        kind,
        unset: "-1",
        shown_unset: "",
    }
}

impl Key {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub const fn unset_by(self, unset: &'static str, shown_unset: &'static str) -> Self {
        Self {
            unset,
            shown_unset,
            ..self
        }
    }
}

use Kind::{Among, Count, Factor, Moment, Names, Resources, Text, Time};

/// Of both an account and a QoS.
const LIMITS: [Key; 12] = [
    key(&["GrpJobs"], Count),
    key(&["GrpJobsAccrue"], Count),
    key(&["GrpSubmitJobs", "GrpSubmit"], Count),
    key(&["GrpTRES"], Resources),
    key(&["GrpTRESMins"], Resources),
    key(&["GrpTRESRunMins"], Resources),
    key(&["GrpWall"], Time),
    key(&["MaxTRESPerJob", "MaxTRES", "MaxTRESPJ"], Resources),
    key(&["MaxTRESPerNode", "MaxTRESPN"], Resources),
    key(
        &["MaxTRESMinsPerJob", "MaxTRESMins", "MaxTRESMinsPJ"],
        Resources,
    ),
    key(&["MaxWall", "MaxWallDurationPerJob"], Time),
    key(&["MinPrioThresh", "MinPrioThreshold"], Count),
];

const OF_ACCOUNT: [Key; 4] = [
    key(&["MaxJobs"], Count),
    key(&["MaxJobsAccrue"], Count),
    key(&["MaxSubmitJobs", "MaxSubmit"], Count),
    key(&["Priority"], Count),
];

const QOS_FLAGS: [&str; 11] = [
    "DenyOnLimit",
    "EnforceUsageThreshold",
    "NoDecay",
    "NoReserve",
    "OverPartQOS",
    "PartitionMaxNodes",
    "PartitionMinNodes",
    "PartitionTimeLimit",
    "Relative",
    "RequiresReservation",
    "UsageFactorSafe",
];
const PREEMPT_MODES: [&str; 7] = [
    "cancel", "cluster", "gang", "off", "requeue", "suspend", "within",
];

#[rustfmt::skip]
const OF_QOS: [Key; 21] = [
    key(&["Description"], Text).unset_by("none", "none"),
    key(&["Flags"], Among(&QOS_FLAGS)),
    key(&["GraceTime"], Count).unset_by("0", "00:00:00"),
    key(&["LimitFactor"], Factor),
    key(&["MaxJobsAccruePerAccount", "MaxJobsAccruePA"], Count),
    key(&["MaxJobsAccruePerUser", "MaxJobsAccruePU"], Count),
    key(&["MaxJobsPerAccount", "MaxJobsPA"], Count),
    key(&["MaxJobsPerUser", "MaxJobsPU", "MaxJobs"], Count),
    key(&["MaxSubmitJobsPerAccount", "MaxSubmitJobsPA", "MaxSubmitPA"], Count),
    key(&["MaxSubmitJobsPerUser", "MaxSubmitJobsPU", "MaxSubmitPU", "MaxSubmitJobs"], Count),
    key(&["MaxTRESPerAccount", "MaxTRESPA"], Resources),
    key(&["MaxTRESPerUser", "MaxTRESPU"], Resources),
    key(&["MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPA"], Resources),
    key(&["MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU"], Resources),
    key(&["MinTRESPerJob", "MinTRES"], Resources),
    key(&["Preempt"], Names).unset_by("", ""),
    key(&["PreemptExemptTime"], Time),
    key(&["PreemptMode"], Among(&PREEMPT_MODES)).unset_by("cluster", "cluster"),
    key(&["Priority"], Count).unset_by("0", "0"),
    key(&["UsageFactor"], Factor).unset_by("1", "1.000000"),
    key(&["UsageThreshold"], Factor),
];

#[rustfmt::skip]
const RESERVATION_FLAGS: [&str; 19] = [
    "Any_Nodes", "Daily", "Flex", "Hourly", "Ignore_Jobs", "License_Only", "Magnetic", "Maint", "No_Hold_Jobs_After",
    "Overlap", "Part_Nodes", "Replace", "Replace_Down", "Static_Alloc", "Time_Float", "User_Delete", "Weekday",
    "Weekend", "Weekly",
];

const OF_RESERVATION: [Key; 17] = [
    key(&["Accounts"], Names),
    key(&["Comment"], Text),
    key(&["CoreCnt", "CoreCount"], Count),
    key(&["Duration"], Time),
    key(&["EndTime"], Moment),
    key(&["Features"], Text),
    key(&["Flags"], Among(&RESERVATION_FLAGS)),
    key(&["Groups"], Names),
    key(&["Licenses"], Names),
    key(&["MaxStartDelay"], Time),
    key(&["NodeCnt", "NodeCount"], Count),
    key(&["Nodes"], Names),
    key(&["PartitionName", "Partition"], Names),
    key(&["StartTime"], Moment),
    key(&["TRES"], Resources),
    key(&["TRESPerNode"], Names),
    key(&["Users"], Names),
];

/// Slurm counts these in every cluster.
const BUILT_IN: [&str; 8] = [
    "billing", "cpu", "energy", "fs/disk", "mem", "node", "pages", "vmem",
];
const OTHER_KINDS: [&str; 5] = ["bb", "fs", "gres", "ic", "license"];

/// The keys that `params` may have.
#[derive(Clone, Copy)]
pub enum Keys {
    Account,
    Qos,
    Reservation,
}

impl Keys {
    pub fn all(self) -> impl Iterator<Item = &'static Key> + Clone {
        let (shared, own): (&[Key], &[Key]) = match self {
            Self::Account => (&LIMITS, &OF_ACCOUNT),
            Self::Qos => (&LIMITS, &OF_QOS),
            Self::Reservation => (&[], &OF_RESERVATION),
        };
        shared.iter().chain(own)
    }

    /// What has a fault is left out. Slurm would take any start of a key's name, and some for another key.
    pub fn read(self, at: &str, params: &Map<String, Value>, faults: &mut Faults) -> Settings {
        let mut settings = Settings::new();
        for (given, value) in params.iter().filter(|(_, value)| !value.is_null()) {
            let is_named = |key: &&Key| key.names.iter().any(|it| it.eq_ignore_ascii_case(given));
            let read = match self.all().find(is_named) {
                None => {
                    let meant = nearest(given, self.all().flat_map(|key| key.names).copied());
                    Err(format!(
                        "there is no such key here; did you mean {}?",
                        meant.unwrap_or_default()
                    ))
                }
                Some(key) if settings.contains_key(key.name()) => {
                    Err(format!("{} is given twice; keep one", key.name()))
                }
                Some(key) => key
                    .kind
                    .spell(value)
                    .map(|text| (key.name().to_owned(), text)),
            };
            match read {
                Ok(setting) => settings.extend([setting]),
                Err(problem) => faults.add(format_args!("{at}.params.{given}"), problem),
            }
        }
        settings
    }

    /// The resources that the settings limit, and that Slurm counts only when it is told to.
    pub fn tracked_resources(self, settings: &Settings) -> BTreeSet<&str> {
        let keys = self.all().filter(|key| key.kind == Resources);
        let values = keys.filter_map(|key| settings.get(key.name()));
        let names = values.flat_map(|value| amounts(value).map(|(name, _)| name));
        names.filter(|name| !BUILT_IN.contains(name)).collect()
    }
}

/// Each resource of a list such as `cpu=4,mem=8G`, with its amount.
pub fn amounts(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|member| member.split_once('='))
}

impl Kind {
    fn spell(self, value: &Value) -> Result<String, String> {
        let word = |value: &Value| {
            value
                .as_str()
                .map_or(value.to_string(), |it| it.trim().to_owned())
        };
        let text = match value {
            Value::Array(items) => Vec::from_iter(items.iter().map(word)).join(","),
            Value::Object(amounts) if self == Resources => Vec::from_iter(
                amounts
                    .iter()
                    .map(|(name, it)| format!("{name}={}", word(it))),
            )
            .join(","),
            other => word(other),
        };
        let text = match self {
            Text => text,
            _ => Vec::from_iter(text.split(',').map(str::trim)).join(","),
        };
        let is_among =
            |words: &[&str], it: &str| words.iter().any(|word| word.eq_ignore_ascii_case(it));
        let (is_valid, wanted) = match self {
            Count => (text.parse::<u32>().is_ok(), "give a whole number, or leave the key out".into()),
            Factor => (
                text.parse::<f64>().is_ok_and(|it| it.is_finite() && it >= 0.0),
                "give a number of 0 or more".into(),
            ),
            // No time with a colon comes to less than 60.
            Time => (
                muster_slurm::layout::seconds(&text).is_some() && value.as_u64().is_none_or(|it| it < 60),
                match value.is_string() {
                    true => "write a time as \"90\" (minutes), \"12:00:00\" or \"2-0\" (days and hours), with no unit",
                    false => "write a time in quotes, such as \"90\" (minutes), \"12:00:00\" or \"2-0\"; \
                        YAML reads 12:00:00 without quotes as the number 43200",
                }
                .into(),
            ),
            Moment => (
                value.is_string() && is_plain(&text, ":-+/"),
                "write a time in quotes, such as \"14:00\" or \"2030-01-31T09:00\"; YAML reads 14:00 without quotes as the number 840"
                    .into(),
            ),
            Resources => (
                text.split(',').all(is_amount),
                format!(
                    "Slurm cannot read {}; give resources with their amounts, such as cpu=64,mem=256G,node=2,gres/gpu=2",
                    text.split(',').find(|it| !is_amount(it)).unwrap_or_default()
                ),
            ),
            Among(words) => (
                text.split(',').all(|it| is_among(words, it)),
                format!("give some of {}", words.join(", ")),
            ),
            Names => (
                is_plain(text.trim_start_matches('-'), "-_.@:/,[]="),
                "give a name, or a list of names".into(),
            ),
            Text => (
                !text.is_empty() && !text.contains(|c: char| c.is_control() || "'\"\\|#".contains(c)),
                "give one line of text without quotes, backslashes, | or #, which Slurm cannot store".into(),
            ),
        };
        let text = if self == Resources {
            text.to_lowercase()
        } else {
            text
        };
        is_valid.then_some(text).ok_or(wanted)
    }
}

fn is_amount(member: &str) -> bool {
    let member = member.to_lowercase();
    let Some((name, amount)) = member.split_once('=') else {
        return false;
    };
    let is_other =
        |(kind, own): (&str, &str)| OTHER_KINDS.contains(&kind) && is_plain(own, "-_.:+@");
    let number = amount
        .strip_suffix(['k', 'm', 'g', 't', 'p'])
        .unwrap_or(amount);
    (BUILT_IN.contains(&name) || name.split_once('/').is_some_and(is_other))
        && number.parse::<u64>().is_ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(keys: Keys, params: Value) -> (Settings, Vec<String>) {
        let mut faults = Faults::default();
        let settings = keys.read("it", params.as_object().unwrap(), &mut faults);
        (settings, faults.lines())
    }

    #[test]
    fn each_way_to_write_a_limit_comes_to_one() {
        for value in [
            json!("cpu=4, mem=8G"),
            json!(["CPU=4", "mem=8g"]),
            json!({"cpu": 4, "mem": "8G"}),
        ] {
            let (settings, faults) = read(Keys::Qos, json!({"maxtrespu": value}));
            assert_eq!(
                (&*settings["MaxTRESPerUser"], faults.len()),
                ("cpu=4,mem=8g", 0)
            );
        }
    }

    #[test]
    fn what_slurm_would_misread_is_refused() {
        for (key, value, words) in [
            ("MaxWal", json!("60"), "did you mean MaxWall?"),
            ("MaxWall", json!(7200), "in quotes"),
            ("MaxWall", json!("4h"), "with no unit"),
            ("GrpTRES", json!("mem=1G,cpus=4"), "cannot read cpus=4"),
            ("GrpTRES", json!("gpu=1"), "gres/gpu=2"),
            ("GrpJobs", json!(-1), "whole number"),
            ("Flags", json!(["DenyOnLimits"]), "some of DenyOnLimit"),
            ("Description", json!("a':QOS='b"), "without quotes"),
            ("Preempt", json!("a set b"), "a name"),
        ] {
            let (settings, faults) = read(Keys::Qos, json!({key: value}));
            assert!(
                settings.is_empty() && faults[0].contains(words),
                "{key}: {faults:?}"
            );
        }
        let (_, faults) = read(
            Keys::Account,
            json!({"MaxTRES": "cpu=1", "MaxTRESPerJob": "cpu=2"}),
        );
        assert!(faults[0].contains("given twice"));
    }
}

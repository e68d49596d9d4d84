//! The nodes and partitions that the deploy host resolves and control turns into `slurm.conf`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "SlurmNode")]
pub struct Node {
    /// The node's name in the inventory and in Slurm.
    pub name: String,
    /// Where slurmd is reached.
    pub address: IpAddr,
    /// The flavor's processors.
    pub vcpus: u32,
    /// It has no flavor, so only what is measured counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub existing: bool,
    /// The flavor's memory, in MiB.
    pub ram_mib: u64,
    /// What jobs can ask for with `--constraint`.
    #[serde(default)]
    pub features: Vec<String>,
    /// Whether it has a server only while Slurm needs it.
    #[serde(default)]
    pub pool: bool,
    /// How many GPUs it has.
    #[serde(default)]
    pub gpus: u32,
    /// The MIG profiles that each GPU is split into, with their counts.
    #[serde(default)]
    pub mig: BTreeMap<String, u32>,
    /// What `--gpus=TYPE:1` calls its GPUs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_type: Option<String>,
    /// The switches that lead to it, from the top down.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub switches: Vec<String>,
    /// More settings of its `NodeName` line.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, Value>,
}

impl Node {
    pub fn mig_instances(&self) -> Vec<&String> {
        mig_instances(&self.mig)
    }
}

/// Of one GPU. The largest come first, since small ones may leave them no place.
pub fn mig_instances(profiles: &BTreeMap<String, u32>) -> Vec<&String> {
    let largest_first = profiles.iter().rev();
    largest_first
        .flat_map(|(profile, count)| std::iter::repeat_n(profile, *count as usize))
        .collect()
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "SlurmPartition")]
pub struct Partition {
    /// The partition's name.
    pub name: String,
    /// The names of its nodes.
    #[serde(default)]
    pub nodes: Vec<String>,
    /// Whether it takes the jobs that name no partition. When none does, the one that did stays the default.
    pub default: Option<bool>,
    /// The longest job, in one of Slurm's time formats.
    pub maxtime: String,
    /// More settings of its `PartitionName` line.
    #[serde(default)]
    pub params: BTreeMap<String, Value>,
}

/// Slurm reads a bare number there as minutes, and YAML reads `1:00:00` as the number 3600.
const TIMES: [&str; 6] = [
    "DefaultTime",
    "MaxTime",
    "PreemptExemptTime",
    "PriorityCalcPeriod",
    "PriorityDecayHalfLife",
    "PriorityMaxAge",
];

/// Of a time in one of Slurm's formats, such as `90` (minutes), `12:00:00` or `2-0`.
pub fn seconds(text: &str) -> Option<u64> {
    if ["unlimited", "infinite"].contains(&&*text.to_lowercase()) {
        return Some(u64::MAX);
    }
    let (days, clock) = text
        .split_once('-')
        .map_or((None, text), |(days, clock)| (Some(days), clock));
    let units: &[u64] = match (days, clock.split(':').count()) {
        (Some(_), ..=3) => &[86_400, 3600, 60, 1],
        (None, ..=2) => &[60, 1],
        (None, 3) => &[3600, 60, 1],
        _ => return None,
    };
    let parts = days.into_iter().chain(clock.split(':')).zip(units);
    parts
        .map(|(part, unit)| Some(u64::from(part.parse::<u32>().ok()?) * unit))
        .sum()
}

/// A setting's value as Slurm reads it. `Err` says why it would not stay one value on one line.
pub fn setting(key: &str, value: &Value) -> Result<String, &'static str> {
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("a setting's name has only letters and digits");
    }
    // No time with a colon comes to less than 60.
    if TIMES.iter().any(|it| it.eq_ignore_ascii_case(key))
        && value.as_u64().is_some_and(|it| it >= 60)
    {
        return Err(
            "write the time in quotes, such as \"90\" (minutes) or \"12:00:00\"; \
                    YAML reads 12:00:00 without quotes as the number 43200",
        );
    }
    let text = spell(value)?;
    if text.chars().any(|c| c.is_control() || c == '"') {
        return Err("a value cannot hold a line break or a double quote");
    }
    let text = text.replace('\\', "\\\\").replace('#', "\\#");
    Ok(match text.is_empty() || text.contains(' ') {
        true => format!("{key}=\"{text}\""),
        false => format!("{key}={text}"),
    })
}

fn spell(value: &Value) -> Result<String, &'static str> {
    match value {
        Value::Bool(true) => Ok("YES".into()),
        Value::Bool(false) => Ok("NO".into()),
        Value::Number(number) => Ok(number.to_string()),
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Array(items) => Ok(items
            .iter()
            .map(spell)
            .collect::<Result<Vec<_>, _>>()?
            .join(",")),
        Value::Null | Value::Object(_) => Err("expected text, a number, a boolean or a list"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_time_that_yaml_may_have_turned_into_seconds_is_refused() {
        assert!(setting("defaulttime", &json!(3600)).is_err());
        assert!(
            setting("DefaultTime", &json!("3600")).is_ok()
                && setting("DefaultTime", &json!(30)).is_ok()
        );
    }

    #[test]
    fn each_of_slurms_time_formats_is_read() {
        let read = [
            "90", "1:30", "1:00:00", "2-1", "1-0:0:1", "1:2:3:4", "1-2-3", "1h", "",
        ]
        .map(seconds);
        assert_eq!(read[..5], [5400, 90, 3600, 176_400, 86_401].map(Some));
        assert_eq!(read[5..], [None; 4]);
    }

    #[test]
    fn a_value_stays_one_value() {
        assert_eq!(setting("A", &json!(["x", 2, true])).unwrap(), "A=x,2,YES");
        assert_eq!(
            setting("A", &json!("x B=y #z")).unwrap(),
            r#"A="x B=y \#z""#
        );
        assert!(setting("A", &json!("x\nB=y")).is_err());
        assert!(setting("A=x B", &json!("y")).is_err());
    }
}

//! What a node's line in `slurm.conf` gets from the inventory.

use std::collections::BTreeMap;

use muster_protocol::args::nearest;
use muster_slurm::layout::setting;
use serde_json::Value;

use crate::fault::Report;
use crate::spec::text::{is_word, trimmed};
use crate::vars::NodeVars;

/// Slurm takes names of 64 characters, and Muster adds to the path.
const LONGEST_SWITCH_PATH: usize = 48;

const COUNTS: [&str; 5] = [
    "CoreSpecCount",
    "MemSpecLimit",
    "RestrictedCoresPerGPU",
    "TmpDisk",
    "Weight",
];
const OTHERS: [&str; 4] = ["CpuBind", "CpuSpecList", "Features", "Gres"];
const MEASURED: [&str; 7] = [
    "Boards",
    "CPUs",
    "CoresPerSocket",
    "RealMemory",
    "Sockets",
    "SocketsPerBoard",
    "ThreadsPerCore",
];

pub fn params(vars: &NodeVars, fault: &mut Report) -> BTreeMap<String, Value> {
    let mut params = BTreeMap::new();
    for (given, value) in vars
        .node_slurm_params
        .iter()
        .filter(|(_, value)| !value.is_null())
    {
        match judge(given, value) {
            Ok(key) => drop(params.insert(key.to_owned(), value.clone())),
            Err(problem) => fault(&format!("node_slurm_params.{given}"), &problem),
        }
    }
    params
}

pub fn switches(vars: &NodeVars, fault: &mut Report) -> Vec<String> {
    let Some(path) = trimmed(&vars.node_switch) else {
        return Vec::new();
    };
    let names = Vec::from_iter(path.split('/').map(|name| name.trim().to_owned()));
    if path.len() > LONGEST_SWITCH_PATH || !names.iter().all(|name| is_word(name, "-_")) {
        let problem = format!(
            "give the switches from the top down, such as hall1/rack3: names of letters, digits, - and _, with {LONGEST_SWITCH_PATH} characters in all"
        );
        fault("node_switch", &problem);
    }
    names
}

/// Returns the key as Slurm spells it.
fn judge(given: &str, value: &Value) -> Result<&'static str, String> {
    let mut keys = COUNTS.into_iter().chain(OTHERS);
    let Some(key) = keys.clone().find(|it| it.eq_ignore_ascii_case(given)) else {
        return Err(match MEASURED.iter().any(|it| it.eq_ignore_ascii_case(given)) {
            true => "Muster measures the hardware; to keep some from jobs, use slurm_reserved_memory or CoreSpecCount".into(),
            false => format!("there is no such key here; did you mean {}?", nearest(given, &mut keys).unwrap_or_default()),
        });
    };
    let spelt = setting(key, value)?;
    let text = &spelt[key.len() + 1..];
    let is_resource = |member: &str| {
        member
            .rsplit_once(':')
            .is_some_and(|(_, count)| count.starts_with(|c: char| c.is_ascii_digit()))
    };
    match key {
        _ if COUNTS.contains(&key) && text.parse::<u32>().is_err() => {
            Err("give a whole number".into())
        }
        _ if text.contains('"') => Err("give a list, or leave out the spaces".into()),
        "Gres" if text.split(',').any(|it| it.starts_with("gpu:")) => {
            Err("GPUs come from node_gpus and node_gpu_type; list only other resources".into())
        }
        "Gres" if !text.split(',').all(is_resource) => {
            Err("give each resource with its count, such as shard:8".into())
        }
        _ => Ok(key),
    }
}

pub fn gpu_type(vars: &NodeVars, fault: &mut Report) -> Option<String> {
    let given = vars.node_gpu_type.as_ref()?.trim().to_lowercase();
    let name = given
        .trim_start_matches("nvidia-")
        .trim_start_matches("tesla-");
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    // Slurm would take a number for the count.
    if !name.chars().all(is_allowed)
        || name
            .trim_end_matches(['k', 'm', 'g', 't', 'p'])
            .chars()
            .all(|c| c.is_ascii_digit())
    {
        fault(
            "node_gpu_type",
            "use letters, digits, dots, hyphens and underscores, and not only a number, such as a100 or rtx4090",
        );
    }
    Some(name.to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_slurm_would_refuse_or_misread_is_named() {
        assert_eq!(judge("weight", &json!(10)), Ok("Weight"));
        assert_eq!(
            judge(
                "Gres",
                &json!(["shard:8", "bandwidth:lustre:no_consume:4G"])
            ),
            Ok("Gres")
        );
        for (key, value, words) in [
            ("Wieght", json!(1), "did you mean Weight?"),
            ("Weight", json!("1 State=DOWN"), "whole number"),
            ("RealMemory", json!(1), "slurm_reserved_memory"),
            ("Gres", json!("gpu:2"), "node_gpus"),
            ("Gres", json!("fpga"), "with its count"),
        ] {
            assert!(judge(key, &value).unwrap_err().contains(words), "{key}");
        }
    }
}

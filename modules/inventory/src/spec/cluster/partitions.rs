//! Slurm's partitions, from the inventory's groups.

use std::collections::BTreeSet;

use muster_slurm::hostlist;
use muster_slurm::layout::{Partition, seconds, setting};
use serde_json::Value;

use crate::fault::Faults;
use crate::inventory::{COMPUTE, Inventory, RDMA};
use crate::spec::text::{is_word, repeated};
use crate::vars::PartitionVars;

const VARIABLE: &str = "cluster_partitions";
const DEFAULT_MAXTIME: &str = "60-0";

pub(crate) fn resolve(
    given: &[PartitionVars],
    inventory: &Inventory,
    faults: &mut Faults,
) -> Vec<Partition> {
    let children = inventory.children.get(COMPUTE).cloned().unwrap_or_default();
    let mut partitions = match given {
        [] => one_per_group(&children, inventory),
        _ => (given.iter().enumerate())
            .map(|(index, vars)| {
                as_given(
                    &format!("{VARIABLE}[{index}]"),
                    vars,
                    &children,
                    inventory,
                    faults,
                )
            })
            .collect(),
    };
    for Partition { name, .. } in &partitions {
        if !is_word(name, "-_.") || name.eq_ignore_ascii_case("default") {
            faults.add(
                VARIABLE,
                format!(
                    "Slurm does not take {name:?} as a partition's name; rename it, or its group"
                ),
            );
        }
    }
    for name in repeated(partitions.iter().map(|partition| &partition.name)) {
        faults.add(VARIABLE, format!("{name} is listed twice; keep one"));
    }
    if partitions
        .iter()
        .filter(|it| it.default == Some(true))
        .count()
        > 1
    {
        faults.add(VARIABLE, "several are the default; keep one");
    }
    partitions
        .iter()
        .for_each(|it| check_one_fabric(it, inventory, faults));
    // Control chooses among the others, since it knows which is the default now.
    for empty in partitions.iter_mut().filter(|it| it.nodes.is_empty()) {
        empty.default.get_or_insert(false);
    }
    partitions
}

/// Open MPI crashes when only some of a job's nodes use RDMA.
fn check_one_fabric(partition: &Partition, inventory: &Inventory, faults: &mut Faults) {
    let (on_it, others): (Vec<_>, Vec<_>) =
        (partition.nodes.iter()).partition(|host| inventory.hosts[*host].groups.contains(RDMA));
    let mut params = partition
        .params
        .iter()
        .filter_map(|(key, value)| setting(key, value).ok());
    if !on_it.is_empty()
        && !others.is_empty()
        && !params.any(|it| it.eq_ignore_ascii_case("MaxNodes=1"))
    {
        let problem = format!(
            "it holds {}, and the partition {} also has {}, so an MPI job across them would crash. Split the partition, \
             or give it `params: {{MaxNodes: 1}}` in {VARIABLE}. If the group is your own, rename it",
            hostlist::fold(on_it),
            partition.name,
            hostlist::fold(others)
        );
        faults.add(&format!("group {RDMA}"), problem);
    }
}

fn one_per_group(children: &[String], inventory: &Inventory) -> Vec<Partition> {
    let partition = |name: &str, nodes| Partition {
        name: name.to_owned(),
        nodes,
        default: None,
        maxtime: DEFAULT_MAXTIME.into(),
        params: Default::default(),
    };
    let loose = members(inventory, |groups| {
        !children.iter().any(|it| groups.contains(it))
    });
    let loose = (!loose.is_empty()).then(|| partition(COMPUTE, loose));
    let grouped = (children.iter())
        .map(|child| partition(child, members(inventory, |groups| groups.contains(child))));
    loose.into_iter().chain(grouped).collect()
}

fn as_given(
    at: &str,
    vars: &PartitionVars,
    children: &[String],
    inventory: &Inventory,
    faults: &mut Faults,
) -> Partition {
    let wanted: BTreeSet<_> = match vars.groups[..] {
        [] => [vars.name.clone()].into(),
        _ => vars.groups.iter().cloned().collect(),
    };
    for group in &wanted {
        let may_be_empty = group == COMPUTE || children.contains(group);
        if !may_be_empty && members(inventory, |groups| groups.contains(group)).is_empty() {
            faults.add(
                &format!("{at}.groups"),
                format!("{group} is not a group of compute hosts; name one that is"),
            );
        }
    }
    for (key, value) in &vars.params {
        if let Err(problem) = setting(key, value) {
            faults.add(&format!("{at}.params.{key}"), problem);
        }
    }
    let mut time = |key: &str, given: Option<&Value>| {
        let text = given?
            .as_str()
            .map(str::trim)
            .filter(|it| seconds(it).is_some());
        if text.is_none() {
            let problem = "write one of Slurm's time formats in quotes, such as \"90\" (minutes), \"12:00:00\" \
                           or \"2-0\"; YAML reads 12:00:00 without quotes as the number 43200";
            faults.add(&format!("{at}.{key}"), problem);
        }
        text.map(str::to_owned)
    };
    let maxtime = time("maxtime", vars.maxtime.as_ref()).unwrap_or(DEFAULT_MAXTIME.into());
    let mut params = vars.params.clone();
    if let Some(default) = time("default_time", vars.default_time.as_ref()) {
        if seconds(&default) > seconds(&maxtime) {
            let problem =
                "it is longer than maxtime, so no job that gives no time could start; shorten it";
            faults.add(&format!("{at}.default_time"), problem);
        }
        params.retain(|key, _| !key.eq_ignore_ascii_case("DefaultTime"));
        params.insert("DefaultTime".into(), default.into());
    }
    let key = params
        .keys()
        .find(|it| it.eq_ignore_ascii_case("default"))
        .cloned();
    let as_param = key.and_then(|key| params.remove_entry(&key));
    let as_param = as_param.map(|(key, value)| {
        setting(&key, &value).is_ok_and(|it| it.to_lowercase().ends_with("=yes"))
    });
    Partition {
        name: vars.name.clone(),
        nodes: members(inventory, |groups| !groups.is_disjoint(&wanted)),
        default: as_param.or(vars.default),
        maxtime,
        params,
    }
}

fn members(inventory: &Inventory, wanted: impl Fn(&BTreeSet<String>) -> bool) -> Vec<String> {
    let hosts = inventory.hosts.iter();
    hosts
        .filter(|(_, host)| host.groups.contains(COMPUTE) && wanted(&host.groups))
        .map(|(name, _)| name.clone())
        .collect()
}

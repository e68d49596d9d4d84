//! How large a session may be, and what is free now.

use std::collections::BTreeMap;

use anyhow::Result;
use muster_protocol::Program;
use muster_requests::keys::Settings;
use muster_slurm::usage::{amount, duration};
use serde::Serialize;

use crate::commands::accounts;

const GB: f64 = (1 << 30) as f64;

/// In the units of the portal's form. `None` is no limit.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Size {
    cores: Option<f64>,
    memory: Option<f64>,
    gpus: Option<f64>,
    hours: Option<f64>,
}

#[derive(Serialize)]
pub struct Account {
    name: String,
    is_default: bool,
    most: Size,
    budget: Option<Budget>,
}

#[derive(Serialize)]
struct Budget {
    text: String,
    percent: u64,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Partition {
    name: String,
    is_default: bool,
    /// Of its largest node.
    most: Size,
    cores: u64,
    free_cores: u64,
    /// Those of pool nodes that are off.
    sleeping_cores: u64,
}

pub fn accounts() -> Result<Vec<Account>> {
    let accounts = accounts::of(&accounts::caller()?)?
        .into_iter()
        .map(|account| {
            let qos = account.qos.iter().find(|it| it.is_default);
            let budget = qos.and_then(|it| it.budget.as_ref());
            Account {
                most: most(&account, qos.map_or(&Settings::new(), |it| &it.limits)),
                budget: budget.map(|it| Budget {
                    text: it.with_renewal(),
                    percent: it.percent(),
                }),
                is_default: account.is_default,
                name: account.name,
            }
        });
    Ok(accounts.collect())
}

fn hours(time: &str) -> Option<f64> {
    Some(duration(time)? / 3600.0)
}

/// For one job on one node. Where a QoS and an account have the same limit, Slurm takes the QoS's.
fn most(account: &accounts::Account, qos: &Settings) -> Size {
    let of = |resource: &str| {
        let get = |settings: &Settings, key: &str| amount(settings.get(key)?, resource);
        let together = account
            .shared
            .iter()
            .map(|(_, it)| it)
            .chain([&account.own]);
        let limits = [
            get(qos, "MaxTRESPerJob").or(get(&account.own, "MaxTRESPerJob")),
            get(qos, "MaxTRESPerNode").or(get(&account.own, "MaxTRESPerNode")),
            get(qos, "GrpTRES").or(together
                .filter_map(|it| get(it, "GrpTRES"))
                .reduce(f64::min)),
            get(qos, "MaxTRESPerUser"),
            get(qos, "MaxTRESPerAccount"),
        ];
        limits.into_iter().flatten().reduce(f64::min)
    };
    Size {
        cores: of("cpu"),
        memory: of("mem").map(|bytes| bytes / GB),
        gpus: of("gres/gpu"),
        hours: qos
            .get("MaxWall")
            .or(account.own.get("MaxWall"))
            .and_then(|it| hours(it)),
    }
}

pub fn partitions() -> Result<Vec<Partition>> {
    let columns = "--Format=Partition:0|,Time:0|,StateComplete:0|,CPUsState:0|,Memory:0|,Gres:0";
    Ok(read_partitions(
        &Program::new("sinfo")
            .args(["--Node", "--noheader", columns])
            .run()?,
    ))
}

fn read_partitions(listing: &str) -> Vec<Partition> {
    let mut partitions = BTreeMap::<&str, Partition>::new();
    for line in listing.lines() {
        let [marked, time, state, cpus, memory, resources] = Vec::from_iter(line.split('|'))[..]
        else {
            continue;
        };
        let counts = Vec::from_iter(cpus.split('/').filter_map(|it| it.parse::<u64>().ok()));
        let [_, idle, _, all] = counts[..] else {
            continue;
        };
        let name = marked.trim_end_matches('*');
        let partition = partitions.entry(name).or_default();
        (partition.name, partition.is_default) = (name.to_owned(), name != marked);
        partition.cores += all;
        match state.contains("powered_down") {
            true => partition.sleeping_cores += idle,
            false => partition.free_cores += idle,
        }
        let raise =
            |most: &mut Option<f64>, value: f64| *most = Some(most.unwrap_or_default().max(value));
        let most = &mut partition.most;
        raise(&mut most.cores, all as f64);
        raise(
            &mut most.memory,
            memory.parse::<f64>().unwrap_or_default() / 1024.0,
        );
        raise(&mut most.gpus, gpus(resources));
        most.hours = hours(time);
    }
    partitions.into_values().collect()
}

/// From a list such as `gpu:a100:4(S:0-1),shard:8`.
fn gpus(resources: &str) -> f64 {
    let count = |it: &str| {
        it.strip_prefix("gpu:")?
            .split('(')
            .next()?
            .rsplit(':')
            .next()?
            .parse::<f64>()
            .ok()
    };
    resources
        .split(',')
        .filter_map(count)
        .fold(0.0, |sum, it| sum + it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_qos_wins_over_the_same_limit_of_an_account_and_over_no_other() {
        let settings = |pairs: &[(&str, &str)]| {
            Settings::from_iter(pairs.iter().map(|(a, b)| (a.to_string(), b.to_string())))
        };
        let account = accounts::Account {
            name: "lab".into(),
            is_default: true,
            own: settings(&[("MaxTRESPerJob", "cpu=2,mem=8G"), ("MaxWall", "01:00:00")]),
            shared: vec![(
                "physics".into(),
                settings(&[("GrpTRES", "cpu=6,gres/gpu=1")]),
            )],
            qos: Vec::new(),
        };
        let qos = settings(&[("MaxTRESPerJob", "cpu=16"), ("MaxWall", "1-12:00:00")]);
        let wanted = Size {
            cores: Some(6.0),
            memory: Some(8.0),
            gpus: Some(1.0),
            hours: Some(36.0),
        };
        assert_eq!(most(&account, &qos), wanted);
    }

    #[test]
    fn a_partition_offers_its_largest_node_and_counts_sleeping_cores_apart() {
        let listing = "gpu*|infinite|mixed|1/3/0/4|2048|gpu:a100:2(S:0,1),gpu:t4:1\ngpu*|infinite|idle+cloud+powered_down|0/8/0/8|1024|(null)\n";
        let wanted = Partition {
            name: "gpu".into(),
            is_default: true,
            most: Size {
                cores: Some(8.0),
                memory: Some(2.0),
                gpus: Some(3.0),
                hours: None,
            },
            cores: 12,
            free_cores: 3,
            sleeping_cores: 8,
        };
        assert_eq!(read_partitions(listing), [wanted]);
    }
}

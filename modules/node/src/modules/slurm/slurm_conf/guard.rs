//! The jobs that a new `slurm.conf` would end.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use muster_protocol::Program;
use muster_slurm::hostlist;
use muster_slurm::jobs::Job;

use crate::system::slurm::queue;
use crate::system::slurm::written::Written;

const CHANGE: &str = "change Slurm's configuration";

/// A job that began under another value of one of these could not be tracked, or could start no step.
const BINDING: [&str; 6] = [
    "SlurmdSpoolDir",
    "SlurmdPort",
    "ProctrackType",
    "SelectType",
    "SwitchType",
    "JobContainerType",
];

/// What the next file takes from jobs.
pub struct Losses<'a> {
    nodes: BTreeSet<&'a str>,
    partitions: BTreeSet<&'a str>,
    /// The nodes whose cores or GPUs change.
    reshaped: BTreeSet<&'a str>,
    settings: Vec<&'static str>,
}

impl<'a> Losses<'a> {
    pub fn between(old: Written<'a>, new: Written<'a>) -> Self {
        let (nodes, partitions) = (new.nodes(), new.partitions());
        let in_force = |file: Written<'a>, name| {
            let mut values = file.values(name);
            values.retain(|it| !it.ends_with("none"));
            values
        };
        let is_reshaped = |name: &str, old: crate::system::slurm::written::Line| {
            (nodes.get(name)).is_some_and(|new| {
                new.cores() != old.cores()
                    || old
                        .get("Gres")
                        .is_some_and(|it| new.get("Gres") != Some(it))
            })
        };
        Self {
            nodes: (old.nodes().into_keys().filter(|it| !nodes.contains_key(it))).collect(),
            partitions: (old
                .partitions()
                .into_keys()
                .filter(|it| !partitions.contains_key(it)))
            .collect(),
            reshaped: (old
                .nodes()
                .into_iter()
                .filter(|(name, line)| is_reshaped(name, *line)))
            .map(|(name, _)| name)
            .collect(),
            settings: (BINDING.into_iter())
                .filter(|name| in_force(old, name) != in_force(new, name))
                .collect(),
        }
    }

    /// `named` are the nodes that the job asked for with `--nodelist`.
    fn of(&self, job: &Job, named: &[String]) -> Option<String> {
        let among = |names: &[String], lost: &BTreeSet<&str>| {
            let found = hostlist::fold(names.iter().filter(|it| lost.contains(it.as_str())));
            Some(found).filter(|it| !it.is_empty())
        };
        let setting = self.settings.first().filter(|_| !job.nodes.is_empty());
        (among(&job.nodes, &self.nodes).map(|it| format!("{it} would leave Slurm")))
            .or(among(named, &self.nodes)
                .map(|it| format!("it asks for {it}, which would leave Slurm")))
            .or(among(&job.partitions, &self.partitions)
                .map(|it| format!("the partition {it} would go")))
            .or(among(&job.nodes, &self.reshaped)
                .map(|it| format!("the cores or GPUs of {it} would change")))
            .or(setting.map(|it| format!("{it} would change")))
    }

    pub fn check(&self) -> Result<()> {
        let is_harmless = [&self.nodes, &self.partitions, &self.reshaped]
            .iter()
            .all(|it| it.is_empty());
        if is_harmless && self.settings.is_empty() {
            return Ok(());
        }
        let queue = queue::all(CHANGE)?;
        let named = named_nodes()?;
        let lost = queue.iter().filter_map(|job| {
            let why = self.of(job, named.get(&job.id).map_or(&[], Vec::as_slice))?;
            Some(format!("{job}: {why}"))
        });
        queue::refuse(
            CHANGE,
            lost,
            "To remove a node, run provision.yml first, which waits for its running jobs. A queued job can be \
             moved with `scontrol update JobId=ID ReqNodeList=` or `Partition=NAME`. ",
        )
    }
}

fn named_nodes() -> Result<BTreeMap<String, Vec<String>>> {
    let squeue =
        Program::new("squeue").args(["--all", "--noheader", "--Format=JobArrayId:0|,ReqNodes:0"]);
    let printed = squeue.run()?;
    let lines = printed.lines().filter_map(|it| it.trim().split_once('|'));
    (lines.filter(|(_, nodes)| !nodes.is_empty()))
        .map(|(id, nodes)| Ok((id.to_owned(), hostlist::expand(nodes)?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "SelectType=select/cons_tres\n\
        NodeName=a Sockets=1 CoresPerSocket=4 Gres=gpu:2\nNodeName=b Sockets=1 CoresPerSocket=4\n\
        PartitionName=cpu Nodes=a,b\n";

    fn loss(from: &str, to: &str, nodes: &[&str], named: &[&str]) -> Option<String> {
        let owned = |names: &[&str]| Vec::from_iter(names.iter().map(|it| it.to_string()));
        let mut job = muster_slurm::jobs::parse("7|alice|PENDING|1:00|cpu||1|login")
            .unwrap()
            .remove(0);
        job.nodes = owned(nodes);
        let new = OLD.replace(from, to);
        Losses::between(Written(OLD), Written(&new)).of(&job, &owned(named))
    }

    #[test]
    fn a_queued_job_is_lost_only_with_a_node_that_it_names() {
        assert_eq!(loss("NodeName=b", "NodeName=c", &[], &[]), None);
        assert!(loss("NodeName=b", "NodeName=c", &[], &["b"]).is_some());
        assert_eq!(loss("cons_tres", "linear", &[], &[]), None);
    }

    #[test]
    fn a_running_job_is_lost_with_its_cores_its_gpus_or_its_plugins() {
        assert!(loss("CoresPerSocket=4", "CoresPerSocket=2", &["a"], &[]).is_some());
        assert!(loss("gpu:2", "gpu:1", &["a"], &[]).is_some());
        assert!(loss("cons_tres", "linear", &["a"], &[]).is_some());
        assert_eq!(loss("gpu:2", "gpu:1", &["b"], &[]), None);
        assert_eq!(
            loss(
                "Sockets=1 CoresPerSocket=4",
                "Sockets=4 CoresPerSocket=1",
                &["a"],
                &[]
            ),
            None
        );
        assert_eq!(
            loss(
                "SelectType",
                "SwitchType=switch/none\nSelectType",
                &["a"],
                &[]
            ),
            None
        );
    }
}

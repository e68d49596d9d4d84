//! The text of `slurm.conf` and the files beside it.

use std::collections::{BTreeMap, BTreeSet};

use muster_requests::node_facts::Hardware;
use muster_requests::node_shares::JOB_FOLDERS;
use muster_requests::slurm_conf::cgroups::Cgroups;
use muster_requests::slurm_conf::settings::Settings;
use muster_requests::slurm_conf::{Args, gres};
use muster_slurm::hostlist;
use muster_slurm::layout::{Node, Partition};
use serde_json::json;

pub const HEADER: &str = "# Written by Muster; change it through the inventory.\n";

pub const JOB_SUBMIT_MARK: &str = "-- Written by Muster; change it through the inventory.\n";

pub type Offers<'a> = BTreeMap<&'a str, Hardware>;

pub fn slurm_conf(
    args: &Args,
    settings: &Settings,
    offers: &Offers,
    default_partition: Option<&str>,
) -> String {
    // Slurm takes the lightest nodes that fit, which leaves the large ones for the jobs that need them.
    // It takes those that are on before any that is off.
    // A site's own machines cost nothing more, so they come before a cloud's.
    let size = |node: &Node| {
        (
            !node.existing,
            node.gpus,
            offers[&*node.name].memory_mib,
            offers[&*node.name].cpus(),
        )
    };
    let sizes = Vec::from_iter(BTreeSet::from_iter(args.nodes.iter().map(size)));
    let nodes = args.nodes.iter().map(|node| {
        let offer = &offers[&*node.name];
        node_line(
            node,
            offer,
            1 + sizes.partition_point(|it| *it < size(node)),
        )
    });
    let shares = BTreeMap::from_iter(
        args.nodes
            .iter()
            .map(|node| (&*node.name, memory_per_cpu(node, &offers[&*node.name]))),
    );
    let partitions = args.partitions.iter().map(|partition| {
        let is_default = default_partition == Some(&partition.name);
        partition_line(partition, is_default, &shares, settings)
    });
    let (nodes, partitions): (String, String) = (nodes.collect(), partitions.collect());
    format!("{HEADER}{}\n{nodes}\n{partitions}", settings.join("\n"))
}

pub fn cgroup_conf(args: &Args, cgroups: Cgroups) -> String {
    let settings = Settings::of(cgroups.cgroup_settings());
    HEADER.to_owned() + &settings.with(&args.cgroup_config).join("\n")
}

/// `Shared` lets a job see what is mounted after its start, as by an automounter.
pub fn job_container_conf() -> String {
    format!("{HEADER}AutoBasePath=true\nBasePath={JOB_FOLDERS}\nShared=true\n")
}

pub fn gres_conf(args: &Args) -> String {
    HEADER.to_owned() + &String::from_iter(args.nodes.iter().map(gres::lines))
}

/// PMIx's server is outside the job, and shares files with it, so they cannot be in its private `/tmp`.
pub fn mpi_conf() -> String {
    format!("{HEADER}PMIxCliTmpDirBase=/var/tmp\n")
}

/// The package's own includes a folder, which cannot be served to configless nodes.
pub fn plugstack_conf(args: &Args) -> String {
    format!(
        "# Written by Muster from slurm_plugstack.\n{}\n",
        args.plugstack
    )
}

/// Its mark comes last, so that Lua's errors give the line numbers of the site's file.
pub fn job_submit_lua(args: &Args) -> Option<String> {
    Some(format!("{}\n{JOB_SUBMIT_MARK}", args.job_submit.as_ref()?))
}

fn node_line(node: &Node, offer: &Hardware, weight: usize) -> String {
    let theirs = Settings::default().with(&node.params);
    let line = Settings::of(json!({
        "NodeName": node.name,
        "NodeAddr": node.address,
        "CPUs": offer.cpus(),
        "Sockets": offer.sockets,
        "CoresPerSocket": offer.cores_per_socket,
        "ThreadsPerCore": offer.threads_per_core,
        "RealMemory": offer.memory_mib,
        "Gres": gres::summary(node),
        "Weight": weight,
        "Features": node.features.join(","),
        "State": node.pool.then_some("CLOUD"),
    }));
    let mut line = line.with(&node.params);
    line.set("Gres", json!(gres::summary(node)));
    line.set(
        "Features",
        json!([node.features.clone(), theirs.members("Features")].concat()),
    );
    line.join(" ")
}

fn memory_per_cpu(node: &Node, offer: &Hardware) -> u64 {
    let kept_back = Settings::default()
        .with(&node.params)
        .items("MemSpecLimit")
        .concat();
    offer
        .memory_mib
        .saturating_sub(kept_back.parse().unwrap_or(0))
        / u64::from(offer.cpus())
}

fn partition_line(
    partition: &Partition,
    is_default: bool,
    shares: &BTreeMap<&str, u64>,
    cluster: &Settings,
) -> String {
    let line = Settings::of(json!({
        "PartitionName": partition.name,
        "Nodes": hostlist::fold(&partition.nodes),
        "Default": is_default,
        "MaxTime": partition.maxtime,
    }));
    let mut line = line.with(&partition.params);
    let is_set = |name| line.has(name) || cluster.has(name);
    // Without a default, a job that names no memory takes a whole node's. Where memory is not
    // counted, that is what the site expects.
    let counts_memory =
        !cluster.has("SelectTypeParameters") || cluster.mentions("SelectTypeParameters", "memory");
    if counts_memory && !["DefMemPerCPU", "DefMemPerNode"].into_iter().any(is_set) {
        let members = partition
            .nodes
            .iter()
            .filter_map(|name| shares.get(&**name));
        let share = members.copied().min();
        // Above the site's ceiling, Slurm would give each job more CPUs, or refuse it.
        let ceilings = [&line, cluster].into_iter().flat_map(|settings| {
            [
                settings.items("MaxMemPerCPU"),
                settings.items("MaxMemPerNode"),
            ]
            .concat()
        });
        let ceilings = ceilings
            .filter_map(|it| it.parse().ok())
            .filter(|it| *it > 0);
        let share = share.map(|share| ceilings.fold(share, u64::min));
        line.set("DefMemPerCPU", json!(share));
    }
    line.join(" ")
}

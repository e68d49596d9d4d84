//! The `slurm_conf` module.

mod guard;
mod hardware;
mod install;
mod memory;
pub mod page;
pub mod programs;
mod proof;
mod render;
mod restore;
mod topology;
mod trial;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use muster_protocol::faults::Faults;
use muster_protocol::foreseen::Foreseen;
use muster_protocol::{Module, Task};
use muster_requests::slurm_conf::cgroups::{Cgroups, LEGACY_MOUNT};
use muster_requests::slurm_conf::defaults::{self, Cluster, PRIVATE_TMP};
use muster_requests::slurm_conf::settings::{self, Settings};
use muster_requests::slurm_conf::{Args, Files, JOB_SUBMIT, gres, overrides};
use muster_slurm::hostlist;
use muster_slurm::layout::Node;
use serde_json::Map;

use crate::system::host::machine;
use crate::system::slurm::queue;
use crate::system::slurm::written::{FOLDER, Written, in_use};
use guard::Losses;
use hardware::Measurements;
use memory::{Memory, Past};
use programs::PROGRAMS;
use render::Offers;

pub struct SlurmConf;

impl Module for SlurmConf {
    const NAME: &str = "slurm_conf";
    const EXAMPLES: &str = "
- name: Work out the configuration of one node
  muster.hpc.slurm_conf:
    cluster_name: hpc
    control_address: 10.0.0.2
    state_dir: /var/lib/state/slurm
    measurements_file: /var/lib/state/muster/hardware.json
    nodes: [{name: cpu-0, address: 10.0.0.3, vcpus: 8, ram_mib: 32768}]
    partitions: [{name: cpu, nodes: [cpu-0], default: true, maxtime: 2-0}]
    config: {MaxArraySize: 10000}
  register: slurm_files
";
    type Args = Args;
    type Output = Files;

    fn run(mut args: Args, task: &mut Task) -> Result<Files> {
        let old = in_use("slurm.conf");
        let old = Some(Written(&old)).filter(|it| !it.0.is_empty());
        args.private_tmp = private_tmp_in_force(args.private_tmp, old, task);
        let topology_conf = topology::text(&args);
        let cluster = Cluster {
            has_topology: topology_conf.is_some(),
            ..cluster_of(&args, &task.foreseen)
        };
        let defaults = cluster.defaults();
        let measurements = Measurements::read(&args.measurements_file)?;
        let measurements = measurements.updated(&args.nodes, &args.hardware);
        let offer = |node: &Node| {
            let own = args.reserved_memory_by_host.get(&node.name).copied();
            measurements.offer(node, cluster.in_container, own.or(args.reserved_memory))
        };
        let offers = Offers::from_iter(args.nodes.iter().map(|node| (&*node.name, offer(node))));
        check(&args, &defaults, &offers)?;

        let site = Settings::default().with(&args.config);
        let past = match old {
            Some(file) => Past::InUse(file),
            None if Path::new(&args.state_dir).join("clustername").exists() => Past::Rebuilt(&site),
            None => Past::Nothing,
        };
        let mut memory = Memory::read(&memory::path(&args), past)?;
        memory.choose_default(&args.partitions, &args.nodes);
        let held = programs::hold_back(
            &args.config,
            &mut memory.programs,
            &found_programs(&args, task),
        );
        let settings = overrides::merge(&defaults, &held.config);
        let default_partition = memory.default_partition.as_deref();
        let files = Files {
            slurm_conf: render::slurm_conf(&args, &settings, &offers, default_partition),
            cgroup_conf: render::cgroup_conf(&args, cluster.cgroups),
            job_container_conf: render::job_container_conf(),
            gres_conf: render::gres_conf(&args),
            mpi_conf: render::mpi_conf(),
            measurements: serde_json::to_string_pretty(&measurements)? + "\n",
            plugstack_conf: render::plugstack_conf(&args),
            job_submit_lua: render::job_submit_lua(&args),
            topology_conf,
            names_programs: !held.settings.is_empty()
                || !args.plugstack.trim().is_empty()
                || PROGRAMS.iter().any(|it| site.has(it.setting)),
            held_back: held.settings.into_iter().map(String::from).collect(),
        };
        if let Some(old) = old.filter(|_| !args.end_jobs) {
            Losses::between(old, Written(&files.slurm_conf)).check()?;
        }
        if let Some(unit) = &args.unit {
            install::run(&args, &files, &memory, unit, task)?;
        }
        Ok(files)
    }
}

fn cluster_of<'a>(args: &'a Args, foreseen: &Foreseen) -> Cluster<'a> {
    let in_container = machine::is_container();
    Cluster {
        name: &args.cluster_name,
        control_hostname: machine::hostname(),
        control_address: args.control_address.to_string(),
        state_dir: &args.state_dir,
        in_container,
        cgroups: detect_cgroups(in_container),
        nodes: &args.nodes,
        tracked: gres::tracked(&args.nodes, &Settings::default().with(&args.config)),
        has_topology: false,
        has_job_submit: args.job_submit.is_some(),
        enforces_accounts: args
            .accounts_file
            .as_ref()
            .is_some_and(|it| foreseen.exists(it)),
        private_tmp: args.private_tmp,
        mail_program: args.mail_program.as_deref(),
        pool_idle_time: args.pool_idle_time,
    }
}

/// The settings whose programs all nodes have.
fn found_programs(args: &Args, task: &mut Task) -> BTreeSet<&'static str> {
    let all = PROGRAMS.iter().map(|it| it.setting);
    let Some(missing) = &args.missing_programs else {
        // Whoever installs the returned text answers for its programs.
        return all.filter(|_| args.unit.is_none()).collect();
    };
    let lasting = args
        .nodes
        .iter()
        .filter(|node| !node.pool)
        .map(|node| &node.name);
    let unseen = hostlist::fold(lasting.filter(|name| !missing.contains_key(*name)));
    if !unseen.is_empty() {
        task.warn(format!(
            "Slurm's new prologs and other programs come into force with a site.yml that also configures {unseen}."
        ));
        return BTreeSet::new();
    }
    all.filter(|name| missing.values().all(|it| !it.contains(*name)))
        .collect()
}

fn check(args: &Args, defaults: &[defaults::Default], offers: &Offers) -> Result<()> {
    let mut faults = Faults::default();
    settings::check("slurm_config", &args.config, &mut faults);
    overrides::check(defaults, &args.config, &mut faults);
    let mpi = defaults.iter().filter(|it| it.name == "MpiDefault");
    let mpi = Settings::of(mpi.map(|it| (it.name, it.value.clone())).collect());
    trial::check_plugins(&mpi.with(&args.config), &mut faults);
    settings::check("slurm_cgroup_config", &args.cgroup_config, &mut faults);
    for partition in &args.partitions {
        let at = format!("the params of the partition {}", partition.name);
        settings::check(&at, &Map::from_iter(partition.params.clone()), &mut faults);
    }
    let job_submit = in_use(JOB_SUBMIT);
    if args.job_submit.is_some()
        && !job_submit.is_empty()
        && !job_submit.ends_with(render::JOB_SUBMIT_MARK)
    {
        faults.add(
            "slurm_scripts.job_submit",
            format!("control has a {FOLDER}/{JOB_SUBMIT} that Muster did not write, and would replace. Move that file into the environment, and name it here"),
        );
    }
    for (name, _) in offers.iter().filter(|(_, offer)| offer.memory_mib == 0) {
        faults.add(
            "slurm_reserved_memory",
            format!("it leaves {name} no memory for jobs; lower it"),
        );
    }
    faults.into_result(SlurmConf::NAME)
}

/// A job that began under the other setting could start no further step.
fn private_tmp_in_force(wanted: bool, old: Option<Written>, task: &mut Task) -> bool {
    let has = old.map_or(wanted, |it| it.values("JobContainerType") == [PRIVATE_TMP]);
    if has == wanted || !queue::running("change /tmp").is_ok_and(|it| !it.is_empty()) {
        return wanted;
    }
    task.warn("slurm_private_tmp takes effect with the first site.yml at which no job runs.");
    has
}

/// Containers all have their host's kernel, so control can speak for them.
fn detect_cgroups(in_container: bool) -> Cgroups {
    let controllers = fs::read_to_string("/sys/fs/cgroup/cgroup.controllers").unwrap_or_default();
    let has = |wanted| controllers.split_whitespace().any(|it| it == wanted);
    match () {
        _ if !in_container => Cgroups::Full,
        _ if Path::new(LEGACY_MOUNT).join("freezer").exists() => Cgroups::Legacy,
        _ if has("cpuset") && has("memory") => Cgroups::Full,
        _ => Cgroups::Unavailable,
    }
}

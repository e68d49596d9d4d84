//! The `slurm_conf` module.

mod cgroups;
mod defaults;
mod gres;
mod guard;
mod hardware;
mod install;
mod memory;
mod overrides;
pub mod page;
pub mod programs;
mod proof;
mod render;
pub mod settings;
mod trial;
pub mod written;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use muster_protocol::{Module, Task};
use muster_slurm::hostlist;
use muster_slurm::layout::{Node, Partition};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::faults::Faults;
use crate::system::machine::{self, Hardware};
use crate::system::queue;
use cgroups::Cgroups;
use defaults::{Cluster, PRIVATE_TMP};
use guard::Losses;
use hardware::Measurements;
use memory::{Memory, Past};
use programs::PROGRAMS;
use render::Offers;
use settings::Settings;
pub use trial::fill_folder;
use written::{FOLDER, Written};

pub struct SlurmConf;

/// Work out Slurm's configuration, and put it into force.
///
/// It runs on control. It fails when Slurm refuses a setting, or when a job would be lost. With `unit` it
/// installs the files and runs slurmctld; new settings must then work on a node too, or the old files are
/// put back. Without `unit` it only returns their text.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// Slurm's `ClusterName`.
    cluster_name: String,
    /// Where the nodes reach control.
    control_address: IpAddr,
    /// Slurm's `StateSaveLocation`.
    state_dir: String,
    /// The file that `measurements` was last stored in. `slurm.json` beside it keeps the default partition.
    measurements_file: PathBuf,
    /// All compute nodes.
    nodes: Vec<Node>,
    /// The partitions.
    partitions: Vec<Partition>,
    /// How many seconds a pool node is idle before Slurm lets it go. Default: for ever.
    pool_idle_time: Option<u32>,
    /// The file that `slurm_accounts` leaves while jobs are held to accounts and their limits.
    accounts_file: Option<PathBuf>,
    /// Give each job its own `/tmp` and `/dev/shm`. This changes only while no job runs.
    #[serde(default)]
    private_tmp: bool,
    /// The program that mails users. Default: Slurm's own choice.
    mail_program: Option<String>,
    /// What `node_facts` found, by host. Another node keeps its last measurement, or is judged by its flavor.
    #[serde(default)]
    hardware: BTreeMap<String, Hardware>,
    /// The MiB of each node that jobs cannot have. Default: 5%, and at least 256.
    reserved_memory: Option<u64>,
    /// Settings of `slurm.conf` that replace or join Muster's; null takes one away.
    #[serde(default)]
    config: Map<String, Value>,
    /// The same for `cgroup.conf`.
    #[serde(default)]
    cgroup_config: Map<String, Value>,
    /// The text of `plugstack.conf`.
    #[serde(default)]
    plugstack: String,
    /// The text of a drop-in file for slurmctld's unit.
    unit: Option<String>,
    /// The `missing` of `slurm_programs`, by host. With `unit`, a setting that names a new program stays as
    /// it was until every compute node outside the pool is listed here, and no host misses it.
    missing_programs: Option<BTreeMap<String, BTreeSet<String>>>,
    /// Go on although jobs may end.
    #[serde(default)]
    end_jobs: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Files {
    /// The text of `slurm.conf`.
    slurm_conf: String,
    /// The text of `cgroup.conf`.
    cgroup_conf: String,
    /// The text of `job_container.conf`.
    job_container_conf: String,
    /// The text of `gres.conf`.
    gres_conf: String,
    /// The text of `mpi.conf`.
    mpi_conf: String,
    /// The text to store in `measurements_file`.
    measurements: String,
    /// The text of `plugstack.conf`.
    plugstack_conf: String,
    /// The settings that stay as they were, until the nodes are seen to have their programs.
    held_back: Vec<&'static str>,
    /// Whether `slurm_programs` has anything to look for.
    names_programs: bool,
}

impl Files {
    /// By their names in Slurm's folder.
    fn in_folder(&self) -> [(&'static str, &str); 6] {
        [
            ("plugstack.conf", &self.plugstack_conf),
            ("cgroup.conf", &self.cgroup_conf),
            ("job_container.conf", &self.job_container_conf),
            ("gres.conf", &self.gres_conf),
            ("mpi.conf", &self.mpi_conf),
            ("slurm.conf", &self.slurm_conf),
        ]
    }

    /// Whether more than nodes and partitions differs from the files in use.
    fn has_new_settings(&self) -> bool {
        let settings = Written(&self.slurm_conf).settings();
        !settings.eq(Written(&in_use("slurm.conf")).settings())
            || self.cgroup_conf != in_use("cgroup.conf")
            || self.plugstack_conf != in_use("plugstack.conf")
    }
}

/// Empty when there is no such file.
fn in_use(name: &str) -> String {
    fs::read_to_string(Path::new(FOLDER).join(name)).unwrap_or_default()
}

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
        let cluster = args.cluster();
        let defaults = cluster.defaults();
        let measurements = Measurements::read(&args.measurements_file)?;
        let measurements = measurements.updated(&args.nodes, &args.hardware);
        let offer = |node| measurements.offer(node, cluster.in_container, args.reserved_memory);
        let offers = Offers::from_iter(args.nodes.iter().map(|node| (&*node.name, offer(node))));
        check(&args, &defaults, &offers)?;

        let site = Settings::default().with(&args.config);
        let past = match old {
            Some(file) => Past::InUse(file),
            None if Path::new(&args.state_dir).join("clustername").exists() => Past::Rebuilt(&site),
            None => Past::Nothing,
        };
        let mut memory = Memory::read(&args.memory_file(), past)?;
        memory.choose_default(&args.partitions, &args.nodes);
        let held = programs::hold_back(
            &args.config,
            &mut memory.programs,
            &args.found_programs(task),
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
            names_programs: !held.settings.is_empty()
                || !args.plugstack.trim().is_empty()
                || PROGRAMS.iter().any(|it| site.has(it.setting)),
            held_back: held.settings,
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

impl Args {
    fn cluster(&self) -> Cluster<'_> {
        let in_container = machine::is_container();
        Cluster {
            name: &self.cluster_name,
            control_hostname: machine::hostname(),
            control_address: self.control_address.to_string(),
            state_dir: &self.state_dir,
            in_container,
            cgroups: Cgroups::detect(in_container),
            nodes: &self.nodes,
            enforces_accounts: self.accounts_file.as_ref().is_some_and(|it| it.exists()),
            private_tmp: self.private_tmp,
            mail_program: self.mail_program.as_deref(),
            pool_idle_time: self.pool_idle_time,
        }
    }

    fn memory_file(&self) -> PathBuf {
        self.measurements_file.with_file_name("slurm.json")
    }

    /// The settings whose programs all nodes have.
    fn found_programs(&self, task: &mut Task) -> BTreeSet<&'static str> {
        let all = PROGRAMS.iter().map(|it| it.setting);
        let Some(missing) = &self.missing_programs else {
            // Whoever installs the returned text answers for its programs.
            return all.filter(|_| self.unit.is_none()).collect();
        };
        let lasting = self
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
}

fn check(args: &Args, defaults: &[defaults::Default], offers: &Offers) -> Result<()> {
    let mut faults = Faults::default();
    settings::check("slurm_config", &args.config, &mut faults);
    overrides::check(defaults, &args.config, &mut faults);
    trial::check_plugins(&Settings::default().with(&args.config), &mut faults);
    settings::check("slurm_cgroup_config", &args.cgroup_config, &mut faults);
    for partition in &args.partitions {
        let at = format!("the params of the partition {}", partition.name);
        settings::check(&at, &Map::from_iter(partition.params.clone()), &mut faults);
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

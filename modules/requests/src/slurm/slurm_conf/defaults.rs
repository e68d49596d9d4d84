//! Muster's settings of `slurm.conf`: each value, its reason, and what a site's value may do to it.

use muster_slurm::layout::Node;
use muster_slurm::{agent, hostlist};
use serde_json::{Value, json};

use super::cgroups::Cgroups;
use super::gres;

pub const PRIVATE_TMP: &str = "job_container/tmpfs";
pub const TREE: &str = "topology/tree";
pub const TASK_PROLOG: &str = "/usr/local/libexec/muster-task-prolog";
/// The service `mail` installs it.
pub const MAIL_PROGRAM: &str = "/usr/local/libexec/muster-mail";

/// What the defaults depend on.
pub struct Cluster<'a> {
    pub name: &'a str,
    /// slurmctld starts only where the host's own name is the one in its configuration.
    pub control_hostname: String,
    pub control_address: String,
    pub state_dir: &'a str,
    pub in_container: bool,
    pub cgroups: Cgroups,
    pub nodes: &'a [Node],
    /// The resources that Slurm is to count beside its own.
    pub tracked: Vec<String>,
    pub enforces_accounts: bool,
    pub has_job_submit: bool,
    pub has_topology: bool,
    pub private_tmp: bool,
    pub mail_program: Option<&'a str>,
    pub pool_idle_time: Option<u32>,
}

/// What a site's value does to one of Muster's.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Replaces,
    /// It replaces Muster's, which cannot be taken away.
    ReplacesOnly,
    /// Muster's members are added back.
    Joins,
    /// This member is added back.
    Keeps(&'static str),
    /// Muster's program stays, and runs the site's.
    Runs,
    /// Another value is refused.
    Refused,
    /// Slurm's own default, which is not written. Another value is refused.
    Assumed,
}

/// The clusters that have a setting.
#[derive(Clone, Copy, PartialEq)]
pub enum When {
    Always,
    Containers,
    Accounts,
    PrivateTmp,
    Tracked,
    Gres,
    JobSubmit,
    Topology,
    Mail,
    Pool,
}

pub struct Default {
    pub name: &'static str,
    pub value: Value,
    pub when: When,
    pub rule: Rule,
    pub reason: &'static str,
}

impl Cluster<'_> {
    pub fn defaults(&self) -> Vec<Default> {
        let applies = |default: &Default| match default.when {
            When::Always => true,
            When::Containers => self.in_container,
            When::Accounts => self.enforces_accounts,
            When::PrivateTmp => self.private_tmp,
            When::Tracked => !self.tracked.is_empty(),
            When::Gres => !gres::kinds(self.nodes).is_empty(),
            When::JobSubmit => self.has_job_submit,
            When::Topology => self.has_topology,
            When::Mail => self.mail_program.is_some(),
            When::Pool => self.nodes.iter().any(|node| node.pool),
        };
        self.table().into_iter().filter(applies).collect()
    }

    /// A name that stands twice gets the members of both rows.
    #[rustfmt::skip]
    pub fn table(&self) -> Vec<Default> {
        use {Rule::*, When::*};
        let row = |name, value: Value, when, rule, reason| Default { name, value, when, rule, reason };
        let (tracking, tasks, gathering) = self.cgroups.plugins();
        let lasting = hostlist::fold(self.nodes.iter().filter(|node| !node.pool).map(|node| &node.name));
        vec![
            row("ClusterName", json!(self.name), Always, Refused,
                "The accounts and the job history are stored under `cluster_name`."),
            row("SlurmctldHost", json!(format!("{}({})", self.control_hostname, self.control_address)), Always, Refused,
                "The host in the group `control` runs the only controller."),
            row("SlurmctldPort", json!(6817), Always, Assumed,
                "The nodes fetch their configuration from this port."),
            row("SlurmctldParameters", json!("enable_configless"), Always, Joins,
                "The nodes have no `slurm.conf` of their own, and fetch control's."),
            row("SlurmdParameters", json!("config_overrides"), Containers, Joins,
                "A container would report its host's hardware."),
            row("SlurmUser", json!("slurm"), Always, Refused,
                "This account runs the controller and owns its files."),
            row("SlurmdUser", json!("root"), Always, Assumed,
                "Only root can start the jobs of all users."),
            row("AuthType", json!("auth/munge"), Always, Assumed,
                "Munge's is the only key that the nodes and slurmdbd have."),
            row("CredType", json!("cred/munge"), Always, Assumed,
                "Munge's is the only key that the nodes have."),
            row("StateSaveLocation", json!(self.state_dir), Always, Refused,
                "On the state volume the queue outlives a rebuild of control, and is in each backup."),
            row("SlurmdSpoolDir", json!("/var/lib/slurm/slurmd"), Always, Replaces,
                "It is the same on every distribution."),
            row("SlurmctldPidFile", json!("/run/slurmctld/slurmctld.pid"), Always, Replaces,
                "The account `slurm` can write there."),
            row("SlurmdPidFile", json!("/run/slurm/slurmd.pid"), Always, Replaces,
                "It is in the service's own folder."),
            row("SlurmctldLogFile", json!("/var/log/slurm/slurmctld.log"), Always, Replaces,
                "The logs in this folder are rotated."),
            row("SlurmdLogFile", json!("/var/log/slurm/slurmd.log"), Always, Replaces,
                "The logs in this folder are rotated."),
            row("AccountingStorageType", json!("accounting_storage/slurmdbd"), Always, Refused,
                "The accounts, the guests' limits and the job history are in slurmdbd."),
            row("AccountingStorageHost", json!(self.control_address), Always, Refused,
                "slurmdbd runs on control."),
            row("AccountingStoragePort", json!(6819), Always, Assumed,
                "slurmdbd listens on this port."),
            row("AccountingStorageEnforce", json!("associations,limits,qos,safe"), Accounts, Joins,
                "Only members use an account, and limits hold. With `safe`, a budget keeps jobs from starting, and ends none."),
            row("AccountingStorageTRES", json!(self.tracked.join(",")), Tracked, Joins,
                "GPUs, each of their types, the nodes' other resources and `Licenses` count in the job history and can be limited."),
            row("GresTypes", json!(gres::kinds(self.nodes).join(",")), Gres, Joins,
                "The nodes' lines name these resources."),
            row("JobSubmitPlugins", json!("lua"), JobSubmit, Joins,
                "It runs the site's `job_submit`, and refuses a job that is over its budget."),
            row("PriorityType", json!("priority/multifactor"), Always, Replaces,
                "Queued jobs are ordered by the next three weights."),
            row("PriorityWeightFairshare", json!(100_000), Always, Replaces,
                "The account, and then the user, that has lately used less of its share goes first."),
            row("PriorityWeightQOS", json!(100_000), Always, Replaces,
                "The `Priority` of a QoS counts, as a part of the highest."),
            row("PriorityWeightAge", json!(10_000), Always, Replaces,
                "Among equals, the job that has waited longer goes first."),
            row("JobContainerType", json!(PRIVATE_TMP), PrivateTmp, Replaces,
                "Each job has its own `/tmp` and `/dev/shm`."),
            row("SelectType", json!("select/cons_tres"), Always, Replaces,
                "Jobs share nodes."),
            row("SelectTypeParameters", json!("CR_Core_Memory"), Always, Replaces,
                "No two jobs get the same core or memory."),
            row("TopologyPlugin", json!(TREE), Topology, Replaces,
                "A job gets nodes that are close to each other. `topology/default` switches that off."),
            row("MpiDefault", json!("pmix"), Always, Replaces,
                "With `pmi2`, Open MPI starts each rank as a world of its own, and the job still succeeds."),
            row("PrologFlags", json!("Contain,X11"), Always, Keeps("Contain"),
                "An ssh session and the private `/tmp` need a step of the job to join. `srun --x11` works."),
            row("TaskProlog", json!(TASK_PROLOG), Always, Replaces,
                "It replaces the variables that name the login session, such as `XDG_RUNTIME_DIR`. A site's own can call it."),
            row("PropagateResourceLimitsExcept", json!("MEMLOCK,NOFILE,NPROC,CPU,AS"), Always, Replaces,
                "These limits of a login shell would break RDMA and large jobs."),
            row("HealthCheckProgram", json!("/usr/local/libexec/muster-health"), Always, Runs,
                "It drains a node that fails a health check."),
            row("HealthCheckInterval", json!(30), Always, Replaces,
                "The check is cheap, and few jobs start on a sick node."),
            row("MailProg", json!(self.mail_program), Mail, Replaces,
                "It sends jobs' mail through the site's server."),
            row("ReturnToService", json!(2), Always, Replaces,
                "A node that was down returns by itself when it has booted."),
            row("GroupUpdateTime", json!(60), Always, Replaces,
                "A new job has its user's groups as they were a minute ago at most, and not ten."),
            row("RebootProgram", json!("/usr/sbin/reboot"), Always, Replaces,
                "`scontrol reboot` works."),
            row("ProctrackType", json!(tracking), Always, Replaces,
                "No process outlives its job. In containers it depends on the host's cgroups, as the next two do."),
            row("TaskPlugin", json!(tasks), Always, Replaces,
                "A job is confined to its cores, memory and devices."),
            row("JobAcctGatherType", json!(gathering), Always, Replaces,
                "`sacct` shows the memory and processor time that a job used."),
            row("SlurmctldParameters", json!("power_save_interval=2"), Pool, Joins,
                "A job does not wait long for its nodes to be asked for."),
            row("SchedulerParameters", json!("batch_sched_delay=1"), Pool, Joins,
                "A new batch job is looked at within a second, and not within three, so its nodes are asked for sooner."),
            row("ResumeProgram", json!(agent::RESUME_PROGRAM), Pool, ReplacesOnly,
                "It makes the agent look at once. Without one, Slurm starts no pool node."),
            row("SuspendProgram", json!(agent::SUSPEND_PROGRAM), Pool, ReplacesOnly,
                "It makes the agent look at once. Without one, Slurm stops no pool node."),
            row("PrologSlurmctld", json!(agent::PROLOG_PROGRAM), Pool, Joins,
                "A job starts when its nodes are up; by itself Slurm looks for them every 30 s."),
            row("ResumeTimeout", json!(agent::LAUNCH_LIMIT), Pool, Replaces,
                "The agent judges each launch, so Slurm need not give up first."),
            row("SuspendTimeout", json!(5), Pool, Replaces,
                "The agent starts no server before the last one has gone."),
            row("SuspendTime", self.pool_idle_time.map_or(json!("INFINITE"), |it| json!(it)), Pool, ReplacesOnly,
                "It is `cluster_pool_idle_time`. Without it, Slurm starts no pool node."),
            row("SuspendExcNodes", json!(lasting), Pool, Joins,
                "The nodes outside the pool are never powered off."),
            row("ResumeRate", json!(0), Pool, Replaces,
                "A job's nodes are asked for together."),
            row("SuspendRate", json!(0), Pool, Replaces,
                "No idle server waits for its turn to be deleted."),
        ]
    }
}

/// The settings that have one value in every cluster.
pub fn of_every_cluster() -> Vec<Default> {
    let [one, other] =
        [("a", Cgroups::Full), ("b", Cgroups::Unavailable)].map(|(text, cgroups)| {
            let cluster = Cluster {
                name: text,
                control_hostname: text.into(),
                control_address: text.into(),
                state_dir: text,
                in_container: false,
                cgroups,
                nodes: &[],
                tracked: Vec::new(),
                enforces_accounts: false,
                has_job_submit: false,
                has_topology: false,
                private_tmp: false,
                mail_program: None,
                pool_idle_time: None,
            };
            cluster.defaults()
        });
    let alike = one
        .into_iter()
        .zip(other)
        .filter(|(one, other)| one.value == other.value);
    alike.map(|(one, _)| one).collect()
}

//! Puts the files into force on control.

use std::fs::OpenOptions;
use std::path::Path;

use anyhow::{Context, Result};
use muster_protocol::change::Verb;
use muster_protocol::{Program, Task};
use muster_requests::node_service::{self, Directory, File, Mode, Notify, Unit};
use muster_requests::slurm_conf::{Args, Files, JOB_SUBMIT, TOPOLOGY};

use super::memory::{self, Memory};
use super::proof::Witnesses;
use super::render::{HEADER, JOB_SUBMIT_MARK};
use super::{restore, trial};
use crate::system::host::{machine, owners};
use crate::system::service::{Prepared, Stops};
use crate::system::slurm::resources;
use crate::system::slurm::running_jobs::CONTROLLER_UNIT;
use crate::system::slurm::sacctmgr::Sacctmgr;
use crate::system::slurm::written::{FOLDER, Written, in_use};

const RELOAD_CONF: &str = "/etc/muster/slurm-reload.conf";

pub fn run(args: &Args, files: &Files, memory: &Memory, unit: &str, task: &mut Task) -> Result<()> {
    // In check mode a new control may not have Slurm yet.
    let has_slurm = owners::access("slurm", None, 0).is_ok();
    if !has_slurm && task.check_mode {
        task.record(Verb::Write.of(format_args!("{FOLDER}/slurm.conf")));
        task.mark_partial();
        return Ok(());
    }
    let has_new_settings = has_new_settings(files);
    if files.slurm_conf != in_use("slurm.conf") {
        trial::parse(files)?;
    }
    if has_new_settings && !in_use("slurm.conf").is_empty() {
        trial::start_controller(files, &machine::hostname())?;
    }
    let mut witnesses = Witnesses::default();
    if has_new_settings && !task.check_mode {
        let written = Written(&files.slurm_conf);
        give_log_file(written)?;
        let counted = written
            .values("AccountingStorageTRES")
            .into_iter()
            .flat_map(|it| it.split(','));
        resources::add(&Sacctmgr::on_control(&args.cluster_name)?, counted)?;
        witnesses = Witnesses::choose(args);
    }
    let state = Path::new(&args.state_dir);
    let restored = restore::Args {
        state_dir: state.parent().unwrap_or(state),
        slurm_conf: &files.slurm_conf,
        files: &files.in_folder(),
    };
    restore::finish(&restored, task)?;
    let service = service(args, files, memory, unit)?;
    let is_edit = files
        .in_folder()
        .iter()
        .any(|(name, text)| **text != in_use(name));
    let started = (is_edit && !in_use("slurm.conf").is_empty())
        .then(invocation)
        .transpose()?;
    let prove = || {
        // A reload sends the files to the nodes, and a start does not.
        if started.is_some() && started != Some(invocation()?) {
            Program::new("systemctl")
                .args(["reload", "slurmctld"])
                .run()?;
        }
        witnesses.prove(files)
    };
    let outcome = Prepared::new(service, Stops::AreHarmful, task)?.apply_and_prove(task, &prove);
    if outcome.is_err() {
        witnesses.end_new_drains();
    }
    outcome.map(drop)
}

/// It differs after each start of the unit.
fn invocation() -> Result<String> {
    Program::new("systemctl")
        .args(["show", "--property=InvocationID", "slurmctld"])
        .run()
}

fn service(args: &Args, files: &Files, memory: &Memory, unit: &str) -> Result<node_service::Args> {
    let file = |path: &Path, text: &str, notify| File {
        notify,
        ..File::new(path, text, 0o644)
    };
    let memory = serde_json::to_string_pretty(memory)? + "\n";
    let reload_conf = format!(
        "# Written by Muster, for a reload, which can take longer than other requests may.\n\
         ClusterName={}\nSlurmctldHost=localhost\nMessageTimeout=900\n",
        args.cluster_name
    );
    let own = [
        file(
            &args.measurements_file,
            &files.measurements,
            Notify::Nothing,
        ),
        file(&memory::path(args), &memory, Notify::Nothing),
        file(RELOAD_CONF.as_ref(), &reload_conf, Notify::Nothing),
        file(CONTROLLER_UNIT.as_ref(), unit, Notify::Restart),
    ];
    let stale = [
        (
            JOB_SUBMIT,
            files.job_submit_lua.is_none() && in_use(JOB_SUBMIT).ends_with(JOB_SUBMIT_MARK),
        ),
        (
            TOPOLOGY,
            files.topology_conf.is_none() && in_use(TOPOLOGY).starts_with(HEADER),
        ),
    ];
    let stale = stale
        .into_iter()
        .filter(|(_, is_stale)| *is_stale)
        .map(|(name, _)| File {
            notify: Notify::Reload,
            ..File::absent(Path::new(FOLDER).join(name))
        });
    let slurms = (files.in_folder().into_iter())
        .map(|(name, text)| file(&Path::new(FOLDER).join(name), text, Notify::Reload));
    Ok(node_service::Args {
        name: "slurmctld".into(),
        directories: vec![Directory {
            path: args.state_dir.clone().into(),
            owner: "slurm".into(),
            group: None,
            mode: Some(Mode(0o700)),
        }],
        files: own.into_iter().chain(slurms).chain(stale).collect(),
        units: vec![Unit::started("slurmctld")],
        ..Default::default()
    })
}

/// slurmctld is not root, so it cannot make a log in a folder such as `/var/log`.
fn give_log_file(file: Written) -> Result<()> {
    let paths = ["SlurmctldLogFile", "SlurmSchedLogFile"]
        .into_iter()
        .flat_map(|name| file.values(name));
    for path in paths
        .map(Path::new)
        .filter(|it| it.is_absolute() && !it.exists())
    {
        let make = || {
            std::fs::create_dir_all(path.parent().unwrap_or(path))?;
            let log = OpenOptions::new().append(true).create(true).open(path)?;
            anyhow::Ok(owners::access("slurm", None, 0o600)?.apply(&log)?)
        };
        make().with_context(|| format!("cannot make the log {}", path.display()))?;
    }
    Ok(())
}

/// Whether more than nodes and partitions differs from the files in use.
fn has_new_settings(files: &Files) -> bool {
    let settings = Written(&files.slurm_conf).settings();
    !settings.eq(Written(&in_use("slurm.conf")).settings())
        || files.cgroup_conf != in_use("cgroup.conf")
        || files.plugstack_conf != in_use("plugstack.conf")
        || (files.job_submit_lua.as_ref()).is_some_and(|it| *it != in_use(JOB_SUBMIT))
}

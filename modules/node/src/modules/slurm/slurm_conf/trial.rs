//! Tries new files on Slurm's own programs before they are installed, so also in check mode.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result};
use muster_protocol::failure::Failure;
use muster_protocol::faults::Faults;
use muster_requests::slurm_conf::Files;
use muster_requests::slurm_conf::settings::Settings;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::system::slurm::stage::Stage;
use crate::system::slurm::written::{FOLDER, in_use};

/// The plugins that slurmctld never loads, each with the start of its file's name.
const OTHERS_PLUGINS: [(&str, &str); 4] = [
    ("MpiDefault", "mpi"),
    ("TaskPlugin", "task"),
    ("ProctrackType", "proctrack"),
    ("CliFilterPlugins", "cli_filter"),
];

/// A setting whose name has one of these reaches outside the trial controller, or needs the database.
const LEFT_OUT: [&str; 16] = [
    "accounting",
    "tres",
    "jobcomp",
    "logfile",
    "schedlog",
    "syslog",
    "pidfile",
    "prog",
    "logslurmctld",
    "suspend",
    "resume",
    "statesave",
    "slurmuser",
    "slurmctldhost",
    "slurmctldaddr",
    "authalt",
];

fn refusal(stage: &Stage, said: &str) -> anyhow::Error {
    let said = said.replace(&*stage.folder().to_string_lossy(), FOLDER);
    Failure::input(format!(
        "Slurm refuses the new settings, so nothing was changed. \
             Mend slurm_config, slurm_cgroup_config, slurm_scripts, node_slurm_params or cluster_partitions:\n{}",
        said.trim()
    ))
}

/// A plugin that is missing would fail every `srun`, or stop slurmd at its next start.
pub fn check_plugins(settings: &Settings, faults: &mut Faults) {
    let mut folders = Vec::from_iter(
        settings
            .items("PluginDir")
            .join(":")
            .split(':')
            .map(PathBuf::from),
    );
    let debians = ["slurm-wlm", "slurm"]
        .map(|it| format!("/usr/lib/{}-linux-gnu/{it}", std::env::consts::ARCH).into());
    folders.extend(debians.into_iter().chain(["/usr/lib64/slurm".into()]));
    let files = folders
        .iter()
        .filter_map(|it| fs::read_dir(it).ok())
        .flatten()
        .flatten();
    let files = Vec::from_iter(files.filter_map(|it| it.file_name().into_string().ok()));
    for (name, kind) in OTHERS_PLUGINS {
        let mut there = Vec::from_iter(files.iter().filter_map(|file| {
            file.strip_prefix(kind)?
                .strip_prefix('_')?
                .strip_suffix(".so")
        }));
        there.sort();
        for member in settings.members(name).iter().filter(|_| !there.is_empty()) {
            let plugin = member.strip_prefix(&format!("{kind}/")).unwrap_or(member);
            if !there.contains(&plugin) && !["none", "openmpi"].contains(&plugin) {
                let there = there.join(", ");
                let way_out = match plugin {
                    "pmix" => "srun would start each rank of Open MPI as a world of its own. Set it to none, and have users start MPI programs with mpirun".into(),
                    _ => format!("name one of {there}"),
                };
                faults.add(
                    format!("slurm_config.{name}"),
                    format!("this Slurm has no plugin {member}; {way_out}"),
                );
            }
        }
    }
}

pub fn parse(files: &Files) -> Result<()> {
    let stage = Stage::temporary(&files.in_folder())?;
    let verdict = stage
        .program("scontrol")
        .args(["show", "hostnames", "any"])
        .output()?;
    match verdict.status.success() {
        true => Ok(()),
        false => Err(refusal(&stage, &String::from_utf8_lossy(&verdict.stderr))),
    }
}

/// Starts a second slurmctld, with no network, no database and no jobs. It loads the plugins and reads their files.
pub fn start_controller(files: &Files, hostname: &str) -> Result<()> {
    let stage = Stage::temporary(&files.in_folder())?;
    let Some(complaints) = complaints_of_controller(&stage, hostname)? else {
        return Ok(());
    };
    // If the files that work fail here too, the trial shows nothing.
    let known_good = Stage::temporary(&[("slurm.conf", &in_use("slurm.conf"))])?;
    match complaints_of_controller(&known_good, hostname)? {
        Some(_) => Ok(()),
        None => Err(refusal(&stage, &complaints)),
    }
}

fn complaints_of_controller(stage: &Stage, hostname: &str) -> Result<Option<String>> {
    let state = TempDir::new()?;
    let own = [
        ("SlurmctldHost", format!("{hostname}(127.0.0.1)")),
        ("SlurmUser", "root".into()),
        ("PartitionName", "trial Default=YES".into()),
    ];
    stage.isolate(state.path(), &own, |name, line| {
        let stays = !LEFT_OUT.iter().any(|part| name.contains(part));
        stays.then(|| line.replace(" State=CLOUD", ""))
    })?;
    // The resolver wants an address other than 127.0.0.1.
    let script = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec slurmctld -D";
    let limited = stage.program("timeout").args(["--kill-after=5", "60"]);
    let mut command = limited
        .args(["unshare", "--net", "sh", "-c", script])
        .into_command();
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut controller = command.spawn().context("cannot try slurmctld")?;
    let log = BufReader::new(controller.stderr.take().context("its log is no pipe")?);
    let mut complaints = Vec::new();
    for line in log.lines().map_while(Result::ok) {
        // It loads its last plugins before it heeds the signal.
        if line.contains("Running as primary controller") {
            kill_process(Pid::from_child(&controller), Signal::TERM)?;
        }
        complaints.extend((line.contains("error:") || line.contains("fatal:")).then_some(line));
    }
    let has_failed = controller.wait()?.code() == Some(1);
    Ok(has_failed.then(|| complaints[complaints.len().saturating_sub(4)..].join("\n")))
}

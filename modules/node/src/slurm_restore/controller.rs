//! A slurmctld that has the restored state, and that can start no job. No slurmd knows its port, it reaches
//! none, its partitions are down, and it runs none of the site's programs.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use muster_protocol::Program;

use crate::slurm_conf;

const UNIT: &str = "muster-restore";
const FOLDER: &str = "/run/muster-restore";
const START_LIMIT: Duration = Duration::from_secs(300);
const PROGRAMS: [&str; 9] = [
    "EpilogSlurmctld",
    "PrologSlurmctld",
    "ResumeFailProgram",
    "ResumeProgram",
    "ResvEpilog",
    "ResvProlog",
    "SlurmctldPrimaryOffProg",
    "SlurmctldPrimaryOnProg",
    "SuspendProgram",
];

pub struct Controller;

impl Controller {
    /// The work of one that a killed run has left is thrown away.
    pub fn stop_any() {
        Program::new("systemctl").args(["stop", UNIT]).output().ok();
        fs::remove_dir_all(FOLDER).ok();
    }

    pub fn start(
        slurm_conf: &str,
        files: &[(&str, &str)],
        state: &Path,
        first_job_id: u64,
    ) -> Result<Self> {
        let (controller, folder) = (Self, Path::new(FOLDER));
        let port = TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0))?
            .local_addr()?
            .port();
        fs::create_dir(folder)?;
        slurm_conf::fill_folder(folder, files)?;
        let isolated = isolate(slurm_conf, state, port, first_job_id);
        fs::write(folder.join("slurm.conf"), isolated)?;
        (Program::new("chown")
            .args(["--recursive", "slurm:", FOLDER])
            .arg(state))
        .run()?;
        let unit = [&format!("--unit={UNIT}"), "--collect", "--uid=slurm"];
        let daemon = [
            "/usr/sbin/slurmctld",
            "-D",
            "-f",
            &format!("{FOLDER}/slurm.conf"),
        ];
        Program::new("systemd-run").args(unit).args(daemon).run()?;
        let started = Instant::now();
        while controller.command("scontrol").arg("ping").run().is_err() {
            let is_active = Program::new("systemctl")
                .args(["is-active", UNIT])
                .run()
                .is_ok();
            if !is_active || started.elapsed() > START_LIMIT {
                let log = ["--unit", UNIT, "--lines=15", "--output=cat"];
                let log = Program::new("journalctl")
                    .args(log)
                    .run()
                    .unwrap_or_default();
                bail!("slurmctld does not start with the backup's state. Its log ends:\n{log}");
            }
            sleep(Duration::from_millis(200));
        }
        Ok(controller)
    }

    /// One of Slurm's commands, which talks to this controller.
    pub fn command(&self, name: &str) -> Program {
        Program::new(name).env("SLURM_CONF", format!("{FOLDER}/slurm.conf"))
    }

    /// It saves its state as it ends.
    pub fn stop(self) -> Result<()> {
        let stopped = Program::new("systemctl").args(["stop", UNIT]).run();
        stopped.map(drop).context("slurmctld does not stop")
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        Self::stop_any();
    }
}

/// Slurm's keys have no case.
pub fn value_of<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let (name, value) = line.split_once('=')?;
    name.trim()
        .eq_ignore_ascii_case(key)
        .then_some(value.trim())
}

fn isolate(slurm_conf: &str, state: &Path, port: u16, first_job_id: u64) -> String {
    let mut own = vec![
        ("StateSaveLocation", state.display().to_string()),
        ("SlurmctldPort", port.to_string()),
        // Nothing listens there.
        ("SlurmdPort", "1".into()),
        ("SlurmctldPidFile", format!("{FOLDER}/slurmctld.pid")),
        ("FirstJobId", first_job_id.to_string()),
        ("MailProg", "/bin/true".into()),
    ];
    let is_set = |key: &&str| slurm_conf.lines().any(|line| value_of(line, key).is_some());
    // Without its programs, Slurm would forget which pool nodes are off.
    own.extend((PROGRAMS.into_iter().filter(is_set)).map(|key| (key, "/bin/true".into())));
    // A site's job_submit may refuse a hold.
    let left_out = Vec::from_iter(own.iter().map(|(key, _)| *key).chain(["JobSubmitPlugins"]));
    let kept = (slurm_conf.lines())
        .filter(|line| left_out.iter().all(|key| value_of(line, key).is_none()))
        .map(|line| match value_of(line, "PartitionName") {
            Some(_) => format!("{line} State=DOWN\n"),
            None => format!("{line}\n"),
        });
    let own = own.iter().map(|(key, value)| format!("{key}={value}\n"));
    own.chain(kept).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_can_neither_reach_a_node_nor_start_one() {
        let real = "slurmctldport=7000\nSlurmdPort=7001\nResumeProgram=/launch\nJobSubmitPlugins=lua\n\
                    NodeName=a CPUs=2\nPartitionName=cpu Nodes=a State=UP\n";
        assert_eq!(
            isolate(real, Path::new("/copy"), 40000, 9),
            "StateSaveLocation=/copy\nSlurmctldPort=40000\nSlurmdPort=1\n\
             SlurmctldPidFile=/run/muster-restore/slurmctld.pid\nFirstJobId=9\nMailProg=/bin/true\n\
             ResumeProgram=/bin/true\nNodeName=a CPUs=2\nPartitionName=cpu Nodes=a State=UP State=DOWN\n"
        );
    }
}

//! A slurmctld that has the restored state, and that can start no job. No slurmd knows its port, it reaches
//! none, its partitions are down, and it runs none of the site's programs.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use muster_protocol::Program;

use crate::system::slurm::stage::Stage;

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

pub struct Controller(Stage);

impl Controller {
    /// The work of one that a killed run has left is thrown away.
    pub fn stop_any() {
        Program::new("systemctl").args(["stop", UNIT]).output().ok();
        fs::remove_dir_all(FOLDER).ok();
    }

    pub fn start(files: &[(&str, &str)], state: &Path, first_job_id: u64) -> Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::UNSPECIFIED, 0))?
            .local_addr()?
            .port();
        fs::create_dir(FOLDER)?;
        let controller = Self(Stage::at(Path::new(FOLDER), files)?);
        isolate(&controller.0, state, port, first_job_id)?;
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
        self.0.program(name)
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

fn isolate(stage: &Stage, state: &Path, port: u16, first_job_id: u64) -> Result<()> {
    let own = [
        ("SlurmctldPort", port.to_string()),
        // Nothing listens there.
        ("SlurmdPort", "1".into()),
        ("FirstJobId", first_job_id.to_string()),
        ("MailProg", "/bin/true".into()),
    ];
    stage.isolate(state, &own, |name, line| match name {
        // A site's job_submit may refuse a hold.
        "jobsubmitplugins" => None,
        "partitionname" => Some(format!("{line} State=DOWN")),
        // Without its programs, Slurm would forget which pool nodes are off.
        _ if PROGRAMS.iter().any(|it| it.eq_ignore_ascii_case(name)) => {
            Some(format!("{name}=/bin/true"))
        }
        _ => Some(line.to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_can_neither_reach_a_node_nor_start_one() {
        let real = "slurmctldport=7000\nSlurmdPort=7001\nResumeProgram=/launch\nJobSubmitPlugins=lua\n\
                    NodeName=a CPUs=2\nPartitionName=cpu Nodes=a State=UP\n";
        let stage = Stage::temporary(&[("slurm.conf", real)]).unwrap();
        isolate(&stage, Path::new("/copy"), 40000, 9).unwrap();
        let isolated = fs::read_to_string(stage.slurm_conf()).unwrap();
        assert_eq!(
            isolated.replace(stage.folder().to_str().unwrap(), ""),
            "StateSaveLocation=/copy\nSlurmctldPidFile=/slurmctld.pid\nSlurmctldPort=40000\nSlurmdPort=1\n\
             FirstJobId=9\nMailProg=/bin/true\nresumeprogram=/bin/true\n\
             NodeName=a CPUs=2\nPartitionName=cpu Nodes=a State=UP State=DOWN\n"
        );
    }
}

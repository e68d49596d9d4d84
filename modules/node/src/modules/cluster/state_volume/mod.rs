//! The `state_volume` module.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use muster_protocol::failure::Failure;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_service::{self, File, Unit};
use muster_requests::state_volume::Args;
use muster_requests::text::is_plain;
use muster_slurm::state_volume::{self, Condition, RESERVE_FILE, ROOM_FOR_RESERVE, Space};

use crate::system::host::machine;
use crate::system::service;

const UNIT: &str = "muster-reserve";
const SCRIPT: &str = "/usr/local/libexec/muster-reserve";
/// While it exists, the services that store metrics and logs do not start.
const IS_LOW: &str = "/run/muster-state-volume-low";

pub struct StateVolume;

impl Module for StateVolume {
    const NAME: &str = "state_volume";
    const EXAMPLES: &str = r#"
- name: Keep room for Slurm
  muster.hpc.state_volume:
    path: "{{ muster_cluster.state_dir }}"
  run_once: true
  delegate_to: "{{ muster_cluster.control }}"
"#;
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let path = &args.path;
        ensure!(
            path.starts_with('/') && is_plain(path, "/-_."),
            Failure::input(
                "path: use an absolute path of letters, digits, dots, hyphens and underscores"
            )
        );
        let mut condition = measure(path)?;
        if let Condition::Usable(space) = condition
            && !args.only_check
        {
            keep_reserve(path, space, task)?;
            condition = measure(path)?;
        }
        match condition.problem(&machine::hostname(), path) {
            Some(problem) if args.only_check && condition.takes_writes() => task.warn(problem),
            Some(problem) => bail!(problem),
            None => {}
        }
        Ok(Nothing {})
    }
}

fn measure(path: &str) -> Result<Condition> {
    let [program, arguments @ ..] = state_volume::measure(path);
    Condition::parse(&Program::new(program).args(arguments).run()?)
}

fn keep_reserve(path: &str, space: Space, task: &mut Task) -> Result<()> {
    let arguments = [
        format!("{}", Path::new(path).join(RESERVE_FILE).display()),
        space.reserve().to_string(),
        (space.reserve() * ROOM_FOR_RESERVE).to_string(),
        IS_LOW.to_owned(),
    ];
    let unit = format!(
        "# Written by Muster.\n[Unit]\nDescription=Keep room for Slurm on the state volume\n\
         [Service]\nExecStart={SCRIPT} always {}\nRestart=always\nRestartSec=5\n[Install]\nWantedBy=multi-user.target\n",
        arguments.join(" ")
    );
    let waits = |writer| {
        File::new(
            format!("/etc/systemd/system/{writer}.service.d/{UNIT}.conf"),
            format!("# Written by Muster.\n[Unit]\nConditionPathExists=!{IS_LOW}\n"),
            0o644,
        )
    };
    let service = node_service::Args {
        name: "state_reserve".into(),
        files: vec![
            // Only root may read it, since whoever can open it can hold its lock.
            File::new(
                SCRIPT,
                concat!("#!/bin/bash\n", include_str!("reserve.sh")),
                0o700,
            ),
            File::new(format!("/etc/systemd/system/{UNIT}.service"), unit, 0o644),
            waits("prometheus"),
            waits("rsyslog"),
        ],
        units: vec![Unit::started(UNIT)],
        ..Default::default()
    };
    service::converge(service, task)?;
    if !task.check_mode {
        // The volume may just have grown, and the roles that follow start those services.
        Program::new(SCRIPT).arg("once").args(arguments).run()?;
    }
    Ok(())
}

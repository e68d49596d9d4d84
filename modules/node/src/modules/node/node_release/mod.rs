//! The `node_release` module.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::drift::GATE;
use muster_requests::node_release::Args;
use muster_requests::{
    basic_users, etc_hosts, nfs_exports, node_retire, node_shares, node_volumes,
};

use super::node_retire::NodeRetire;
use super::node_shares::NodeShares;
use super::node_volumes::NodeVolumes;
use crate::modules::cluster::basic_users::BasicUsers;
use crate::modules::cluster::basic_users::memory::Memory;
use crate::modules::cluster::etc_hosts::EtcHosts;
use crate::modules::cluster::nfs_exports::NfsExports;
use crate::system::host::takeover::{self, Account, ORIGINALS};
use crate::system::slurm::running_jobs::Guard;

const SCRIPT: &str = include_str!("release.sh");

pub struct NodeRelease;

impl Module for NodeRelease {
    const NAME: &str = "node_release";
    const EXAMPLES: &str = "
- name: Take Muster off the machine
  muster.hpc.node_release:
    cluster: hpc (id hpc)
    control: head
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let Some(record) = takeover::record_of(&args.cluster)? else {
            return Ok(Nothing {});
        };
        ensure!(
            record.control == args.control,
            "its control is {}, so it belongs to another cluster of this name; take it out of this inventory",
            record.control
        );
        let (guard, end_jobs) = (Guard::of_node(args.end_jobs), true);
        guard.check("release the machine")?;
        task.record(Verb::SwitchOff.of(format!("the cluster {}", args.cluster)));
        if task.check_mode {
            return Ok(Nothing {});
        }
        guard.clear_the_way(task);
        let own_name = record.own_name.unwrap_or_default();
        let script = |part| {
            Program::new("bash")
                .args(["-c", SCRIPT, "release", part, ORIGINALS, GATE, &own_name])
                .run()
        };
        let homes = takeover::homes().into();
        script("stop")?;
        NodeRetire::run(
            node_retire::Args {
                end_jobs,
                ..Default::default()
            },
            task,
        )?;
        give_back(&record.accounts)?;
        let nobody = basic_users::Args {
            manage_homes: false,
            exclusive: true,
            homes,
            ..Default::default()
        };
        // Its advice is for a list that has lost a user by mistake.
        BasicUsers::run(nobody, &mut Task::default())?;
        NodeShares::run(
            node_shares::Args {
                end_jobs,
                ..Default::default()
            },
            task,
        )?;
        NfsExports::run(
            nfs_exports::Args {
                end_jobs,
                ..Default::default()
            },
            task,
        )?;
        NodeVolumes::run(
            node_volumes::Args {
                end_jobs,
                ..Default::default()
            },
            task,
        )?;
        EtcHosts::run(etc_hosts::Args::default(), task)?;
        script("remove")?;
        // The record goes last, so that a release which was cut off is finished by the next.
        fs::remove_file(takeover::file().path).context("cannot delete its record")?;
        fs::remove_dir_all(ORIGINALS).ok();
        Ok(Nothing {})
    }
}

/// The cluster forgets them, and so does not lock them.
fn give_back(accounts: &BTreeMap<String, Account>) -> Result<()> {
    let mut memory = Memory::read()?;
    for (name, Account { home, shell }) in accounts {
        if memory.users.remove(name).is_some() {
            Program::new("usermod")
                .args(["--home", home, "--shell", shell, "--", name])
                .run()?;
        }
    }
    memory.write()
}

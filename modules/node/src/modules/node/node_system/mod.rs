//! The `node_system` module.

mod additions;
mod command;
mod dnf;
mod firewalld;
mod selinux_mode;
mod selinux_policy;

use anyhow::{Result, ensure};
use muster_protocol::failure::Failure;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Task};
use muster_requests::Request;
use muster_requests::node_facts::Kin;
use muster_requests::node_system::{Args, SelinuxMode, check};

use crate::system::host::{family, selinux};
use crate::system::packages::{self, auto_updates};
use additions::Additions;
use command::{Command, ask, lists};

pub struct NodeSystem;

impl Module for NodeSystem {
    const NAME: &str = "node_system";
    const EXAMPLES: &str = "
- name: Let users log in with homes on NFS
  muster.hpc.node_system:
    booleans: [use_nfs_home_dirs]
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let has_selinux = selinux::is_in_use();
        if has_selinux {
            Faults::of(&args, check).into_result(Args::MODULE)?;
        }
        ensure!(
            args.selinux != Some(SelinuxMode::Enforcing) || has_selinux,
            Failure::input(
                "system_selinux is `enforcing`, but this node runs without SELinux. Use an image of Rocky Linux or \
                 AlmaLinux that has it on, or unset system_selinux for this host"
            )
        );
        auto_updates::limit(task)?;
        match family::kin() {
            Kin::Debian => {}
            Kin::Enterprise => prepare_enterprise_linux(&args, task)?,
        }
        Ok(Nothing {})
    }
}

fn prepare_enterprise_linux(args: &Args, task: &mut Task) -> Result<()> {
    if packages::install(&args.packages, task)? && task.check_mode {
        task.mark_partial();
        return Ok(());
    }
    let earlier = match args.takes_back {
        true => Additions::read()?,
        false => Additions::default(),
    };
    let mut added = earlier.clone();
    let mut commands = dnf::plan(args)?;
    if selinux::is_enabled() {
        commands.extend(selinux_policy::plan(args, &mut added)?);
        commands.extend(selinux_mode::plan(args.selinux, &mut added)?);
    }
    if firewalld::is_running() {
        commands.extend(firewalld::plan(args, &mut added)?);
    }
    commands.extend(args.auth_profile.as_deref().and_then(choose_profile));

    let keeps_record = args.takes_back && !task.check_mode && added != earlier;
    if keeps_record {
        earlier.on_the_way_to(&added).write()?;
    }
    commands.into_iter().try_for_each(|it| it.run(task))?;
    if keeps_record {
        added.write()?;
    }
    Ok(())
}

fn choose_profile(profile: &str) -> Option<Command> {
    let current = ask(&["authselect", "current", "--raw"]).unwrap_or_default();
    (!lists(&current, profile))
        .then(|| Command::new("authselect", ["authselect", "select", "--force", profile]))
}

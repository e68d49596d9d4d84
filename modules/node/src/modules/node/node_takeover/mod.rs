//! The `node_takeover` module.

mod found;
mod refusals;

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::faults::Faults;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_takeover::Args;
use muster_slurm::hostlist;

use super::node_volumes;
use crate::system::host::takeover::{self, ORIGINALS, Record};
use crate::system::mounts::devices;

const MUNGE_KEY: &str = "/etc/munge/munge.key";
const CLUSTERS_HOST_KEY: &str = "/etc/ssh/muster_host_key";
const SLURM: &str = "/etc/slurm";
const REPLACED: [&str; 5] = [
    MUNGE_KEY,
    SLURM,
    "/etc/chrony/chrony.conf",
    "/etc/chrony.conf",
    "/etc/pam.d/sshd",
];

pub struct NodeTakeover;

impl Module for NodeTakeover {
    const NAME: &str = "node_takeover";
    const EXAMPLES: &str = "
- name: See what a cluster would take over
  muster.hpc.node_takeover:
    cluster: hpc (id hpc)
    host: node1
    fqdn: node1.example.org
    address: 192.0.2.11
    control: head
    file_server: head
    homes: /cluster/home
  check_mode: true
";
    type Args = Args;
    type Output = Nothing;

    fn run(args: Args, task: &mut Task) -> Result<Nothing> {
        let before = takeover::record_of(&args.cluster)?;
        ensure!(
            before.is_some() || !Path::new(CLUSTERS_HOST_KEY).exists(),
            "it is a node that Muster has made for another cluster; take it out of this inventory"
        );
        Faults::of(&args, refusals::check).into_result(Self::NAME)?;
        let (mut record, mut taken) = match &before {
            Some(record) => (
                refusals::check_unmoved(record, &args).map(|()| record.clone())?,
                Vec::new(),
            ),
            None => (first_record(&args), found::of_new_machine(&args)?),
        };
        for device in args.volumes.iter().flat_map(|it| &it.device) {
            if node_volumes::is_blank(&devices::of_volume(device)?)? {
                taken.push(format!("{device}, which is blank and is formatted"));
            }
        }
        for (name, account) in found::accounts(&args.users)? {
            record.accounts.entry(name).or_insert_with_key(|name| {
                taken.push(format!("the account {name}, whose files stay in {} when it gets its home in the cluster", account.home));
                account
            });
        }
        record.machines = &(&record.machines - &args.released) | &args.machines;
        warn_of_unreleased(&record, &args, task);
        let changes = Vec::from_iter(taken.iter().map(|it| Verb::TakeOver.of(it)));
        changes.iter().try_for_each(|it| task.permit(it))?;
        changes.into_iter().for_each(|it| task.record(it));
        if before
            .as_ref()
            .is_some_and(|it| it.machines != record.machines)
        {
            task.record(Verb::Update.of("the list of the machines"));
        }
        if before.is_none() && !task.check_mode {
            keep_originals()?;
        }
        if before.as_ref() != Some(&record) && !task.check_mode {
            takeover::file().write(&record)?;
        }
        Ok(Nothing {})
    }
}

fn first_record(args: &Args) -> Record {
    Record {
        cluster: args.cluster.clone(),
        control: args.control.clone(),
        file_server: args.file_server.clone(),
        own_name: found::own_name(&args.host),
        ..Default::default()
    }
}

fn warn_of_unreleased(record: &Record, args: &Args, task: &mut Task) {
    let left = hostlist::fold(record.machines.difference(&args.machines));
    if !left.is_empty() {
        task.warn(format!(
            "The cluster's key is still on {left}, which the inventory no longer has. Put each into the group released, and run site.yml \
             and adhoc/release.yml. For one that is gone for good, site.yml alone will do."
        ));
    }
}

fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|it| it.file_name().to_string_lossy().into_owned())
        .collect()
}

fn keep_originals() -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(ORIGINALS)?;
    for path in REPLACED.into_iter().filter(|it| Path::new(it).exists()) {
        Program::new("cp")
            .args(["--archive", "--parents", "--", path, ORIGINALS])
            .run()?;
    }
    Ok(())
}

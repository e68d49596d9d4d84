//! The quotas of one XFS file system, through `xfs_quota`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use muster_protocol::change::Verb;
use muster_protocol::failure::Failure;
use muster_protocol::{Program, Task};
use muster_requests::node_quotas::{HOMES_OPTION, PROJECTS_OPTION};

use crate::system::mounts;
use crate::system::slurm::running_jobs::Guard;
use crate::system::systemd::{self, Status};

#[derive(Clone, Copy)]
pub enum Kind {
    Users,
    Projects,
}

pub struct Quotas<'a> {
    pub path: &'a str,
    pub kind: Kind,
}

impl Quotas<'_> {
    fn words(&self) -> (&'static str, &'static str) {
        match self.kind {
            Kind::Users => ("-u", HOMES_OPTION),
            Kind::Projects => ("-p", PROJECTS_OPTION),
        }
    }

    pub fn are_on(&self) -> Result<bool> {
        Ok(mounts::mounted_at(self.path)?
            .is_some_and(|it| it.options.iter().any(|option| option == self.words().1)))
    }

    /// XFS starts to count only when it is mounted afresh. NFS clients wait meanwhile, and lose nothing.
    pub fn switch_on(&self, guard: Guard, task: &mut Task) -> Result<()> {
        let path = self.path;
        // In check mode, a new volume has yet to be mounted.
        let Some(mounted) =
            mounts::mounted_at(path)?.filter(|_| !self.are_on().unwrap_or_default())
        else {
            return Ok(());
        };
        ensure!(
            mounted.kind == "xfs",
            Failure::input(format!(
                "Quotas need XFS, and {path} has {}; take its quotas out of the inventory.",
                mounted.kind
            ))
        );
        guard.check(&format!("mount {path} anew"))?;
        let change = Verb::Unmount.of(format_args!("{path} for a moment, to switch its quotas on"));
        task.permit(&change)?;
        if task.check_mode {
            return Ok(());
        }
        guard.clear_the_way(task);
        let listed = Program::new("findmnt")
            .args([
                "--list",
                "--noheadings",
                "--output=TARGET",
                "--source",
                &mounted.source,
            ])
            .run()?;
        let others = listed.lines().filter(|it| *it != path);
        let targets = Vec::from_iter([path].into_iter().chain(others));
        let is_served = Status::of("nfs-server")?.is_running();
        let server = |verb| {
            is_served
                .then(|| systemd::systemctl(verb).arg("nfs-server").run())
                .transpose()
        };
        server("stop")?;
        let unmounted = Program::new("umount").args(targets.iter().rev()).run();
        for target in targets
            .iter()
            .filter(|it| mounts::source_at(it).is_ok_and(|source| source.is_none()))
        {
            Program::new("mount").arg(target).run()?;
        }
        server("start")?;
        systemd::forget();
        let advice = || {
            format!(
                "cannot switch the quotas of {path} on. End what uses it on this node, or reboot the node, and run again"
            )
        };
        unmounted.with_context(advice)?;
        ensure!(self.are_on()?, advice());
        task.record(change);
        Ok(())
    }

    /// The limit in KiB of each id that has files or a limit. That of the id 0 is for every id that has none.
    pub fn limits(&self) -> Result<BTreeMap<u32, u64>> {
        if !self.are_on()? {
            return Ok(BTreeMap::new());
        }
        let report = self.run(format!("report {} -b -N -n\n", self.words().0))?;
        let limits = report.lines().filter_map(|line| {
            let mut words = line.split_whitespace();
            Some((
                words.next()?.strip_prefix('#')?.parse().ok()?,
                words.nth(2)?.parse().ok()?,
            ))
        });
        Ok(limits.collect())
    }

    pub fn set(&self, limits: &BTreeMap<u32, u64>) -> Result<()> {
        let line = |(id, kib): (&u32, &u64)| match id {
            0 => format!("limit {} bhard={kib}k -d\n", self.words().0),
            id => format!("limit {} bhard={kib}k {id}\n", self.words().0),
        };
        self.run(limits.iter().map(line).collect())?;
        // xfs_quota succeeds although a command has failed.
        let found = self.limits()?;
        let is_set = |(id, kib): (&u32, &u64)| found.get(id).unwrap_or(&0) == kib;
        ensure!(
            limits.iter().all(is_set),
            "xfs_quota has not set all quotas of {}",
            self.path
        );
        Ok(())
    }

    /// All that is in the folder, now or later, then counts for that id.
    pub fn assign(&self, folder: &str, id: u32) -> Result<()> {
        ensure!(
            std::path::Path::new(folder).is_dir(),
            "there is no {folder} yet; run the role basic_users first"
        );
        self.run(format!("project -s -p {folder} {id}\n")).map(drop)
    }

    fn run(&self, commands: String) -> Result<String> {
        // Without a newline after its prompt, a report's first line would be lost.
        let printed = Program::new("xfs_quota")
            .args(["-x", self.path])
            .input(commands)
            .run()?;
        Ok(printed.replace("xfs_quota> ", "\n"))
    }
}

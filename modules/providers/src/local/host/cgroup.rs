//! A node's cgroups. Its processes are found, limited and ended through them.
//!
//! ```text
//! muster-ID.service/supervisor     Muster's supervisor
//! muster-ID.service/node           nspawn, and the node below it
//! ```

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_planner::observed::ServerId;
use rustix::mount::{MountFlags, mount, mount_bind};
use rustix::process::{Pid, Signal, kill_process};

const UNIFIED: &str = "/sys/fs/cgroup";

/// Slurm refuses cgroup v2 on a host that has v1 hierarchies, so there it gets a subtree of each of
/// these. Not `memory`: leaving that hierarchy's cgroup would escape the host's own limit.
const LEGACY_CONTROLLERS: [&str; 4] = ["freezer", "cpuset", "devices", "cpuacct"];

pub fn host_runs_systemd() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

pub fn unit(id: &ServerId) -> String {
    format!("muster-{id}.service")
}

/// Seen through a private mount namespace in which /sys/fs/cgroup is pure cgroup v2.
pub struct Cgroups {
    pub top: PathBuf,
    /// Each v1 controller, with the node's folder in its hierarchy.
    pub legacy: Vec<(&'static str, PathBuf)>,
}

impl Cgroups {
    /// `scratch` is an empty folder that keeps the v1 hierarchies within reach.
    pub fn mount(id: &ServerId, under_systemd: bool, scratch: &Path) -> Result<Self> {
        let mounts = fs::read_to_string("/proc/self/mounts")?;
        let mount_point = |kind: &str, option: &str| {
            mounts
                .lines()
                .find_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
                    [_, path, is, options, ..]
                        if is == kind && options.split(',').any(|it| it == option) =>
                    {
                        Some(path.to_owned())
                    }
                    _ => None,
                })
        };
        let mut legacy = Vec::new();
        for controller in LEGACY_CONTROLLERS {
            if let Some(hierarchy) = mount_point("cgroup", controller) {
                let kept = scratch.join(controller);
                fs::create_dir_all(&kept)?;
                mount_bind(hierarchy, &kept)?;
                legacy.push((controller, kept.join(format!("muster-{id}"))));
            }
        }
        // A fresh mount would reset the flags of the host's own, so it is the last resort.
        match mount_point("cgroup2", "rw") {
            Some(host) if host == UNIFIED => Ok(()),
            Some(host) => mount_bind(host, UNIFIED),
            None => mount("cgroup2", UNIFIED, "cgroup2", MountFlags::empty(), None),
        }
        .context("cannot mount cgroup v2")?;
        let parent = Path::new(UNIFIED).join(if under_systemd { "system.slice" } else { "" });
        Ok(Self {
            top: parent.join(unit(id)),
            legacy,
        })
    }

    pub fn node(&self) -> PathBuf {
        self.top.join("node")
    }

    /// Moves this process in. On cgroup v1 the node inherits its place.
    pub fn enter(&self) -> Result<()> {
        for (controller, folder) in &self.legacy {
            fs::create_dir_all(folder)?;
            for file in ["cpuset.cpus", "cpuset.mems"]
                .iter()
                .filter(|_| *controller == "cpuset")
            {
                fs::write(folder.join(file), fs::read(folder.with_file_name(file))?)?;
            }
            fs::write(folder.join("cgroup.procs"), "0")?;
        }
        fs::create_dir_all(self.top.join("supervisor"))?;
        fs::write(self.top.join("supervisor/cgroup.procs"), "0")?;
        if self.top.parent() == Some(Path::new(UNIFIED)) {
            delegate(Path::new(UNIFIED))?;
        }
        delegate(&self.top)
    }

    /// Empties the node's cgroups for a boot, and limits its memory where cgroup v2 has that controller.
    pub fn reset_node(&self, ram_mib: u64) -> Result<()> {
        remove(&self.node())?;
        for (_, folder) in &self.legacy {
            children(folder)
                .iter()
                .try_for_each(|child| remove(child))?;
        }
        fs::create_dir(self.node())?;
        let limit = self.node().join("memory.max");
        if limit.exists() {
            fs::write(limit, (ram_mib << 20).to_string())?;
        }
        Ok(())
    }

    /// The node's systemd.
    pub fn init(&self) -> Option<Pid> {
        processes(&self.node().join("payload/init.scope"))
            .into_iter()
            .min_by_key(|pid| !is_first_in_namespace(*pid))
    }

    pub fn remove_all(&self) -> Result<()> {
        self.legacy
            .iter()
            .try_for_each(|(_, folder)| remove(folder))?;
        remove(&self.top)
    }
}

/// A controller that the host keeps to itself is simply missing below.
fn delegate(folder: &Path) -> Result<()> {
    for controller in fs::read_to_string(folder.join("cgroup.controllers"))?.split_whitespace() {
        if ["cpu", "cpuset", "memory", "pids"].contains(&controller) {
            fs::write(
                folder.join("cgroup.subtree_control"),
                format!("+{controller}"),
            )
            .ok();
        }
    }
    Ok(())
}

fn is_first_in_namespace(pid: Pid) -> bool {
    let status =
        fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).unwrap_or_default();
    status
        .lines()
        .any(|line| line.starts_with("NSpid:") && line.ends_with("\t1"))
}

pub fn is_populated(folder: &Path) -> bool {
    fs::read_to_string(folder.join("cgroup.events"))
        .is_ok_and(|events| events.contains("populated 1"))
}

pub fn kill(folder: &Path) {
    for pid in processes(folder) {
        kill_process(pid, Signal::KILL).ok();
    }
    children(folder).iter().for_each(|child| kill(child));
}

fn processes(folder: &Path) -> Vec<Pid> {
    let listed = fs::read_to_string(folder.join("cgroup.procs")).unwrap_or_default();
    listed
        .lines()
        .filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
        .collect()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect()
}

fn remove(folder: &Path) -> Result<()> {
    children(folder)
        .iter()
        .try_for_each(|child| remove(child))?;
    match fs::remove_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot remove the cgroup {}", folder.display())),
    }
}

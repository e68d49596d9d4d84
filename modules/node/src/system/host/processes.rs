//! The node's processes.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};

/// It may end at any moment, and then has no name and no owner.
pub struct Process(Pid);

pub fn all() -> Result<impl Iterator<Item = Process>> {
    let entries = fs::read_dir("/proc")
        .context("cannot list the processes")?
        .flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    Ok(ids.map(Process))
}

/// A user can give any name to a process of their own.
pub fn of_root() -> impl Iterator<Item = Process> {
    all()
        .into_iter()
        .flatten()
        .filter(|process| process.uid() == Some(0))
}

impl Process {
    pub fn id(&self) -> i32 {
        self.0.as_raw_nonzero().get()
    }

    pub fn path(&self, file: &str) -> PathBuf {
        format!("/proc/{}/{file}", self.id()).into()
    }

    /// The process chooses its name, which need not be UTF-8.
    pub fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(file)).unwrap_or_default()).into_owned()
    }

    /// Its first 15 characters.
    pub fn name(&self) -> String {
        self.read("comm").trim_end().to_owned()
    }

    /// `None` when it has ended.
    pub fn uid(&self) -> Option<u32> {
        let status = self.read("status");
        let field = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()
        };
        let has_ended = field("State:")? == "Z" && field("Threads:")? == "1";
        field("Uid:").filter(|_| !has_ended)?.parse().ok()
    }

    /// With the pidfd held, the id cannot come to mean another process after `is_meant` has looked at it.
    pub fn signal_if(&self, signal: Signal, is_meant: impl Fn(&Self) -> bool) {
        let handle = pidfd_open(self.0, PidfdFlags::empty());
        if is_meant(self) {
            match handle {
                Ok(handle) => pidfd_send_signal(handle, signal).ok(),
                Err(_) => kill_process(self.0, signal).ok(),
            };
        }
    }
}

//! The system's own processes.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};

/// It may end at any moment, and then has no name.
pub struct Process(Pid);

/// A user can give any name to a process of their own.
pub fn of_root() -> impl Iterator<Item = Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    ids.map(Process)
        .filter(|process| process.read("status").contains("\nUid:\t0\t"))
}

impl Process {
    pub fn path(&self, file: &str) -> PathBuf {
        format!("/proc/{}/{file}", self.0.as_raw_nonzero()).into()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap_or_default()
    }

    /// Its first 15 characters.
    pub fn name(&self) -> String {
        self.read("comm").trim_end().to_owned()
    }

    pub fn terminate(&self) {
        kill_process(self.0, Signal::TERM).ok();
    }
}

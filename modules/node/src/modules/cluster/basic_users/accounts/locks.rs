//! The locks that `useradd`, `passwd` and `vipw` take.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// As long as lckpwdf(3) waits.
const PATIENCE: Duration = Duration::from_secs(15);

/// Released when it is dropped.
pub struct AccountLocks {
    lock_files: Vec<String>,
    _lckpwdf: File,
}

impl AccountLocks {
    pub fn take(files: [&str; 4]) -> Result<Self> {
        let mut locks = Self {
            lock_files: Vec::new(),
            _lckpwdf: lock_whole_file("/etc/.pwd.lock")?,
        };
        for file in files {
            let path = format!("{file}.lock");
            wait_for(&path, || create_lock_file(&path))?;
            locks.lock_files.push(path);
        }
        Ok(locks)
    }
}

impl Drop for AccountLocks {
    fn drop(&mut self) {
        for path in &self.lock_files {
            // One that stays names a dead process, so the next taker removes it.
            fs::remove_file(path).ok();
        }
    }
}

/// The lock of lckpwdf(3), but tied to the open file, so that a forked child holds it too.
pub fn lock_whole_file(path: &str) -> Result<File> {
    let file = private_file(path).with_context(|| format!("cannot open {path}"))?;
    wait_for(path, || {
        // SAFETY: all zeros is a valid `flock`, and both it and the descriptor outlive the call.
        let status = unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            lock.l_type = libc::F_WRLCK as libc::c_short;
            libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock)
        };
        match io::Error::last_os_error() {
            _ if status == 0 => Ok(true),
            error if error.kind() == ErrorKind::WouldBlock => Ok(false),
            error => Err(error),
        }
    })?;
    Ok(file)
}

fn private_file(path: &str) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600).open(path)
}

/// The lock appears with the pid already in it: the shadow tools never clear an empty one.
fn create_lock_file(path: &str) -> io::Result<bool> {
    if is_stale(path) {
        fs::remove_file(path)?;
    }
    let draft = format!("{path}.muster");
    fs::remove_file(&draft).ok();
    private_file(&draft)?.write_all(format!("{}\0", std::process::id()).as_bytes())?;
    let linked = fs::hard_link(&draft, path);
    fs::remove_file(&draft)?;
    match linked {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|()| true),
    }
}

fn is_stale(path: &str) -> bool {
    let Ok(text) = fs::read_to_string(path) else {
        return false;
    };
    let pid = text.trim_end_matches(['\0', '\n']).parse().ok();
    match pid.filter(|pid| *pid > 0).and_then(Pid::from_raw) {
        Some(pid) => pid == rustix::process::getpid() || test_kill_process(pid) == Err(Errno::SRCH),
        // A power cut can leave it empty.
        None => text.is_empty(),
    }
}

fn wait_for(path: &str, mut attempt: impl FnMut() -> io::Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !attempt().with_context(|| format!("cannot lock {path}"))? {
        if start.elapsed() > PATIENCE {
            bail!(
                "another program has held {path} for {} seconds; run again when it has finished",
                PATIENCE.as_secs()
            );
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

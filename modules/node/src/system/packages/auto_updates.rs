//! The distribution's automatic updates. They leave alone what jobs run on, and give way to a run.

use std::fs::{self, File};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_requests::node_facts::Kin;
use rustix::process::Signal;

use crate::system::files::file::{self, Access, Staged};
use crate::system::host::family;
use crate::system::host::processes::{self, Process};
use crate::system::systemd;

/// Globs of package names, in both families. Only `update_packages.yml` and a new image change these.
const KEPT_BACK: [&[&str]; 7] = [
    // Slurm and munge
    &["*slurm*", "sackd", "sview", "munge*", "libmunge*"],
    // MPI
    &[
        "*openmpi*",
        "*mpich*",
        "mvapich*",
        "mpi-default*",
        "libpmi*",
        "pmix*",
        "*prrte*",
        "*hwloc*",
        "*-ohpc",
    ],
    // The fabric under it
    &[
        "ucx*",
        "libucx*",
        "libucc*",
        "libfabric*",
        "libpsm*",
        "rdma-core*",
        "*ibverbs*",
        "librdmacm*",
    ],
    // The database
    &["*mariadb*", "mysql*", "galera*"],
    // Shared file systems
    &[
        "nfs-*",
        "libnfsidmap*",
        "rpcbind",
        "autofs*",
        "cvmfs*",
        "ceph*",
        "libceph*",
        "librados*",
        "*lustre*",
    ],
    // The kernel
    &[
        "linux-*",
        "kernel*",
        "kmod-*",
        "*dkms",
        "firmware-*",
        "*microcode*",
    ],
    // Drivers
    &[
        "*nvidia*", "*cuda*", "libnccl*", "amdgpu*", "rocm*", "mlnx*", "doca*",
    ],
];

const HEADER: &str =
    "Written by Muster. update_packages.yml upgrades and restarts these, in order.";
const DNF_AUTOMATIC: &str = "/etc/dnf/automatic.conf";
/// apt's daily job holds it from its start to its end.
const DAILY_LOCK: &str = "/var/lib/apt/daily_lock";
/// Its time is that of the last run's start.
const RUN_STAMP: &str = "/run/muster-run";
/// After it, apt's own wait for its locks begins.
const STOP_LIMIT: Duration = Duration::from_secs(600);

/// A run that a timer starts waits until Muster has been away for an hour, and at most for six.
const WAIT_FOR_RUN: &str = r#"#!/bin/sh
# Written by Muster. Delays automatic updates while a run may need apt.
[ -n "$TRIGGER_UNIT" ] || exit 0
for _ in $(seq 360); do
  [ -n "$(find "$1" -mmin -60 2>/dev/null)" ] || break
  sleep 60
done
"#;

fn globs() -> impl Iterator<Item = &'static str> {
    KEPT_BACK.into_iter().flatten().copied()
}

/// The path, text and mode of each file that limits them.
fn files() -> Vec<(String, String, u32)> {
    match family::kin() {
        Kin::Debian => apt_files(),
        Kin::Enterprise => {
            // The package brings the file, and dnf-automatic reads no other.
            let found = fs::read_to_string(DNF_AUTOMATIC).ok();
            Vec::from_iter(found.map(|text| (DNF_AUTOMATIC.into(), with_excludes(&text), 0o644)))
        }
    }
}

fn apt_files() -> Vec<(String, String, u32)> {
    let patterns = globs().map(|glob| {
        // It matches from a name's start, and is much faster for a pattern with no star.
        let start = glob
            .strip_suffix('*')
            .map_or(format!("{glob}$"), String::from);
        format!("  \"{}\";\n", start.replace('*', ".*"))
    });
    let apt = format!(
        "// {HEADER}\nUnattended-Upgrade::Package-Blacklist {{\n{}}};\nUnattended-Upgrade::Automatic-Reboot \"false\";\n",
        String::from_iter(patterns)
    );
    let needrestart = format!(
        "# {HEADER}\n$nrconf{{override_rc}}{{qr(^(slurm|sackd|munge|mariadb|nfs|rpc|autofs|nvidia|muster-))}} = 0;\n"
    );
    let waiter = "/usr/local/libexec/muster-wait-for-run";
    let drop_in = |unit| {
        let text = format!("# Written by Muster.\n[Service]\nExecStartPre=-{waiter} {RUN_STAMP}\n");
        let path = format!("/etc/systemd/system/{unit}.service.d/muster.conf");
        (path, text, 0o644)
    };
    vec![
        ("/etc/apt/apt.conf.d/99muster-updates".into(), apt, 0o644),
        (
            "/etc/needrestart/conf.d/muster.conf".into(),
            needrestart,
            0o644,
        ),
        (waiter.into(), WAIT_FOR_RUN.into(), 0o755),
        drop_in("apt-daily"),
        drop_in("apt-daily-upgrade"),
    ]
}

/// Adds to `excludepkgs` in the section `[base]`, and keeps the rest.
fn with_excludes(text: &str) -> String {
    let mut lines = Vec::from_iter(text.lines().map(String::from));
    let base = lines.iter().position(|line| line.trim() == "[base]");
    let start = 1 + base.unwrap_or_else(|| {
        lines.push("[base]".into());
        lines.len() - 1
    });
    let mut section = lines[start..]
        .iter()
        .take_while(|line| !line.starts_with('['));
    let is_excludes = |line: &String| {
        let key = line.split('=').next().unwrap_or_default();
        ["exclude", "excludepkgs"].contains(&key.trim())
    };
    let at = section.position(is_excludes).map(|offset| start + offset);
    let line = match at {
        Some(at) => &mut lines[at],
        None => {
            lines.insert(start, "excludepkgs =".into());
            &mut lines[start]
        }
    };
    for glob in globs() {
        if !line.split([' ', ',', '=']).any(|word| word == glob) {
            *line += &format!(" {glob}");
        }
    }
    lines.join("\n") + "\n"
}

fn outdated_files() -> Vec<(String, String, u32)> {
    let mut files = files();
    files.retain(|(path, text, mode)| {
        let found = file::read(Path::new(path)).ok().flatten();
        found.is_none_or(|found| {
            found.bytes != text.as_bytes() || found.access != Access::own(*mode)
        })
    });
    files
}

pub fn has_limits() -> bool {
    outdated_files().is_empty()
}

pub fn limit(task: &mut Task) -> Result<()> {
    let files = outdated_files();
    for (path, text, mode) in &files {
        task.record_text(
            Verb::Write.of(path),
            &fs::read_to_string(path).unwrap_or_default(),
            text,
        );
        if !task.check_mode {
            let path = Path::new(path);
            fs::create_dir_all(path.with_file_name(""))?;
            Staged::new(path, text.as_bytes(), Access::own(*mode))?.install_unsynced()?;
        }
    }
    if !files.is_empty() && !task.check_mode {
        systemd::reload_later()?;
        // One that has begun meanwhile knows nothing of the limits.
        pause();
    }
    Ok(())
}

/// At the start of a run, so that a site's hooks find apt free too.
pub fn postpone() {
    if fs::write(RUN_STAMP, "\n").is_ok() {
        pause();
    }
}

/// Ends apt's daily job after the package that it is installing. It cannot start again while the result lives.
pub fn pause() -> Option<File> {
    let lock = File::options()
        .create(true)
        .append(true)
        .open(DAILY_LOCK)
        .ok()?;
    let started = Instant::now();
    while lock.try_lock().is_err() && started.elapsed() < STOP_LIMIT {
        let is_daily = |process: &Process| process.read("cgroup").contains("/apt-daily");
        let job = Vec::from_iter(processes::of_root().filter(is_daily));
        // Any user can take that lock.
        if job.is_empty() {
            break;
        }
        for process in job {
            process.signal_if(Signal::TERM, can_be_stopped);
        }
        sleep(Duration::from_millis(200));
    }
    Some(lock)
}

/// The daily job's `apt-get` only downloads, and unattended-upgrade takes the signal as a request. dpkg gets none.
fn can_be_stopped(process: &Process) -> bool {
    let program = fs::read_link(process.path("exe")).unwrap_or_default();
    ["apt-get", "unattended-upgr"].contains(&&*process.name())
        || program.starts_with("/usr/lib/apt/methods")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dnf_keeps_a_sites_own_excludes() {
        let theirs = "[commands]\napply_updates = yes\n[base]\nexclude = gcc*\n[email]\n";
        let once = with_excludes(theirs);
        assert!(
            once.starts_with("[commands]\napply_updates = yes\n[base]\nexclude = gcc* *slurm* ")
        );
        assert!(once.ends_with("\n[email]\n"));
        assert_eq!(with_excludes(&once), once);
        assert!(
            with_excludes("[commands]").starts_with("[commands]\n[base]\nexcludepkgs = *slurm* ")
        );
    }
}

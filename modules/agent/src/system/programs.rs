//! This binary as the programs that slurmctld runs. They need no privilege, and carry no order.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use muster_slurm::agent::{LAUNCH_LIMIT, PROLOG_PROGRAM, RESUME_PROGRAM, SUSPEND_PROGRAM};
use muster_slurm::hostlist;

use super::runtime::RUNTIME;

const PROGRAMS: [&str; 3] = [RESUME_PROGRAM, SUSPEND_PROGRAM, PROLOG_PROGRAM];

pub fn bell() -> PathBuf {
    Path::new(RUNTIME).join("bell")
}

/// It has a file for each pool node that cannot run a job yet.
fn waiting_folder() -> PathBuf {
    Path::new(RUNTIME).join("waiting")
}

/// `None` when the binary runs under another name.
pub fn as_slurm_program() -> Option<Result<()>> {
    match &*std::env::args().next()? {
        RESUME_PROGRAM | SUSPEND_PROGRAM => Some(ring()),
        // A prolog that fails costs the job its place.
        PROLOG_PROGRAM => Some(await_nodes().or(Ok(()))),
        _ => None,
    }
}

pub fn ring() -> Result<()> {
    let socket = UnixDatagram::unbound()?;
    socket.set_nonblocking(true)?;
    socket
        .send_to(&[], bell())
        .map(drop)
        .context("muster-agent is not running")
}

/// Ends when each node is up, or when any is given up.
fn await_nodes() -> Result<()> {
    let identity = |host: &String| {
        fs::metadata(waiting_folder().join(host))
            .ok()
            .map(|it| it.ino())
    };
    let hosts = hostlist::expand(&std::env::var("SLURM_JOB_NODELIST")?)?;
    let mut awaited = Vec::from_iter(
        hosts
            .iter()
            .filter_map(|host| Some((host, identity(host)?))),
    );
    let started = Instant::now();
    while !awaited.is_empty() && started.elapsed().as_secs() < LAUNCH_LIMIT {
        sleep(Duration::from_millis(50));
        awaited.retain(|(host, _)| identity(host).is_some());
        if awaited
            .iter()
            .any(|(host, first)| identity(host).is_some_and(|it| it != *first))
        {
            break;
        }
    }
    Ok(())
}

pub fn set_waiting(hosts: &BTreeSet<&String>) -> Result<()> {
    fs::create_dir_all(waiting_folder())?;
    let mut missing = hosts.clone();
    for entry in fs::read_dir(waiting_folder())? {
        let entry = entry?;
        if !missing.remove(&entry.file_name().to_string_lossy().into_owned()) {
            fs::remove_file(entry.path())?;
        }
    }
    give_up(missing)
}

/// A new file in place of each host's ends the prologs that wait for it.
pub fn give_up<'a>(hosts: impl IntoIterator<Item = &'a String>) -> Result<()> {
    for host in hosts {
        tempfile::NamedTempFile::new_in(RUNTIME)?.persist(waiting_folder().join(host))?;
    }
    Ok(())
}

/// Slurm's user cannot enter the bundle. Returns whether anything changed.
pub fn install() -> Result<bool> {
    let binary = fs::read("/proc/self/exe")?;
    let mut changed = false;
    for program in PROGRAMS.map(Path::new) {
        if fs::read(program).is_ok_and(|it| it == binary) {
            continue;
        }
        let folder = program.with_file_name("");
        fs::create_dir_all(&folder)?;
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755))?;
        let staged = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&staged, &binary)?;
        fs::set_permissions(&staged, fs::Permissions::from_mode(0o755))?;
        staged.persist(program)?;
        changed = true;
    }
    Ok(changed)
}

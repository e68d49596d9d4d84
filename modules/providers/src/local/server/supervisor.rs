//! The processes that run and halt one node. Each has a mount namespace of its own, so the host
//! never sees the node's mounts.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use muster_planner::observed::ServerId;
use muster_protocol::Program;
use rustix::fs::{Mode, OFlags};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_change, mount_remount,
};
use rustix::thread::UnshareFlags;
use signal_hook::consts::{SIGCHLD, SIGTERM};
use signal_hook::iterator::Signals;

use super::machine;
use super::paths::{Paths, SEED};
use crate::local::host::cgroup::{self, Cgroups};
use crate::local::host::network;
use crate::local::host::process::wait_until;
use crate::local::image;
use crate::local::store::{NetworkRecord, ServerRecord, Store};

/// How nspawn says that the node rebooted.
const REBOOT: i32 = 133;
const POWER_OFF_LIMIT: Duration = Duration::from_secs(60);
const KILL_LIMIT: Duration = Duration::from_secs(30);

const DEVICES: &str = "/run/by-id";
const NETWORK_FILE: &str = "/run/host0.network";

pub fn supervise(store: &Store, id: &ServerId) -> Result<()> {
    let paths = Paths::of(store, id);
    let outcome = run(store, id, &paths);
    if let Err(error) = &outcome {
        tell(&paths, &format!("{error:#}"))?;
    }
    outcome
}

fn run(store: &Store, id: &ServerId, paths: &Paths) -> Result<()> {
    let server: ServerRecord = store.need(&id.0)?;
    let network: NetworkRecord = store.need(&server.network.0)?;
    let running = File::create(paths.running())?;
    running.lock()?;
    let cgroups = isolate(id)?;
    cgroups.enter().context("cannot make the node's cgroups")?;
    mount_root(store, &server, paths).context("cannot mount the node's root disk")?;
    // The store's file system may be mounted nodev.
    fs::create_dir(DEVICES)?;
    mount_bind(paths.devices(), DEVICES)?;
    mount_remount(DEVICES, MountFlags::BIND, "")?;
    fs::write(NETWORK_FILE, network_file(&server, &network))?;
    let mut signals = Signals::new([SIGCHLD, SIGTERM])?;
    loop {
        running.set_modified(SystemTime::now())?;
        cgroups.reset_node(server.flavor.ram_mib)?;
        network::delete_link(&machine::link(id))?;
        let mut nspawn = boot(&server, paths, &cgroups)?;
        wait_until(Duration::MAX, || {
            cgroups.init().is_some() || !matches!(nspawn.try_wait(), Ok(None))
        });
        ensure!(cgroups.init().is_some(), "systemd-nspawn ended at once");
        tell(paths, "")?;
        if is_told_to_stop(&mut nspawn, &cgroups, &mut signals)? {
            // The host's systemd kills what is left of a node as soon as its supervisor has ended.
            return power_off(&cgroups);
        }
        if nspawn.wait()?.code() != Some(REBOOT) {
            return Ok(());
        }
    }
}

/// Waits for SIGTERM, or for the node to end by itself.
fn is_told_to_stop(nspawn: &mut Child, cgroups: &Cgroups, signals: &mut Signals) -> Result<bool> {
    let mut told = false;
    while !told && nspawn.try_wait()?.is_none() {
        told = signals.wait().any(|signal| signal == SIGTERM);
    }
    // A node outlives an nspawn that was killed.
    wait_until(Duration::MAX, || {
        told |= signals.pending().any(|signal| signal == SIGTERM);
        told || !cgroup::is_populated(&cgroups.node())
    });
    Ok(told)
}

fn tell(paths: &Paths, outcome: &str) -> Result<()> {
    let staged = paths.outcome().with_extension("new");
    fs::write(&staged, outcome)?;
    Ok(fs::rename(staged, paths.outcome())?)
}

/// nspawn keeps files in /run, which a killed one would leave on the host.
fn isolate(id: &ServerId) -> Result<Cgroups> {
    let under_systemd = cgroup::host_runs_systemd();
    // SAFETY: only the mount namespace is unshared, not the table of file descriptors.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }
        .context("cannot make a mount namespace")?;
    mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )?;
    mount("tmpfs", "/run", "tmpfs", MountFlags::empty(), c"mode=755")?;
    Cgroups::mount(id, under_systemd, Path::new("/run/cgroup-v1"))
}

fn mount_root(store: &Store, server: &ServerRecord, paths: &Paths) -> Result<()> {
    let disk = paths.disk(&server.disk_id);
    let (lower, folder) = (image::layers(store, &server.disk.image), disk.display());
    let options = CString::new(format!(
        "lowerdir={lower},upperdir={folder}/upper,workdir={folder}/work"
    ))?;
    Ok(mount(
        "overlay",
        disk.join("root"),
        "overlay",
        MountFlags::empty(),
        options.as_c_str(),
    )?)
}

/// No gateway: a node has no route out.
fn network_file(server: &ServerRecord, network: &NetworkRecord) -> String {
    format!(
        "[Match]\nName=host0\n[Link]\nMACAddress={}\n[Network]\nAddress={}/{}\nLinkLocalAddressing=no\nIPv6AcceptRA=no\n",
        network::mac(server.address),
        server.address,
        network.cidr.prefix_len()
    )
}

fn boot(server: &ServerRecord, paths: &Paths, cgroups: &Cgroups) -> Result<Child> {
    let disk = paths.disk(&server.disk_id);
    let legacy = cgroups.legacy.iter();
    let mut command =
        Program::new("systemd-nspawn")
            .args(["--boot", "--quiet"])
            .args([
                "--register=no",
                "--keep-unit",
                "--settings=no",
                "--console=read-only",
            ])
            .args(["--link-journal=no", "--resolv-conf=off", "--timezone=off"])
            .arg(format!("--directory={}", disk.join("root").display()))
            .arg(format!("--machine={}", machine::name(&server.id)))
            .arg(format!("--hostname={}", server.host))
            .arg(format!(
                "--network-bridge={}",
                network::bridge(&server.network)
            ))
            .arg(format!(
                "--bind-ro={}:{}",
                disk.join("seed").display(),
                SEED
            ))
            .arg(format!(
                "--bind-ro={NETWORK_FILE}:/etc/systemd/network/10-host0.network"
            ))
            .arg(format!("--bind-ro={DEVICES}:/dev/disk/by-id"))
            .args(legacy.map(|(controller, folder)| {
                format!("--bind={}:/cgv1/{controller}", folder.display())
            }))
            .env("SYSTEMD_NSPAWN_UNIFIED_HIERARCHY", "1")
            .into_command();
    let console = File::create(paths.console())?;
    command
        .stdin(Stdio::null())
        .stdout(console.try_clone()?)
        .stderr(console);
    let mut members = File::options()
        .write(true)
        .open(cgroups.node().join("cgroup.procs"))?;
    // SAFETY: one write to a file that is already open, which allocates nothing.
    unsafe { command.pre_exec(move || members.write_all(b"0")) };
    start_boot_clock(&mut command)?;
    Ok(command.spawn()?)
}

/// Slurm judges a boot by the node's uptime, so the node gets a clock of its own that starts at zero.
/// The `unshare` program would leave up to a second on it, and Slurm would ignore a pool node for that.
fn start_boot_clock(command: &mut Command) -> Result<()> {
    let uptime = fs::read_to_string("/proc/uptime")?;
    let uptime = Duration::from_secs_f64(uptime.split(' ').next().unwrap_or_default().parse()?);
    // The kernel takes seconds of either sign, and nanoseconds to add to them.
    let offset = format!(
        "boottime -{} {}",
        uptime.as_secs() + 1,
        999_999_999 - uptime.subsec_nanos()
    );
    let enter = move || {
        // SAFETY: only the time namespace is unshared, not the table of file descriptors.
        unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWTIME) }?;
        let offsets = rustix::fs::open(
            c"/proc/self/timens_offsets",
            OFlags::WRONLY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        rustix::io::write(offsets, offset.as_bytes())?;
        Ok(())
    };
    // SAFETY: these are bare system calls, which allocate nothing.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

/// Asks the node's init, and waits for a while. The caller sees to a node that does not obey.
fn power_off(cgroups: &Cgroups) -> Result<()> {
    let is_gone = || !cgroup::is_populated(&cgroups.node());
    wait_until(KILL_LIMIT, || is_gone() || cgroups.init().is_some());
    if let Some(init) = cgroups.init() {
        // systemd's signal to power off; its number differs between C libraries.
        let signal = Program::new("sh").args(["-c", "kill -s RTMIN+4 $0"]);
        signal.arg(init.as_raw_nonzero().to_string()).output()?;
        wait_until(POWER_OFF_LIMIT, is_gone);
    }
    Ok(())
}

/// Works from the cgroups alone, so also when the supervisor or nspawn has died.
pub fn halt(id: &ServerId) -> Result<()> {
    let cgroups = isolate(id)?;
    // Without its supervisor, a node that is rebooting does not come back.
    cgroup::kill(&cgroups.top.join("supervisor"));
    power_off(&cgroups)?;
    let ended = wait_until(KILL_LIMIT, || {
        cgroup::kill(&cgroups.top);
        !cgroup::is_populated(&cgroups.top)
    });
    ensure!(ended, "processes in {} do not end", cgroups.top.display());
    cgroups.remove_all()
}

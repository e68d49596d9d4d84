//! Starting and stopping a server.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Result, bail};
use muster_planner::observed::{ServerId, ServerState};
use muster_protocol::Program;
use serde_json::json;

use super::paths::Paths;
use super::{broker_socket, devices};
use crate::engine::Boot;
use crate::local::host::process::{own_command, start_lasting, tail, wait_until};
use crate::local::host::{cgroup, network};
use crate::local::store::{ServerRecord, Store, names_in, private_folder, remove_tree};

const START_LIMIT: Duration = Duration::from_secs(120);

/// nspawn names the host's end of the node's link after the machine.
pub fn name(id: &ServerId) -> String {
    format!("m{id}")
}

pub fn link(id: &ServerId) -> String {
    format!("vb-{}", name(id))
}

pub fn state(store: &Store, id: &ServerId) -> Result<ServerState> {
    let file = match File::open(Paths::of(store, id).running()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(ServerState::Stopped),
        other => other?,
    };
    match file.try_lock_shared() {
        Ok(()) => Ok(ServerState::Stopped),
        Err(TryLockError::WouldBlock) => {
            let age = file.metadata()?.modified()?.elapsed().unwrap_or_default();
            Ok(ServerState::Running {
                for_seconds: age.as_secs(),
            })
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// A blank overlay, and cloud-init's NoCloud seed.
pub fn make_disk(paths: &Paths, record: &ServerRecord, boot: &Boot) -> Result<()> {
    private_folder(&paths.private())?;
    fs::create_dir_all(paths.devices())?;
    let disk = paths.disk(&record.disk_id);
    for folder in ["upper", "work", "root"] {
        fs::create_dir_all(disk.join(folder))?;
    }
    let seed = disk.join("seed");
    private_folder(&seed)?;
    let meta_data = json!({"instance-id": record.id, "local-hostname": record.host});
    fs::write(seed.join("meta-data"), meta_data.to_string())?;
    Ok(fs::write(seed.join("user-data"), boot.user_data.expose())?)
}

/// Stops whatever is left of an earlier boot first.
pub fn start(store: &Store, record: &ServerRecord) -> Result<()> {
    stop(&record.id)?;
    let paths = Paths::of(store, &record.id);
    for old in names_in(&paths.disks())?
        .iter()
        .filter(|disk| **disk != record.disk_id)
    {
        remove_tree(&paths.disk(old))?;
    }
    {
        let _lock = store.lock()?;
        devices::converge(store, &store.list()?)?;
    }
    fs::remove_file(paths.outcome()).ok();
    let supervisor = own_command(&["supervise", &store.root().to_string_lossy(), &record.id.0])?;
    let unit = format!("--unit={}", cgroup::unit(&record.id));
    start_lasting(
        &supervisor,
        &[
            "--property=Delegate=yes",
            "--property=KillMode=mixed",
            &unit,
        ],
    )?;
    wait_until(START_LIMIT, || paths.outcome().exists());
    let outcome = fs::read_to_string(paths.outcome()).unwrap_or("it took too long".into());
    if !outcome.is_empty() {
        let console = fs::read(paths.console()).unwrap_or_default();
        bail!(
            "the node did not start: {outcome}\n{}",
            tail(&String::from_utf8_lossy(&console))
        );
    }
    match broker_socket::socket(store, record).exists() {
        true => broker_socket::start(store, record),
        false => Ok(()),
    }
}

/// Powers the node off in order, and leaves no process, cgroup or link.
pub fn stop(id: &ServerId) -> Result<()> {
    if cgroup::host_runs_systemd() {
        // It fails when there is no such unit; `halt` checks the outcome either way.
        let systemctl = Program::new("systemctl").arg("stop");
        systemctl.arg(cgroup::unit(id)).output()?;
    }
    let halt = own_command(&["halt", &id.0])?;
    Program::new(&halt[0]).args(&halt[1..]).run()?;
    network::delete_link(&link(id))
}

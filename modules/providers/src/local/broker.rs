//! Control's way to the provider: a socket that only root on control can reach. Through it control sees
//! its own cluster, and makes, restarts, rebuilds and deletes that cluster's other servers.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use muster_inventory::spec::is_label;
use muster_planner::observed::{Disk, Network, Observed, ServerId, ServerState};
use muster_planner::plan::Op;
use rustix::fs::Mode;
use rustix::process::umask;

use super::helper::Request;
use super::host::process::own_command;
use super::observe::observe;
use super::server::broker_socket::{SOCKET, seed, socket};
use super::server::machine;
use super::steps::{Session, Steps};
use super::store::{ServerRecord, Store};

/// No request asks what there is.
pub type Question = Option<Request>;
pub type Answer = Result<Option<Observed>, String>;

/// Each connection gets a process of the binary as it now is, which may be newer than this one.
pub fn listen(store: &Store, id: &ServerId) -> Result<()> {
    let control: ServerRecord = store.need(&id.0)?;
    // The folder's own path may be too long for a socket's.
    let folder = File::open(seed(store, &control))?;
    let listener = UnixListener::bind(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()))?;
    let identity = || {
        fs::metadata(socket(store, &control))
            .map(|it| it.ino())
            .ok()
    };
    let (own, session) = (
        identity(),
        own_command(&["broker-session", &store.root().to_string_lossy(), &id.0])?,
    );
    thread::spawn(move || -> Result<()> {
        for connection in listener.incoming() {
            let connection = OwnedFd::from(connection?);
            let mut command = Command::new(&session[0]);
            command
                .args(&session[1..])
                .stdin(connection.try_clone()?)
                .stdout(connection);
            thread::spawn(move || command.status());
        }
        Ok(())
    });
    while identity() == own && matches!(machine::state(store, id)?, ServerState::Running { .. }) {
        thread::sleep(Duration::from_millis(250));
    }
    Ok(())
}

pub fn answer(folder: &Path, control: &ServerId) -> Result<()> {
    umask(Mode::from_raw_mode(0o022));
    let answer: Answer = consider(folder, control).map_err(|error| format!("{error:#}"));
    Ok(writeln!(
        io::stdout(),
        "{}",
        serde_json::to_string(&answer)?
    )?)
}

fn consider(folder: &Path, control: &ServerId) -> Result<Option<Observed>> {
    let line = io::stdin()
        .lines()
        .next()
        .context("there is no request")??;
    let store = Store::for_control(folder);
    let mark = store.need::<ServerRecord>(&control.0)?.mark;
    ensure!(
        store.credential_of(&mark)?.is_some(),
        "control's credential has been revoked"
    );
    let all = observe(&store, &mark)?;
    let owned = all.owned_by(&mark);
    let seen = Observed {
        location: all.location.clone(),
        networks: Vec::from_iter(owned.network.map(|network| Network {
            deploy_address: None,
            ..network.clone()
        })),
        servers: owned.servers.values().map(|it| (*it).clone()).collect(),
        volumes: (all.volumes.iter())
            .filter(|volume| {
                volume
                    .attachment
                    .iter()
                    .any(|it| owned.servers.values().any(|own| own.id == it.server))
            })
            .cloned()
            .collect(),
        images: all.images.clone(),
        flavors: all.flavors.clone(),
        credential: all.credential.clone(),
        shares_home: true,
        is_seen_from_control: true,
        ..Observed::default()
    };
    let Some(request) = serde_json::from_str::<Question>(&line)? else {
        return Ok(Some(seen));
    };
    permit(&request, &seen, control)?;
    let session = Session {
        folder: folder.to_owned(),
        mark,
        reserved: Vec::new(),
    };
    request.carry_out(&Steps { store, session }).map(|()| None)
}

fn permit(request: &Request, seen: &Observed, control: &ServerId) -> Result<()> {
    let is_other_node = |id: &ServerId| id != control && seen.servers.iter().any(|it| it.id == *id);
    let has_image = |disk: &Disk| seen.images.iter().any(|it| it.id == disk.image && it.ready);
    let is_permitted = match request {
        Request::SetHostKeys { server, .. } => is_other_node(server),
        Request::Execute { op, .. } => match &**op {
            Op::CreateServer(new) => {
                let is_inside = |address| {
                    seen.networks
                        .iter()
                        .any(|it| ipnet::IpNet::V4(it.cidr).contains(address))
                };
                is_label(&new.host)
                    && seen.servers.iter().all(|it| it.host != new.host)
                    && new.address.as_ref().is_some_and(is_inside)
                    && seen.flavors.contains(&new.flavor)
                    && has_image(&new.disk)
            }
            Op::RebuildServer { server, disk, .. } => is_other_node(server) && has_image(disk),
            Op::DeleteServer { server } | Op::RestartServer { server } => is_other_node(server),
            _ => false,
        },
        Request::SetVolumeNotes { .. } | Request::StartBroker { .. } => false,
    };
    if !is_permitted {
        bail!("control may only make, rebuild and delete the other servers of its own cluster");
    }
    Ok(())
}

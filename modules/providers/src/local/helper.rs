//! The one part that runs as root, and the way to it.
//!
//! The run listens on a socket in a private folder and has the helper started through `become`.
//! The helper connects, takes the cluster's claim, and opens one more connection for each step that
//! may run at once. When the first connection closes the run is over, however it ended: the helper
//! kills itself and its children, which frees the claim.

use std::cell::RefCell;
use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use muster_planner::observed::{HostKeys, ServerId, VolumeId, VolumeNotes};
use muster_planner::plan::Op;
use rustix::fs::Mode;
use rustix::process::{Signal, geteuid, kill_current_process_group, umask};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufStream};
use tokio::net::UnixListener;
use tokio::time::timeout;

use super::host::process::{detach, own_command, wait_until};
use super::steps::{Session, Steps};
use super::store::{Store, remove_tree};
use crate::engine::{Boot, RunAsRoot};

const CONNECT_LIMIT: Duration = Duration::from_secs(60);
/// The helper of a run that has just ended needs a moment to notice.
const CLAIM_GRACE: Duration = Duration::from_secs(2);

/// Each program, with the Debian package that has it.
const PROGRAMS: [(&str, &str); 5] = [
    ("systemd-nspawn", "systemd-container"),
    ("mmdebstrap", "mmdebstrap"),
    ("ip", "iproute2"),
    ("losetup", "mount"),
    ("unshare", "util-linux"),
];

#[derive(Deserialize, Serialize)]
struct Claim {
    session: Session,
    holder: String,
    workers: usize,
}

#[derive(Deserialize, Serialize)]
pub enum Request {
    Execute {
        op: Box<Op>,
        boot: Option<Boot>,
    },
    SetHostKeys {
        server: ServerId,
        keys: HostKeys,
    },
    SetVolumeNotes {
        volume: VolumeId,
        notes: VolumeNotes,
    },
    StartBroker {
        server: ServerId,
    },
}

impl Request {
    pub fn carry_out(self, steps: &Steps) -> Result<()> {
        match self {
            Self::Execute { op, boot } => steps.execute(*op, boot),
            Self::SetHostKeys { server, keys } => steps.set_host_keys(&server, keys),
            Self::SetVolumeNotes { volume, notes } => steps.set_volume_notes(&volume, notes),
            Self::StartBroker { server } => steps.start_broker(&server),
        }
    }
}

type Reply = Result<(), String>;
type Connection = BufStream<tokio::net::UnixStream>;

pub struct Client {
    _claim: Connection,
    idle: RefCell<Vec<Connection>>,
}

impl Client {
    pub async fn start(
        session: &Session,
        holder: &str,
        workers: usize,
        run_as_root: RunAsRoot,
    ) -> Result<Self> {
        // Not TMPDIR, which may be too long for a socket's path.
        let mut folder = tempfile::Builder::new();
        let folder = folder
            .prefix("muster-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in("/tmp")?;
        let socket = folder.path().join("helper");
        let listener = UnixListener::bind(&socket)?;
        run_as_root(&own_command(&["launch-helper", &socket.to_string_lossy()])?)?;
        let accept = async || -> Result<Connection> {
            let accepted = timeout(CONNECT_LIMIT, listener.accept()).await;
            Ok(BufStream::new(
                accepted.context("the root helper did not start")??.0,
            ))
        };
        let mut claim = accept().await?;
        exchange(
            &mut claim,
            &Claim {
                session: session.clone(),
                holder: holder.to_owned(),
                workers,
            },
        )
        .await?;
        let mut idle = Vec::new();
        for _ in 0..workers {
            idle.push(accept().await?);
        }
        Ok(Self {
            _claim: claim,
            idle: RefCell::new(idle),
        })
    }

    pub async fn call(&self, request: &Request) -> Result<()> {
        let idle = self.idle.borrow_mut().pop();
        let mut connection = idle.context("more steps run at once than were agreed")?;
        let outcome = exchange(&mut connection, request).await;
        self.idle.borrow_mut().push(connection);
        outcome
    }
}

async fn exchange(connection: &mut Connection, message: &impl Serialize) -> Result<()> {
    connection
        .write_all((serde_json::to_string(message)? + "\n").as_bytes())
        .await?;
    connection.flush().await?;
    let mut line = String::new();
    connection.read_line(&mut line).await?;
    let reply: Reply = serde_json::from_str(&line).context("the root helper has died")?;
    reply.map_err(|error| anyhow!(error))
}

/// Returns at once, so that `become` does.
pub fn launch(socket: &str) -> Result<()> {
    ensure!(
        geteuid().is_root(),
        "the local provider needs root; give this task `become: true`"
    );
    let path = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin:/sbin";
    let missing = PROGRAMS
        .iter()
        .filter(|(program, _)| which::which_in(program, Some(&path), "/").is_err());
    let missing: Vec<_> = missing.map(|(_, package)| *package).collect();
    ensure!(
        missing.is_empty(),
        "the local provider needs these packages; install them: {}",
        missing.join(" ")
    );
    detach(&own_command(&["helper", socket])?)
}

pub fn serve(socket: &Path) -> Result<()> {
    // Records are for everyone to read, whatever umask sudo passed on.
    umask(Mode::from_raw_mode(0o022));
    let mut first = BufReader::new(UnixStream::connect(socket)?);
    let mut line = String::new();
    first.read_line(&mut line)?;
    let Claim {
        session,
        holder,
        workers,
    } = serde_json::from_str(&line)?;
    let steps = Arc::new(Steps {
        store: Store::at(&session.folder),
        session,
    });
    let claim = claim(&steps, &holder);
    reply(first.get_ref(), claim.as_ref().map(drop))?;
    let _claim = claim?;
    for _ in 0..workers {
        let (connection, steps) = (UnixStream::connect(socket)?, Arc::clone(&steps));
        thread::spawn(move || work(&connection, &steps));
    }
    first.read_to_end(&mut Vec::new()).ok();
    Ok(kill_current_process_group(Signal::KILL)?)
}

fn claim(steps: &Steps, holder: &str) -> Result<File> {
    let mark = &steps.session.mark;
    let mut file = steps
        .store
        .lock_file(&format!("cluster.{}", mark.cluster_name))?;
    if !wait_until(CLAIM_GRACE, || {
        !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
    }) {
        let holder = std::io::read_to_string(&file)?;
        bail!(
            "another run is changing the cluster {}: {holder}. Wait for it to end",
            mark.cluster_name
        );
    }
    file.try_lock()?;
    file.set_len(0)?;
    file.write_all(holder.as_bytes())?;
    remove_tree(&steps.store.scratch(mark))?;
    Ok(file)
}

fn work(connection: &UnixStream, steps: &Steps) -> Result<()> {
    for line in BufReader::new(connection).lines() {
        let outcome = serde_json::from_str::<Request>(&line?)?.carry_out(steps);
        reply(connection, outcome.as_ref().copied())?;
    }
    Ok(())
}

fn reply(mut connection: &UnixStream, outcome: Result<(), &anyhow::Error>) -> Result<()> {
    let reply: Reply = outcome.map_err(|error| format!("{error:#}"));
    Ok(writeln!(connection, "{}", serde_json::to_string(&reply)?)?)
}

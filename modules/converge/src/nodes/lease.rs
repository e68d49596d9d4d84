//! The lease on control, which lets one run at a time change the cluster.
//!
//! A keeper process holds it over ssh, across the tasks and hooks of one `ansible-playbook`. It ends with that process,
//! and a minute after the deploy host has gone silent, so a run that was killed leaves nothing to clean up.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use muster_requests::cluster_record::{APPLIED, Applied, LEASE};
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::session::Route;

pub const SUBCOMMAND: &str = "keep-lease";
const TAKEN: &str = "muster-lease taken";
const HELD: &str = "muster-lease held ";
const HEARTBEAT: Duration = Duration::from_secs(10);
const ROUND: Duration = Duration::from_millis(25);
/// Whoever can open the file can lock it. Others look at the lock for a moment, so it is waited for.
const HOLD: &str = r#"
umask 077; exec 9>>"$1"; echo
flock --wait 1 9 || { echo "muster-lease held $(cat "$1")"; exit; }
printf %s "$2" >"$1"; echo "muster-lease taken"
while read -r -t 60 word && [ "$word" = beat ]; do :; done
"#;

/// What the lease's file says.
#[derive(Default, Deserialize, Serialize)]
pub struct Terms {
    pub holder: String,
    /// The generation that the holder gives the nodes. Provisioning has none.
    pub generation: u64,
}

impl Terms {
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or(Self {
            holder: "an unknown run".into(),
            generation: 0,
        })
    }

    pub fn refusal(&self) -> String {
        format!(
            "Another run is changing the cluster ({}); nothing was changed. Run again when it has ended.",
            self.holder
        )
    }
}

/// The keeper goes on while this file is there.
pub struct Lease(PathBuf);

pub enum Attempt {
    Taken,
    /// Control cannot be asked, for this reason.
    NoAnswer(String),
}

impl Lease {
    /// `folder` lasts as long as the run of Ansible.
    pub fn of_run(folder: &Path) -> Self {
        Self(folder.join("muster-lease"))
    }

    /// Those of this run, while it holds the lease.
    pub fn terms(&self) -> Option<Terms> {
        fs::read_to_string(&self.0)
            .ok()
            .map(|text| Terms::parse(&text))
    }

    /// It fails when another run holds the lease.
    pub fn take(&self, control: &Route, terms: &Terms, ansible: i32) -> Result<Attempt> {
        let terms = serde_json::to_string(terms)?;
        fs::write(&self.0, &terms)?;
        let mut errors = tempfile::tempfile()?;
        let mut keeper = Command::new(std::env::current_exe()?);
        keeper.arg(SUBCOMMAND).arg(&self.0).arg(ansible.to_string());
        keeper.args(control.command(&["bash", "-c", HOLD, "bash", LEASE, &terms])?);
        keeper
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?);
        let mut keeper = keeper.process_group(0).spawn()?;
        let lines =
            BufReader::new(keeper.stdout.take().context("the keeper has no output")?).lines();
        let verdict = lines
            .map_while(Result::ok)
            .find(|line| line.starts_with("muster-lease"));
        if verdict.as_deref().map(str::trim) == Some(TAKEN) {
            return Ok(Attempt::Taken);
        }
        self.release();
        keeper.wait()?;
        if let Some(held) = verdict.as_ref().and_then(|line| line.strip_prefix(HELD)) {
            bail!(Terms::parse(held).refusal());
        }
        let mut said = String::new();
        errors
            .rewind()
            .and_then(|()| errors.read_to_string(&mut said))?;
        Ok(Attempt::NoAnswer(said.trim().to_owned()))
    }

    /// Returns when control has let go.
    pub fn release(&self) {
        if let Ok(file) = File::open(&self.0) {
            fs::remove_file(&self.0).ok();
            file.lock().ok();
        }
    }
}

/// On control: whether a run holds the lease, and has yet to record that it has configured the nodes.
pub fn is_applying(state_dir: &str) -> bool {
    if !File::open(LEASE).is_ok_and(|file| file.try_lock_shared().is_err()) {
        return false;
    }
    let record = fs::read(Path::new(state_dir).join(APPLIED)).unwrap_or_default();
    let applied: Applied = serde_json::from_slice(&record).unwrap_or_default();
    applied.lacks_run_of(&fs::read_to_string(LEASE).unwrap_or_default())
}

/// The keeper's `main`. Its arguments are its file, the id of Ansible's process, and the command that holds the lease.
pub fn keep(arguments: &[String]) -> Result<()> {
    let [path, ansible, program, arguments @ ..] = arguments else {
        bail!("`{SUBCOMMAND}` is for Muster's own use");
    };
    let ansible = Pid::from_raw(ansible.parse()?).context("that is no process")?;
    let file = File::open(path)?;
    file.lock()?;
    let mut ssh = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .spawn()?;
    let mut input = ssh.stdin.take().context("ssh takes no input")?;
    let mut beaten = Instant::now();
    while ssh.try_wait()?.is_none()
        && Path::new(path).exists()
        && test_kill_process(ansible).is_ok()
    {
        if beaten.elapsed() > HEARTBEAT {
            writeln!(input, "beat").ok();
            beaten = Instant::now();
        }
        sleep(ROUND);
    }
    fs::remove_file(path).ok();
    writeln!(input, "end").ok();
    // A control that is gone would keep ssh waiting.
    let ending = Instant::now();
    while ssh.try_wait()?.is_none() && ending.elapsed() < Duration::from_secs(2) {
        sleep(ROUND / 5);
    }
    ssh.kill().ok();
    Ok(())
}

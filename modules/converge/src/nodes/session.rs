//! One ssh connection to a node, on which its binary answers request after request.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use muster_planner::observed::login::Login;
use muster_protocol::READY;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;

const CONNECT: &str = include_str!("connect.sh");
const CACHE: &str = "/var/cache/muster";
/// ssh's own failures; any other status is that of the command.
const SSH_FAILED: i32 = 255;

/// How a command is run as root on a host.
#[derive(Clone, Default, Deserialize)]
pub struct Route {
    /// The program and its arguments, the host last. Empty for this machine.
    ssh: Vec<String>,
    /// `muster_cache_dir`.
    pub cache: Option<String>,
    /// Its sudo has `requiretty`.
    #[serde(skip)]
    needs_terminal: Cell<bool>,
    /// For an existing machine, in place of `ssh`.
    #[serde(skip)]
    pub login: Option<Login>,
}

impl Route {
    pub fn by_ssh(ssh: Vec<String>, cache: Option<String>) -> Self {
        Self {
            ssh,
            cache,
            ..Default::default()
        }
    }

    pub fn with_login(self, login: Option<Login>) -> Self {
        Self { login, ..self }
    }

    pub fn command(&self, words: &[&str]) -> Result<Vec<String>> {
        if let Some(login) = &self.login {
            return Ok(login.as_root(words)?);
        }
        let Some((program, options)) = self.ssh.split_first() else {
            return Ok(words.iter().map(|word| word.to_string()).collect());
        };
        let (terminal, prelude): (&[&str], _) = match self.needs_terminal.get() {
            true => (&["-tt", "-e", "none"], "stty raw -echo -iexten; "),
            false => (&["-T"], ""),
        };
        let remote = format!(
            "{prelude}exec sudo -n {}",
            shlex::try_join(words.iter().copied())?
        );
        let own = [&**program].into_iter().chain(terminal.iter().copied());
        Ok(own
            .map(str::to_owned)
            .chain(options.iter().cloned())
            .chain([remote])
            .collect())
    }
}

/// The node binary, by what `uname -m` prints where it runs: its hash, and its bytes.
pub struct Builds(BTreeMap<String, (String, Vec<u8>)>);

impl Builds {
    pub fn read(paths: &BTreeMap<String, PathBuf>) -> Result<Self> {
        let builds = paths.iter().map(|(machine, path)| {
            let bytes =
                fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            Ok((
                machine.clone(),
                (format!("{:x}", Sha256::digest(&bytes)), bytes),
            ))
        });
        builds.collect::<Result<_>>().map(Self)
    }
}

pub enum Unopened {
    /// With what ssh says. The node may still be booting.
    NoAnswer(String),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Unopened {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub struct Session {
    pipes: Mutex<Pipes>,
    /// A file, since a shared connection's own processes may keep it open.
    errors: File,
}

struct Pipes {
    ssh: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Pipes {
    /// The next line that starts in one of these ways. Login scripts may print others.
    async fn line(&mut self, starts: &[&str]) -> Option<String> {
        loop {
            let mut line = Vec::new();
            self.answers
                .read_until(b'\n', &mut line)
                .await
                .ok()
                .filter(|count| *count > 0)?;
            let line = String::from_utf8_lossy(&line);
            if let Some(place) = starts.iter().find_map(|start| line.find(start)) {
                return Some(line[place..].trim_end().to_owned());
            }
        }
    }
}

impl Session {
    pub async fn open(route: &Route, builds: &Builds) -> Result<Self, Unopened> {
        let cache = route
            .cache
            .as_deref()
            .filter(|it| !it.is_empty())
            .unwrap_or(CACHE);
        let hashes = builds.0.values().map(|(hash, _)| &**hash);
        let command = route.command(&Vec::from_iter(
            ["/bin/sh", "-c", CONNECT, "sh", cache]
                .into_iter()
                .chain(hashes),
        ))?;
        let errors = tempfile::tempfile()?;
        let mut ssh = Command::new(&command[0]);
        ssh.args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?);
        let mut ssh = ssh
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot run {}", command[0]))?;
        let (requests, answers) = ssh
            .stdin
            .take()
            .zip(ssh.stdout.take())
            .context("ssh has no pipes")?;
        let mut pipes = Pipes {
            ssh,
            requests,
            answers: BufReader::new(answers),
        };
        while let Some(line) = pipes.line(&[READY, "muster-needs "]).await {
            let Some(machine) = line.strip_prefix("muster-needs ") else {
                return Ok(Self {
                    pipes: Mutex::new(pipes),
                    errors,
                });
            };
            let (hash, bytes) = builds.0.get(machine).with_context(|| {
                format!(
                    "This host is {machine}, and this copy of Muster has node binaries only for: {}. \
                     A release's tarball has x86_64 and aarch64; install one, or give the host a flavor that fits.",
                    Vec::from_iter(builds.0.keys().cloned()).join(", ")
                )
            })?;
            // If the host has given up, its errors say why.
            for part in [format!("{hash} {}\n", bytes.len()).as_bytes(), bytes] {
                pipes.requests.write_all(part).await.ok();
            }
        }
        let (status, said) = (pipes.ssh.wait().await?, text_of(&errors));
        match status.code() {
            Some(SSH_FAILED) | None => Err(Unopened::NoAnswer(said)),
            _ if said.contains("tty") && !route.needs_terminal.replace(true) => {
                Box::pin(Self::open(route, builds)).await
            }
            _ if route.login.is_some() && said.contains("sudo") => Err(anyhow!(
                "Its account cannot become root ({}). Give sudo's password with -K or ansible_become_password, or log in as root.",
                said.lines().last().unwrap_or_default()
            ))?,
            _ if said.contains("GLIBC_") => Err(anyhow!(
                "Muster's node binary does not fit this host's C library: {said}. Use a release's binaries, or `pip install \
                 cargo-zigbuild ziglang` before the first use builds them."
            ))?,
            _ => Err(anyhow!(
                "Muster's node binary did not run ({status}): {said}"
            ))?,
        }
    }

    pub async fn ask(&self, request: &Value) -> Result<Value> {
        let mut pipes = self.pipes.lock().await;
        let sent = pipes
            .requests
            .write_all(format!("{request}\n").as_bytes())
            .await;
        let answer = match sent {
            Ok(()) => pipes.line(&["{\"changed\""]).await,
            Err(_) => None,
        };
        let answer = answer
            .with_context(|| format!("the connection was lost. {}", text_of(&self.errors)))?;
        // Serde's own message could quote a secret.
        serde_json::from_str(&answer)
            .ok()
            .context("its answer is unreadable")
    }

    /// What ssh and the node binary have logged.
    pub fn log(&self) -> String {
        text_of(&self.errors)
    }
}

fn text_of(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().map_or(0, |it| it.len() as usize)];
    file.read_exact_at(&mut bytes, 0).ok();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

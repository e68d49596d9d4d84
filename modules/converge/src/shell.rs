//! Commands on a node, over ssh as the user who runs Ansible: the few things that a plan needs
//! and no provider can do.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use muster_inventory::spec::{HOME_LABEL, STATE_LABEL, VolumeKey};
use muster_planner::observed::{Owned, Server, VolumeId};
use muster_planner::ssh::{self, Access};
use muster_protocol::devices;
use muster_requests::node_command::COMMAND;
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

pub(crate) const AT_ONCE: usize = 20;
pub const COMMAND_LIMIT: Duration = Duration::from_secs(180);
const BOOT_LIMIT: Duration = Duration::from_secs(900);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const HAS_BOOTED: &str = r#"! grep -qF "$1" "$2" && [ ! -e /run/nologin ]"#;
/// The shares are mounted late in a boot, so it waits for that to end.
const HEALTH_FAULTS: &str = r#"timeout 100 systemctl is-system-running --wait >/dev/null; "$0" health 2>&1 >/dev/null || true"#;

const UNMOUNT: &str = include_str!("unmount.sh");

/// What becomes of the processes that use a volume which is to be unmounted.
#[derive(Clone, Copy, PartialEq)]
pub enum Processes {
    Keep,
    /// For a server that is about to be deleted.
    End,
}

pub struct Shell<'a> {
    pub owned: &'a Owned<'a>,
    pub access: &'a Access,
}

impl Shell<'_> {
    /// The ssh that runs a command as root, trusting only the keys that `server` lists. Those are in the file.
    pub fn command(
        &self,
        server: &Server,
        command: &[&str],
    ) -> Result<(std::process::Command, NamedTempFile)> {
        let mut known_hosts = NamedTempFile::new()?;
        let servers = [server].into_iter().chain(self.owned.jump_to(server));
        known_hosts.write_all(ssh::known_hosts(servers, self.access).as_bytes())?;
        let access = Access {
            known_hosts: known_hosts.path().display().to_string(),
            ..self.access.clone()
        };
        let words = match &server.login {
            Some(login) => login.as_root(command)?,
            None => {
                let remote = shlex::try_join(["sudo", "-n"].iter().chain(command).copied())?;
                [ssh::command(server, self.owned, &access), vec![remote]].concat()
            }
        };
        tracing::debug!("on {}: {}", server.host, command.join(" "));
        let mut ssh =
            std::process::Command::new(which::which(&words[0]).context("ssh is not installed")?);
        ssh.args(&words[1..]);
        Ok((ssh, known_hosts))
    }

    pub async fn run(&self, server: &Server, command: &[&str]) -> Result<String> {
        self.run_with(server, command, &[]).await
    }

    pub async fn run_with(
        &self,
        server: &Server,
        command: &[&str],
        input: &[u8],
    ) -> Result<String> {
        self.run_within(server, command, input, COMMAND_LIMIT).await
    }

    pub async fn run_within(
        &self,
        server: &Server,
        command: &[&str],
        input: &[u8],
        limit: Duration,
    ) -> Result<String> {
        let (ssh, _known_hosts) = self.command(server, command)?;
        let mut ssh = Command::from(ssh);
        ssh.stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = ssh.kill_on_drop(true).spawn()?;
        let mut stdin = child.stdin.take().context("ssh takes no input")?;
        // A command that leaves its input unread says why through its exit status.
        let write = async move { stdin.write_all(input).await.ok() };
        let output = timeout(limit, async {
            tokio::join!(write, child.wait_with_output()).1
        })
        .await;
        let output =
            output.with_context(|| format!("{} did not answer in time", server.host))??;
        if !output.status.success() {
            bail!(
                "{}: {}",
                server.host,
                String::from_utf8_lossy(&output.stderr).trim()
            );
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub async fn answers(&self, server: &Server) -> Result<()> {
        self.run(server, &["true"]).await.map(drop)
    }

    /// A first `site.yml` mounts the volumes before it puts the server in service, and may fail in between.
    async fn may_have_mounted(&self, server: &Server, id: &VolumeId) -> bool {
        let mut volumes = self.owned.all.volumes.iter();
        let is_empty = volumes.any(|it| it.id == *id && it.notes.is_empty_volume());
        server.is_in_service()
            || (server.is_running() && !is_empty && self.answers(server).await.is_ok())
    }

    pub async fn unmount(
        &self,
        server: &Server,
        volume: &VolumeId,
        key: &VolumeKey,
        processes: Processes,
    ) -> Result<()> {
        if !self.may_have_mounted(server, volume).await {
            return Ok(());
        }
        let users: &[&str] = match () {
            _ if key.owned_by_cluster(STATE_LABEL) => &[
                "muster-agent",
                "jupyterhub",
                "prometheus",
                "prometheus-alertmanager",
                "grafana-server",
                "rsyslog",
                "slurmctld",
                "slurmdbd",
                "mariadb",
            ],
            _ if key.owned_by_cluster(HOME_LABEL) => &["nfs-server"],
            _ => &[],
        };
        let devices = devices::patterns(&volume.0).join(" ");
        let processes = match processes {
            Processes::Keep => "keep",
            Processes::End => "end",
        };
        let outcome = self
            .run(
                server,
                &[&["sh", "-c", UNMOUNT, "sh", processes, &devices], users].concat(),
            )
            .await;
        outcome.map(drop).context("end what uses it, and run again")
    }

    /// Each is a mount point or a source. It ends the processes that use them.
    pub async fn unmount_shares(&self, server: &Server, shares: &[String]) -> Result<()> {
        let command = ["sh", "-c", UNMOUNT, "sh", "end", &shares.join(" ")];
        self.run(server, &command).await.map(drop)
    }

    /// Only the new boot has the throwaway key, so its answer cannot be the old system's.
    pub async fn await_boot(&self, rebuilt: &Server) -> Result<()> {
        self.await_success(rebuilt, &["true"]).await
    }

    /// The first fault that the node's own check finds.
    pub async fn health_fault(&self, server: &Server) -> Result<Option<String>> {
        let said = self
            .run(server, &["sh", "-c", HEALTH_FAULTS, COMMAND])
            .await?;
        Ok(said
            .lines()
            .next()
            .map(|it| it.trim_start_matches("muster: ").to_owned()))
    }

    pub async fn reboot(&self, server: &Server) -> Result<()> {
        let before = self.run(server, &["cat", BOOT_ID]).await?;
        self.run(
            server,
            &[
                "systemd-run",
                "--quiet",
                "--on-active=0",
                "systemctl",
                "reboot",
            ],
        )
        .await?;
        self.await_success(
            server,
            &["sh", "-c", HAS_BOOTED, "sh", before.trim(), BOOT_ID],
        )
        .await
    }

    async fn await_success(&self, server: &Server, command: &[&str]) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.run(server, command).await {
                Ok(_) => return Ok(()),
                Err(error) if started.elapsed() > BOOT_LIMIT => {
                    return Err(error.context("it does not answer ssh"));
                }
                Err(_) => {
                    sleep((started.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await
                }
            }
        }
    }
}

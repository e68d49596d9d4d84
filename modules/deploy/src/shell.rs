//! Commands on a node, over ssh as the user who runs Ansible: the few things that a plan needs
//! and no provider can do.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use muster_cluster::observed::{Owned, Server, VolumeId};
use muster_cluster::spec::{HOME_LABEL, STATE_LABEL, VolumeKey};
use muster_cluster::ssh::{self, Access};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

const COMMAND_LIMIT: Duration = Duration::from_secs(180);
const BOOT_LIMIT: Duration = Duration::from_secs(900);

/// `$1` is the start of the volume's id; the other arguments are units that keep it busy.
const UNMOUNT: &str = r#"
id=$1; shift
for unit; do systemctl --quiet disable --now "$unit" 2>/dev/null; done
for device in /dev/disk/by-id/*"$id"*; do
  if [ -b "$device" ] && findmnt --source "$device" >/dev/null; then
    umount --all-targets "$device" || exit
  fi
done
"#;

pub struct Shell<'a> {
    pub owned: &'a Owned<'a>,
    pub access: &'a Access,
}

impl Shell<'_> {
    /// Runs a command as root, trusting only the keys that `server` lists.
    pub async fn run(&self, server: &Server, command: &[&str]) -> Result<String> {
        let mut known_hosts = tempfile::NamedTempFile::new()?;
        let servers = [server].into_iter().chain(self.owned.jump_to(server));
        known_hosts.write_all(ssh::known_hosts(servers, self.access).as_bytes())?;
        let access = Access {
            known_hosts: known_hosts.path().display().to_string(),
            ..self.access.clone()
        };
        let mut options = ssh::options(server, self.owned, &access);
        options.extend(
            [
                "BatchMode=yes",
                "ConnectTimeout=10",
                "ControlPath=none",
                "LogLevel=ERROR",
            ]
            .map(String::from),
        );
        let remote = shlex::try_join(["sudo", "-n"].iter().chain(command).copied())?;
        tracing::debug!("on {}: {remote}", server.host);
        let mut ssh = Command::new(which::which("ssh").context("ssh is not installed")?);
        ssh.args(options.iter().flat_map(|option| ["-o", option]));
        ssh.args([
            "-l",
            &server.disk.admin_user,
            &ssh::address(server, self.owned).to_string(),
            &remote,
        ]);
        let output = timeout(
            COMMAND_LIMIT,
            ssh.stdin(Stdio::null()).kill_on_drop(true).output(),
        )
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

    pub async fn unmount(&self, server: &Server, volume: &VolumeId, key: &VolumeKey) -> Result<()> {
        // A server that `site.yml` never reached has mounted nothing.
        if !server.is_in_service() {
            return Ok(());
        }
        let users: &[&str] = match () {
            _ if key.is_clusters(STATE_LABEL) => &["slurmctld", "slurmdbd", "mariadb"],
            _ if key.is_clusters(HOME_LABEL) => &["nfs-server"],
            _ => &[],
        };
        // virtio shows only the first 20 characters of an id.
        let id = format!("{:.20}", volume.0);
        let outcome = self
            .run(server, &[&["sh", "-c", UNMOUNT, "sh", &id], users].concat())
            .await;
        outcome.map(drop).context("end what uses it, and run again")
    }

    /// Only the new boot has the throwaway key, so its answer cannot be the old system's.
    pub async fn await_boot(&self, rebuilt: &Server) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.run(rebuilt, &["true"]).await {
                Ok(_) => return Ok(()),
                Err(error) if started.elapsed() > BOOT_LIMIT => {
                    return Err(error.context("it does not answer ssh"));
                }
                Err(_) => sleep(Duration::from_secs(1)).await,
            }
        }
    }
}

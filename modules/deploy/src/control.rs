//! Control's bundle and agent, as a deploy host reaches them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use muster_converge::agent::memory::{self, Memory};
use muster_converge::agent::protocol::{Command, Held, Reply, SUBCOMMAND, Settled, Started, UNIT};
use muster_converge::cluster::Cluster;
use muster_converge::shell::{COMMAND_LIMIT, Shell};
use muster_planner::observed::{Owned, Server};
use muster_planner::resolved;
use muster_protocol::Secret;
use muster_slurm::agent::LAUNCH_LIMIT;

use crate::dialogue;

/// The folder of the bundle that is in place.
pub const BUNDLE: &str = "bundle";

/// Each script starts in the state volume's `muster` folder, which `site.yml` has made.
const ENTER: &str = r#"set -e; umask 077; cd "$1"; shift"#;

const INSPECT: &str = r#"
uname -m
echo "$(cat bundle/version 2>/dev/null)"
echo "$(cat agent/label 2>/dev/null)"
cat "agent/$1" 2>/dev/null || true
"#;

const UNPACK: &str = r#"
rm -rf "$1"
mkdir -p "$1" agent
tar --extract --no-same-owner --touch --directory="$1"
[ -e agent/id_ed25519.pub ] || { rm -f agent/id_ed25519; ssh-keygen -q -t ed25519 -N '' -C muster-agent -f agent/id_ed25519; }
"#;

const PUT_IN_PLACE: &str = r#"
rm -rf bundle.old
[ ! -e bundle ] || mv bundle bundle.old
mv "$1" bundle
rm -rf bundle.old
"#;

const STORE_CREDENTIAL: &str = r#"
cat >agent/credential.new
sync agent/credential.new
mv agent/credential.new agent/credential
printf %s "$1" >agent/label
"#;

const DISMISS: &str = r#"
! systemctl --quiet is-enabled "$1" 2>/dev/null || systemctl --quiet disable "$1"
systemctl stop "$1" 2>/dev/null || ! systemctl --quiet is-active "$1"
rm -rf bundle bundle.new agent
"#;

/// An agent that is not there has nothing to say.
const ASK: &str =
    r#"folder=$1; shift; [ ! -e "$folder" ] || exec "$PWD/$folder/muster-deploy" "$@""#;

pub struct Control<'a> {
    pub server: &'a Server,
    shell: Shell<'a>,
    folder: String,
}

pub struct Found {
    pub machine: String,
    /// Empty when there is no bundle.
    pub version: String,
    pub credential_label: String,
    pub memory: Memory,
}

impl<'a> Control<'a> {
    pub fn new(cluster: &'a Cluster, owned: &'a Owned<'a>) -> Result<Self> {
        let server = owned.controller().filter(|it| it.is_in_service());
        let access = &cluster.access;
        Ok(Self {
            server: server.context("control is not in service; run provision.yml and site.yml")?,
            shell: Shell { owned, access },
            folder: format!("{}/muster", resolved::state_dir(&cluster.spec)),
        })
    }

    /// An existing machine answers before `site.yml` has made it control.
    pub async fn is_yet_to_be_set_up(&self) -> bool {
        self.server.is_existing()
            && self
                .shell
                .run(self.server, &["test", "!", "-e", &self.folder])
                .await
                .is_ok()
    }

    async fn script(&self, script: &str, arguments: &[&str], input: &[u8]) -> Result<String> {
        self.script_within(script, arguments, input, COMMAND_LIMIT)
            .await
    }

    async fn script_within(
        &self,
        script: &str,
        arguments: &[&str],
        input: &[u8],
        limit: Duration,
    ) -> Result<String> {
        let script = format!("{ENTER}\n{script}");
        let command = [&["sh", "-c", &script, "sh", &self.folder], arguments].concat();
        self.shell
            .run_within(self.server, &command, input, limit)
            .await
    }

    pub async fn inspect(&self) -> Result<Found> {
        let printed = self.script(INSPECT, &[memory::FILE], &[]).await?;
        let [machine, version, label, memory] = Vec::from_iter(printed.splitn(4, '\n'))[..] else {
            bail!("control gave no account of its bundle");
        };
        Ok(Found {
            machine: machine.into(),
            version: version.into(),
            credential_label: label.into(),
            memory: Memory::parse(memory)?,
        })
    }

    pub async fn unpack(&self, folder: &str, archive: Vec<u8>) -> Result<()> {
        self.script(UNPACK, &[folder], &archive).await.map(drop)
    }

    pub async fn put_in_place(&self, folder: &str) -> Result<()> {
        self.script(PUT_IN_PLACE, &[folder], &[]).await.map(drop)
    }

    pub async fn store_credential(&self, credential: &Secret, label: &str) -> Result<()> {
        self.script(STORE_CREDENTIAL, &[label], credential.expose().as_bytes())
            .await
            .map(drop)
    }

    /// Stops the agent in whatever it is doing, and takes its bundle and its credential away.
    pub async fn dismiss(&self) -> Result<()> {
        self.script(DISMISS, &[UNIT], &[]).await.map(drop)
    }

    /// Returns what the agent of the bundle in that folder prints.
    async fn ask(&self, folder: &str, command: &Command, limit: Duration) -> Result<String> {
        let words = command.words();
        let words = words.iter().map(String::as_str);
        let arguments = Vec::from_iter([folder, SUBCOMMAND].into_iter().chain(words));
        self.script_within(ASK, &arguments, &command.input()?, limit)
            .await
    }

    /// For a command that has no reply.
    pub async fn tell(&self, folder: &str, command: Command) -> Result<()> {
        self.ask(folder, &command, COMMAND_LIMIT).await.map(drop)
    }

    pub async fn start(&self) -> Result<Started> {
        Started::parse(&self.ask(BUNDLE, &Command::Start, COMMAND_LIMIT).await?)
    }

    /// Waits for the agent to configure the pool nodes that run.
    pub async fn settle(&self) -> Result<Settled> {
        let limit = Duration::from_secs(LAUNCH_LIMIT);
        Settled::parse(&self.ask(BUNDLE, &Command::Settle, limit).await?)
    }

    pub async fn release(&self, hosts: impl IntoIterator<Item = &str>) -> Result<()> {
        let hosts = hosts.into_iter().map(str::to_owned).collect();
        self.tell(BUNDLE, Command::Release(hosts)).await
    }

    /// The outer error is that control cannot be asked; the inner one that it does not finish with the hosts.
    pub async fn hold(&self, hosts: &BTreeSet<&str>, limit: Duration) -> Result<Result<()>> {
        let started = Instant::now();
        let command = Command::Hold(hosts.iter().copied().map(str::to_owned).collect());
        loop {
            let held = Held::parse(&self.ask(BUNDLE, &command, COMMAND_LIMIT).await?)?;
            let Some(busy) = held.busy else {
                return Ok(Ok(()));
            };
            let wait = || {
                ensure!(
                    started.elapsed() < limit,
                    "Nothing was changed: control is still launching or rebuilding {busy}. Run again later."
                );
                dialogue::show(&format!("Waiting for control to finish with {busy}..."))
            };
            if let Err(error) = wait() {
                return Ok(Err(error));
            }
        }
    }
}

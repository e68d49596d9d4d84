//! The agent: this binary as a service on control, where it launches pool nodes and rebuilds outdated ones.
//!
//! It acts on what Slurm's nodes are, and not on requests, so it can be restarted at any moment. Slurm's
//! resume and suspend programs only make it look at once.

mod commands;
mod decide;
mod launch;
mod locks;
pub mod memory;
mod play;
mod programs;
mod roll;
mod service;
mod slurm;
mod sweep;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use muster_inventory::spec::Spec;
use muster_protocol::Secret;
use serde::{Deserialize, Serialize};
use ssh_key::PublicKey;

use crate::cluster::block_on;

pub use programs::as_slurm_program;

pub const SUBCOMMAND: &str = "agent";
pub const UNIT: &str = "muster-agent";
pub const FORMAT: u64 = 1;
/// Names the bundle to the modules of a play that the agent runs.
pub const BUNDLE_VARIABLE: &str = "MUSTER_BUNDLE";
/// It lasts as long as the service runs.
const RUNTIME: &str = "/run/muster-agent";

/// The bundle's `manifest.json`.
#[derive(Deserialize, Serialize)]
pub struct Manifest {
    pub format: u64,
    pub location: String,
    pub spec: Spec,
    /// The hosts whose variables the bundle has.
    pub hosts: Vec<String>,
}

/// What `site.yml` left on the state volume.
pub struct Bundle {
    pub folder: PathBuf,
    pub version: String,
    pub manifest: Manifest,
}

impl Bundle {
    pub fn open(folder: &Path) -> Result<Self> {
        let text = fs::read(folder.join("manifest.json"));
        // Serde's own message could quote a variable.
        let manifest: Option<Manifest> =
            serde_json::from_slice(&text.context("there is no bundle; run site.yml")?).ok();
        let manifest = manifest.filter(|it| it.format == FORMAT);
        Ok(Self {
            manifest: manifest
                .context("the bundle is damaged, or of another version of Muster; run site.yml")?,
            version: fs::read_to_string(folder.join("version"))?,
            folder: folder.to_owned(),
        })
    }

    /// The agent's own files, which outlast a bundle.
    fn own(&self, name: &str) -> PathBuf {
        self.folder.with_file_name("agent").join(name)
    }

    pub fn credential(&self) -> Result<Secret> {
        let text = fs::read_to_string(self.own("credential"));
        Ok(text
            .context("control has no credential; run site.yml")?
            .into())
    }

    /// With the agent's own key as the deploy key.
    pub fn spec(&self) -> Result<Spec> {
        let mut spec = self.manifest.spec.clone();
        let public = PublicKey::read_openssh_file(&self.own("id_ed25519.pub"));
        spec.admin_keys.push(
            public
                .context("the agent has no key; run site.yml")?
                .to_openssh()?,
        );
        spec.vars.cluster_ssh_private_key_file = Some(self.own("id_ed25519").display().to_string());
        Ok(spec)
    }
}

/// The binary is run from the top of its bundle.
pub fn subcommand(arguments: &[String]) -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "the agent is root's");
    let program = PathBuf::from(std::env::args().next().unwrap_or_default());
    let bundle = Bundle::open(program.parent().unwrap_or(&program))?;
    let (command, rest) = arguments.split_first().context("name a command")?;
    match (&**command, rest) {
        ("serve", []) => block_on(service::serve(bundle)),
        ("sign-in", []) => block_on(commands::sign_in(&bundle)),
        ("check", []) => block_on(play::check(&bundle)),
        ("start", []) => commands::start(&bundle),
        ("settle", []) => commands::settle(&bundle),
        ("hold", hosts) => commands::hold(&bundle, hosts),
        ("release", hosts) => commands::release(&bundle, hosts),
        ("roll", []) => block_on(commands::roll(&bundle)),
        ("wake", [minutes, hosts @ ..]) => commands::wake(&bundle, minutes, hosts),
        _ => bail!("`{SUBCOMMAND}` is for Muster's own use"),
    }
}

/// To the service's journal.
pub fn log(text: &str) -> Result<()> {
    eprintln!("{text}");
    Ok(())
}

fn now() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}

//! The agent: this binary as a service on control, where it launches pool nodes and rebuilds outdated ones.
//!
//! It acts on what Slurm's nodes are, and not on requests, so it can be restarted at any moment. Slurm's
//! resume and suspend programs only make it look at once.

mod commands;
pub mod configure;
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

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::bundle::stored::Bundle;
use crate::cluster::block_on;
pub use programs::as_slurm_program;

pub const SUBCOMMAND: &str = "agent";
pub const UNIT: &str = "muster-agent";
/// It lasts as long as the service runs.
const RUNTIME: &str = "/run/muster-agent";

/// The binary is run from the top of its bundle.
pub fn subcommand(arguments: &[String]) -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "the agent is root's");
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .without_time()
        .with_target(false)
        .with_level(false)
        .init();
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
    tracing::info!("{text}");
    Ok(())
}

fn now() -> u64 {
    std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}

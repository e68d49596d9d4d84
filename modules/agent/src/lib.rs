//! The agent: the deploy binary as a service on control, where it launches pool nodes and rebuilds outdated ones.
//!
//! It acts on what Slurm's nodes are, and not on requests, so it can be restarted at any moment. Slurm's
//! resume and suspend programs only make it look at once.

mod commands;
pub mod configure;
mod decide;
mod service;
mod state;
mod system;
mod work;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use muster_converge::agent::bundle::Bundle;
use muster_converge::agent::protocol::SUBCOMMAND;
use muster_converge::cluster::block_on;

pub use system::programs::as_slurm_program;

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
        ("check", []) => block_on(configure::play::check(&bundle)),
        ("start", []) => commands::start(&bundle),
        ("settle", []) => commands::settle(&bundle),
        ("hold", hosts) => commands::hold(&bundle, hosts),
        ("release", hosts) => commands::release(&bundle, hosts),
        ("roll", []) => block_on(commands::roll(&bundle)),
        ("wake", [minutes, hosts @ ..]) => commands::wake(&bundle, minutes, hosts),
        _ => bail!("`{SUBCOMMAND}` is for Muster's own use"),
    }
}

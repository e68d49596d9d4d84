//! The agent: the deploy binary as a service on control, where it launches pool nodes, rebuilds outdated ones and repairs
//! sick ones.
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

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use muster_converge::agent::bundle::Bundle;
use muster_converge::agent::protocol::{Command, Reply};
use muster_converge::cluster::block_on;

pub use system::programs::as_slurm_program;

/// The binary is run from the top of its bundle.
pub fn subcommand(arguments: &[String]) -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "the agent is root's");
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .without_time()
        .with_target(false)
        .with_level(false)
        .init();
    let program = PathBuf::from(std::env::args().next().unwrap_or_default());
    let bundle = Bundle::open(program.parent().unwrap_or(&program))?;
    match Command::parse(arguments, io::stdin())? {
        Command::Serve => block_on(service::serve(bundle)),
        Command::SignIn => block_on(commands::sign_in(&bundle)),
        Command::Check => block_on(configure::play::check(&bundle)),
        Command::Start => print(commands::start(&bundle)?),
        Command::Settle => print(commands::settle(&bundle)?),
        Command::Hold(hosts) => print(commands::hold(&bundle, &hosts)?),
        Command::Release(hosts) => commands::release(&bundle, &hosts),
        Command::Roll(roll) => block_on(commands::roll(&bundle, roll)),
        Command::Wake { minutes, hosts } => {
            let lines = block_on(commands::wake(&bundle, minutes, &hosts))?;
            Ok(write!(io::stdout(), "{lines}")?)
        }
    }
}

fn print(reply: impl Reply) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", reply.line())?)
}

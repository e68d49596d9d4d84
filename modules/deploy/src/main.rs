//! The deploy host's binary: the modules that read the whole inventory and talk to a provider.

mod agent;
mod backup;
mod bundle;
mod cluster;
mod control;
mod deploy_key;
mod dialogue;
mod environment;
mod modules;
mod provision;
mod shell;

use std::io::Write;
use std::process::ExitCode;

use muster_inventory::vars::{ClusterVars, NodeVars};
use muster_protocol::{Entry, docs};
use muster_providers::local;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let Some(outcome) = agent::as_slurm_program() {
        return exit(outcome);
    }
    exit(match arguments.first().map(String::as_str) {
        Some(agent::SUBCOMMAND) => agent::subcommand(&arguments[1..]),
        Some(local::SUBCOMMAND) => local::subcommand(&arguments[1..]),
        Some("--describe-inventory") => describe_inventory(),
        _ => {
            return muster_protocol::serve(&[
                Entry::of::<modules::ClusterBackup>(),
                Entry::of::<modules::ClusterBundle>(),
                Entry::of::<modules::ClusterFacts>(),
                Entry::of::<modules::ClusterHostKeys>(),
                Entry::of::<modules::ClusterInfo>(),
                Entry::of::<modules::ClusterProvision>(),
                Entry::of::<modules::ClusterReboot>(),
                Entry::of::<modules::ClusterRestore>(),
                Entry::of::<modules::ClusterVolumes>(),
                Entry::of::<modules::DnsRecords>(),
                Entry::of::<modules::ImageBuilder>(),
                Entry::of::<modules::NewEnvironment>(),
                Entry::of::<modules::Rebuild>(),
                Entry::of::<modules::RebuildViaSlurm>(),
                Entry::of::<modules::ShowSecret>(),
            ]);
        }
    })
}

fn exit(outcome: anyhow::Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn describe_inventory() -> anyhow::Result<()> {
    let variables = serde_json::json!({
        "cluster": docs::options::<ClusterVars>(),
        "node": docs::options::<NodeVars>(),
    });
    Ok(writeln!(std::io::stdout(), "{variables}")?)
}

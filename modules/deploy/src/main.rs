//! The deploy host's binary: the modules that read the whole inventory and talk to a provider.

mod backup;
mod bundle;
mod connect;
mod control;
mod credential;
mod dialogue;
mod dns_records;
mod doctor;
mod machines;
mod maintenance;
mod modules;
mod provision;
mod scripts;
mod site;
mod usage;
mod variables;

use std::io::Write;
use std::process::ExitCode;

use muster_converge::agent::protocol;
use muster_converge::nodes::lease;
use muster_inventory::vars::{ClusterVars, NodeVars};
use muster_protocol::{Entry, docs};
use muster_providers::local;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if let Some(outcome) = muster_agent::as_slurm_program() {
        return exit(outcome);
    }
    exit(match arguments.first().map(String::as_str) {
        Some(protocol::SUBCOMMAND) => muster_agent::subcommand(&arguments[1..]),
        Some(local::SUBCOMMAND) => local::subcommand(&arguments[1..]),
        Some(lease::SUBCOMMAND) => lease::keep(&arguments[1..]),
        Some("--describe-inventory") => describe_inventory(),
        _ => {
            return muster_protocol::serve(&[
                Entry::of::<modules::ClusterBackup>(),
                Entry::of::<modules::ClusterBundle>(),
                Entry::of::<modules::ClusterConverge>(),
                Entry::of::<modules::ClusterDoctor>(),
                Entry::of::<modules::ClusterDrain>(),
                Entry::of::<modules::ClusterFacts>(),
                Entry::of::<modules::ClusterHostKeys>(),
                Entry::of::<modules::ClusterInfo>(),
                Entry::of::<modules::ClusterLease>(),
                Entry::of::<modules::ClusterOutcome>(),
                Entry::of::<modules::ClusterProvision>(),
                Entry::of::<modules::ClusterReboot>(),
                Entry::of::<modules::ClusterRelease>(),
                Entry::of::<modules::ClusterRestore>(),
                Entry::of::<modules::ClusterSecret>(),
                Entry::of::<modules::ClusterTests>(),
                Entry::of::<modules::ClusterUsage>(),
                Entry::of::<modules::ClusterVolumes>(),
                Entry::of::<dns_records::DnsRecords>(),
                Entry::of::<modules::HostConverge>(),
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
        "roles": muster_services::reference::roles(),
        "schema": muster_services::reference::json_schema(),
    });
    Ok(writeln!(std::io::stdout(), "{variables}")?)
}

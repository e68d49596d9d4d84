//! The nodes' binary: every module that runs on a cluster's own machines.

mod basic_users;
mod cluster_record;
mod cluster_secrets;
mod etc_hosts;
mod fail2ban;
mod hpctests;
mod monitoring;
mod nfs_exports;
mod node_converge;
mod node_facts;
mod node_folder;
mod node_seal;
mod node_service;
mod node_shares;
mod node_system;
mod node_updates;
mod node_volumes;
mod portal_proxy;
mod site_network;
mod slurm_accounts;
mod slurm_conf;
mod slurm_nodes;
mod slurm_programs;
mod slurm_restore;
mod sssd;
mod state_volume;
mod system;
mod zenith_proxy;

use std::io::{self, Write};
use std::process::ExitCode;

use muster_protocol::Entry;

/// Those that an entry of `node_converge` can name.
const SINGLE: &[Entry] = &[
    Entry::of::<basic_users::BasicUsers>(),
    Entry::of::<cluster_record::ClusterRecord>(),
    Entry::of::<cluster_secrets::ClusterSecrets>(),
    Entry::of::<etc_hosts::EtcHosts>(),
    Entry::of::<fail2ban::Fail2ban>(),
    Entry::of::<hpctests::Hpctests>(),
    Entry::of::<monitoring::Monitoring>(),
    Entry::of::<nfs_exports::NfsExports>(),
    Entry::of::<node_facts::NodeFacts>(),
    Entry::of::<node_folder::NodeFolder>(),
    Entry::of::<node_service::retire::NodeRetire>(),
    Entry::of::<node_shares::NodeShares>(),
    Entry::of::<node_seal::NodeSeal>(),
    Entry::of::<node_service::NodeService>(),
    Entry::of::<node_system::NodeSystem>(),
    Entry::of::<node_updates::NodeUpdates>(),
    Entry::of::<node_volumes::NodeVolumes>(),
    Entry::of::<portal_proxy::PortalProxy>(),
    Entry::of::<site_network::SiteNetwork>(),
    Entry::of::<slurm_accounts::SlurmAccounts>(),
    Entry::of::<slurm_conf::SlurmConf>(),
    Entry::of::<slurm_nodes::SlurmNodes>(),
    Entry::of::<slurm_programs::SlurmPrograms>(),
    Entry::of::<sssd::Sssd>(),
    Entry::of::<state_volume::StateVolume>(),
    Entry::of::<zenith_proxy::ZenithProxy>(),
];

struct Single;

impl node_converge::Catalog for Single {
    const MODULES: &[Entry] = SINGLE;
}

fn main() -> ExitCode {
    if std::env::args()
        .nth(1)
        .is_some_and(|it| it == "--describe-slurm")
    {
        let tables = serde_json::json!(slurm_conf::page::tables());
        return ExitCode::from(u8::from(writeln!(io::stdout(), "{tables}").is_err()));
    }
    let mut modules = Vec::from(SINGLE);
    modules.push(Entry::of::<node_converge::NodeConverge<Single>>());
    muster_protocol::serve(&modules)
}

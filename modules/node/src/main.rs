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
use std::marker::PhantomData;
use std::process::ExitCode;

use anyhow::Result;
use muster_protocol::{Entry, Module, Task};

use node_converge::{Catalog, NodeConverge};

/// Lists the modules twice: as the entries of a manifest, and as calls of their own.
macro_rules! modules {
    ($($module:ty,)*) => {
        impl Catalog for Manifest {
            const MODULES: &[Entry] = &[$(Entry::of::<$module>(),)*];
        }

        const ALL: &[Entry] = &[$(Entry::of::<Call<$module>>(),)* Entry::of::<Call<NodeConverge<Manifest>>>()];
    };
}

modules![
    basic_users::BasicUsers,
    cluster_record::ClusterRecord,
    cluster_secrets::ClusterSecrets,
    etc_hosts::EtcHosts,
    fail2ban::Fail2ban,
    hpctests::Hpctests,
    monitoring::Monitoring,
    nfs_exports::NfsExports,
    node_facts::NodeFacts,
    node_folder::NodeFolder,
    node_service::retire::NodeRetire,
    node_shares::NodeShares,
    node_seal::NodeSeal,
    node_service::NodeService,
    node_system::NodeSystem,
    node_updates::NodeUpdates,
    node_volumes::NodeVolumes,
    portal_proxy::PortalProxy,
    site_network::SiteNetwork,
    slurm_accounts::SlurmAccounts,
    slurm_conf::SlurmConf,
    slurm_nodes::SlurmNodes,
    slurm_programs::SlurmPrograms,
    sssd::Sssd,
    state_volume::StateVolume,
    zenith_proxy::ZenithProxy,
];

struct Manifest;

struct Call<M>(PhantomData<M>);

impl<M: Module> Module for Call<M> {
    const NAME: &str = M::NAME;
    const EXAMPLES: &str = M::EXAMPLES;
    type Args = M::Args;
    type Output = M::Output;

    fn run(args: M::Args, task: &mut Task) -> Result<M::Output> {
        system::call::run(task, |task| M::run(args, task))
    }
}

fn main() -> ExitCode {
    if std::env::args()
        .nth(1)
        .is_some_and(|it| it == "--describe-slurm")
    {
        let tables = serde_json::json!(slurm_conf::page::tables());
        return ExitCode::from(u8::from(writeln!(io::stdout(), "{tables}").is_err()));
    }
    muster_protocol::serve(ALL)
}

//! What Ansible calls.

pub mod care;
pub mod cluster;
mod node;
mod services;
pub mod slurm;

use std::marker::PhantomData;

use anyhow::Result;
use muster_protocol::{Entry, Module, Task};

use crate::system::call;
use care::node_diagnosis::NodeDiagnosis;
use node::node_converge::{Catalog, NodeConverge};

/// Lists the modules twice: as the entries of a manifest, and as calls of their own.
macro_rules! modules {
    ($($module:ty,)*) => {
        impl Catalog for Manifest {
            const MODULES: &[Entry] = &[$(Entry::of::<$module>(),)*];
        }

        pub const ALL: &[Entry] = &[$(Entry::of::<Call<$module>>(),)* Entry::of::<Call<NodeConverge<Manifest>>>(), Entry::of::<NodeDiagnosis<Manifest>>()];
    };
}

modules![
    care::backup::NodeBackup,
    care::cluster_nodes::ClusterNodes,
    care::node_manifest::NodeManifest,
    cluster::basic_users::BasicUsers,
    cluster::cluster_record::ClusterRecord,
    cluster::cluster_secrets::ClusterSecrets,
    cluster::etc_hosts::EtcHosts,
    cluster::login_limits::LoginLimits,
    cluster::nfs_exports::NfsExports,
    cluster::node_quotas::NodeQuotas,
    cluster::scratch_purge::ScratchPurge,
    cluster::state_volume::StateVolume,
    node::node_command::NodeCommand,
    node::node_facts::NodeFacts,
    node::node_folder::NodeFolder,
    node::node_rdma::NodeRdma,
    node::node_release::NodeRelease,
    node::node_retire::NodeRetire,
    node::node_routes::NodeRoutes,
    node::node_seal::NodeSeal,
    node::node_service::NodeService,
    node::node_shares::NodeShares,
    node::node_system::NodeSystem,
    node::node_takeover::NodeTakeover,
    node::node_updates::NodeUpdates,
    node::node_volumes::NodeVolumes,
    services::fail2ban::Fail2ban,
    services::monitoring::Monitoring,
    services::portal_proxy::PortalProxy,
    services::site_network::SiteNetwork,
    services::sssd::Sssd,
    services::zenith_proxy::ZenithProxy,
    slurm::hpctests::Hpctests,
    slurm::slurm_accounts::SlurmAccounts,
    slurm::slurm_conf::SlurmConf,
    slurm::slurm_nodes::SlurmNodes,
    slurm::slurm_programs::SlurmPrograms,
    slurm::slurm_reservations::SlurmReservations,
    slurm::slurm_usage::SlurmUsage,
];

pub struct Manifest;

struct Call<M>(PhantomData<M>);

impl<M: Module> Module for Call<M> {
    const NAME: &str = M::NAME;
    const EXAMPLES: &str = M::EXAMPLES;
    type Args = M::Args;
    type Output = M::Output;

    fn run(args: M::Args, task: &mut Task) -> Result<M::Output> {
        call::run(task, |task| M::run(args, task))
    }
}

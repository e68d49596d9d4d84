//! What the whole cluster shares: its names, users, secrets and state.

pub mod basic_users;
pub mod cluster_record;
pub mod cluster_secrets;
pub mod etc_hosts;
pub mod login_limits;
pub mod nfs_exports;
pub mod node_quotas;
pub mod scratch_purge;
pub mod state_volume;

//! What the whole cluster shares: its names, users, secrets and state.

pub mod basic_users;
pub mod cluster_record;
pub mod cluster_secrets;
pub mod etc_hosts;
pub mod nfs_exports;
pub mod state_volume;

//! What keeps a cluster well between runs: checks for drift, health, the doctor and backups.

pub mod cluster_nodes;
pub mod drift;
pub mod eviction;
pub mod health;
pub mod node_backup;
pub mod node_diagnosis;
pub mod node_manifest;

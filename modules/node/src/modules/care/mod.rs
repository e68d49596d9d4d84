//! What keeps a cluster well between runs: checks for drift, the doctor and backups.

pub mod backup;
pub mod cluster_nodes;
pub mod drift;
pub mod node_diagnosis;
pub mod node_manifest;

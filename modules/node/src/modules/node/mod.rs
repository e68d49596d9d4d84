//! What any node is made of.

pub mod node_command;
pub mod node_converge;
pub mod node_facts;
pub mod node_folder;
pub mod node_rdma;
pub mod node_release;
pub mod node_retire;
pub mod node_routes;
pub mod node_seal;
pub mod node_service;
pub mod node_shares;
pub mod node_system;
pub mod node_takeover;
pub mod node_updates;
pub mod node_volumes;

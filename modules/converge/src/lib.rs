//! Reaching a cluster and configuring its nodes, as the deploy host and control's agent both do it.
//!
//! Nothing here asks Ansible.

pub mod agent;
pub mod cluster;
mod deploy_key;
pub mod environment;
pub mod nodes;
pub mod runner;
pub mod shell;
pub mod show;

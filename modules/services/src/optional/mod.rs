//! The services that a group switches on, and the roles that only a playbook or a hook runs.

pub mod backup;
pub mod cvmfs;
pub mod directory;
pub mod directory_homes;
pub mod dns;
pub mod fail2ban;
pub mod freeipa;
pub mod hpctests;
pub mod logs;
pub mod mail;
mod makers;
pub mod mfa;
pub mod monitoring;
pub mod nvidia;
pub mod openondemand;
pub mod portal;
pub mod rdma;
mod sign_in;
pub mod site_network;
pub mod software;
pub mod sssd;
pub mod zenith_proxy;

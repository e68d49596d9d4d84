//! The optional services that have a module of their own.

pub mod directory;
pub mod fail2ban;
pub mod monitoring;
pub mod portal_proxy;
pub mod sign_in;
pub mod site_network;
pub mod sssd;
pub mod zenith_proxy;

//! The services that every cluster has.

pub mod agent;
pub mod apparmor;
pub mod basic_users;
pub mod chrony;
pub mod dhcp_time;
pub mod drift;
pub mod etc_hosts;
pub mod eviction;
pub mod firewall;
pub mod health;
pub mod late_mounts;
pub mod login_limits;
pub mod mariadb;
pub mod metadata_guard;
pub mod munge;
pub mod nfs;
pub mod quotas;
pub mod routes;
pub mod secrets;
pub mod site_services;
pub mod slurm;
pub mod slurmdbd;
pub mod sshd;
pub mod system;
pub mod takeover;
pub mod volumes;
